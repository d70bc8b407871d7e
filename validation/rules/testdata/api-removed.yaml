- name: a beta
  offline: true
  warn: 'helm.toolkit.fluxcd.io/v2;'
  is: {HelmRelease: {_: {apiVersion: helm.toolkit.fluxcd.io/v2beta1}}}
- name: current
  is: {HelmRelease: {}}
