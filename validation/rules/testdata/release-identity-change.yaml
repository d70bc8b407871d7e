- name: a new target
  warn: 'target namespace changes'
  is: {HelmRelease: {targetNamespace: web}}
  was: {HelmRelease: {}}
- name: the default, written out
  is: {HelmRelease: {releaseName: app}}
  was: {HelmRelease: {}}
