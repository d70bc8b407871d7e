# A Kustomization or HelmRelease with no service account may apply anything, as
# in Flux. Run with --default-service-account to keep this right from tenants.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: penstock-reconciler
  labels:
    app.kubernetes.io/name: penstock
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: penstock, namespace: penstock-system}
