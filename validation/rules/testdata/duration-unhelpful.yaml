- name: zero interval
  warn: 'never checked again'
  is: {GitRepository: {interval: 0s}}
- name: a long wait
  warn: '59m30s'
  is: {Kustomization: {interval: 1h, wait: true}}
- name: a bounded wait
  is: {Kustomization: {interval: 1h, wait: true, timeout: 5m}}
