- name: another host
  deny: 'registry.test'
  is: {OCIRepository: {}}
- name: a host as the user
  deny: 'evil.test'
  is: {GitRepository: {url: "https://git.test@evil.test/app"}}
- name: a longer name
  deny: 'notcorp.test'
  is: {GitRepository: {url: "https://notcorp.test/app"}}
- name: another port
  deny: 's3.test'
  is: {Bucket: {}}
- name: a subdomain
  is: {HelmRepository: {url: "https://Charts.corp.test:8443"}}
- name: the port
  is: {Bucket: {endpoint: "s3.test:9000"}}
