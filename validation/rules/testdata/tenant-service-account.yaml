- name: none
  deny: 'requires a service account'
  is: {Kustomization: {}}
- name: one
  is: {HelmRelease: {serviceAccountName: team}}
