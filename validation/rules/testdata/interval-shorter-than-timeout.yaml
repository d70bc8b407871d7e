- name: a source
  deny: 'raise spec.interval to 3m or more, or lower spec.timeout to 2m'
  is: {GitRepository: {interval: 2m, timeout: 3m}}
- name: a release
  deny: '(1m) is shorter'
  is: {HelmRelease: {interval: 1m, timeout: 5m}}
- name: the default, written out
  deny: '(30s)'
  is: {Bucket: {interval: 30s, timeout: 60s}}
- name: equal
  is: {GitRepository: {interval: 1m, timeout: 60s}}
- name: no timeout
  is: {GitRepository: {interval: 10s}}
- name: an OCI HelmRepository
  is: {HelmRepository: {type: oci, url: "oci://registry.test", interval: 1m, timeout: 5m}}
