- name: a source
  deny: '"other"'
  is: {HelmRelease: {chart: {spec: {sourceRef: {namespace: other}}}}}
- name: a dependency
  deny: 'dependsOn[0].namespace'
  is: {Kustomization: {dependsOn: [{name: b, namespace: other}]}}
- name: its own, written out
  is: {Kustomization: {sourceRef: {namespace: "@NS@"}}}
