apiVersion: v1
kind: Namespace
metadata:
  name: penstock-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Some clusters admit pods of a system priority class only where a quota names it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: penstock-critical-pods
  namespace: penstock-system
spec:
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
