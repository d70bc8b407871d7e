- name: overflow
  deny: 'too long'
  is: {Kustomization: {retryInterval: 9999999h}}
- name: zero timeout
  deny: 'zero'
  is: {GitRepository: {timeout: 0s}}
- name: words
  offline: true
  deny: 'not a duration'
  is: {HelmRelease: {interval: 5 min}}
- name: compound
  is: {Kustomization: {interval: 1h30m}}
