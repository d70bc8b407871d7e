apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: penstock
  namespace: penstock-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: penstock
