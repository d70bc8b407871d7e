- name: checks beside wait
  warn: 'because wait'
  is: {Kustomization: {wait: true, healthChecks: [{kind: Job, name: a}]}}
- name: expressions alone
  warn: 'never run'
  is: {Kustomization: {healthCheckExprs: [{apiVersion: a/v1, kind: A, current: "true"}]}}
- name: a dotted key
  warn: 'one key'
  is: {HelmRelease: {values: {image.tag: v1}}}
- name: a file name, and a nested key
  is: {HelmRelease: {values: {grafana.ini: {}, labels: {a.b: c}}}}
