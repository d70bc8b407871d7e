- name: the name twice
  warn: 'app/app'
  is: {HelmRelease: {}}
  with:
    - HelmRepository: {type: oci, url: "oci://registry.test/app"}
- name: a version from Git
  warn: 'ignored'
  is: {HelmChart: {version: 1.0.0, sourceRef: {kind: GitRepository}}}
- name: a similar name
  is: {HelmRelease: {}}
  with:
    - HelmRepository: {type: oci, url: "oci://registry.test/my-app"}
