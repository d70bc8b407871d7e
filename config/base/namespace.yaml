apiVersion: v1
kind: Namespace
metadata:
  name: penstock-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
