- name: in a path
  deny: '${ENV} is never'
  is: {Kustomization: {path: "./apps/${ENV}"}}
- name: in a value
  is: {HelmRelease: {values: {script: "echo ${HOME}"}}}
