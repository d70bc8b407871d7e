apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: penstock
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: penstock
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true
