- name: HTTP
  deny: 'http://'
  is: {HelmRepository: {url: "http://charts.test"}}
- name: insecure
  deny: 'spec.insecure'
  is: {OCIRepository: {insecure: true}}
- name: HTTPS
  is: {GitRepository: {}}
