- name: no such key
  deny: 'no key "values.yaml"'
  is: {HelmRelease: {valuesFrom: [{kind: ConfigMap, name: app}]}}
  with:
    - ConfigMap: {values.yml: "a: 1"}
- name: not a mapping
  deny: 'not a YAML mapping'
  is: {HelmRelease: {valuesFrom: [{kind: Secret, name: app}]}}
  with:
    - Secret: {values.yaml: hunter22}
- name: a comma
  deny: 'cut it short'
  is: {HelmRelease: {valuesFrom: [{kind: Secret, name: app, valuesKey: a, targetPath: b}]}}
  with:
    - Secret: {a: "hunter,22"}
- name: literal, and a list
  is: {HelmRelease: {valuesFrom: [{kind: Secret, name: app, valuesKey: a, targetPath: b, literal: true}, {kind: Secret, name: app, valuesKey: c, targetPath: d}]}}
  with:
    - Secret: {a: "x,y", c: "{x,y}"}
- name: optional
  is: {HelmRelease: {valuesFrom: [{kind: ConfigMap, name: app, optional: true}]}}
  with:
    - ConfigMap: {a: b}
