- name: one name
  deny: 'suspend the old object first'
  is: {HelmRelease: {releaseName: b}}
  with:
    - HelmRelease/b: {}
- name: a default name
  deny: '/web-app is also'
  is: {HelmRelease: {targetNamespace: web}}
  with:
    - HelmRelease/web-app: {}
- name: other storage
  is: {HelmRelease: {releaseName: b, storageNamespace: "@NS@-2"}}
  with:
    - HelmRelease/b: {}
- name: another cluster
  is: {HelmRelease: {releaseName: b, kubeConfig: {secretRef: {name: app}}}}
  with:
    - HelmRelease/b: {}
- name: a long default name
  is: {HelmRelease/a-name-that-is-long-enough-to-pass: {targetNamespace: the-limit-of-fifty-three}}
- name: the stored form of a long name
  deny: 'is also managed by'
  is: {HelmRelease: {releaseName: the-limit-of-fifty-three-a-name-that-is--3b9ca1cb66e4}}
  with:
    - HelmRelease/a-name-that-is-long-enough-to-pass: {targetNamespace: the-limit-of-fifty-three}
- name: one kubeconfig, with and without its default key
  deny: 'is also managed by'
  is: {HelmRelease: {releaseName: b, kubeConfig: {secretRef: {name: app, key: value}}}}
  with:
    - HelmRelease/b: {kubeConfig: {secretRef: {name: app}}}
- name: two kubeconfigs in one Secret
  is: {HelmRelease: {releaseName: b, kubeConfig: {secretRef: {name: app, key: east}}}}
  with:
    - HelmRelease/b: {kubeConfig: {secretRef: {name: app, key: west}}}
