- name: health
  deny: 'does not compile'
  is: {Kustomization: {wait: true, healthCheckExprs: [{apiVersion: a/v1, kind: A, current: "status.("}]}}
- name: ready
  deny: 'undeclared'
  is: {HelmRelease: {dependsOn: [{name: b, readyExpr: "other.ready"}]}}
- name: a wildcard
  deny: 'not a pattern'
  is: {Kustomization: {healthChecks: [{kind: Deployment, name: "*"}]}}
- name: an empty kind
  is: {Kustomization: {wait: true, healthCheckExprs: [{apiVersion: a/v1, kind: "", current: "status.ok"}]}}
