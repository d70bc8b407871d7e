- name: a near name
  deny: 'did you mean "infra"'
  is: {Kustomization: {dependsOn: [{name: infar}]}}
  with:
    - GitRepository: {}
    - Kustomization/infra: {}
- name: another kind
  deny: 'Set the reference''s kind'
  is: {HelmRelease: {chart: {spec: {sourceRef: {name: only-oci}}}}}
  with:
    - OCIRepository/only-oci: {}
- name: a Secret
  warn: 'does not exist yet'
  is: {GitRepository: {secretRef: {name: app}}}
- name: optional
  is: {Kustomization: {postBuild: {substituteFrom: [{kind: Secret, name: app, optional: true}]}}}
  with:
    - GitRepository: {}
