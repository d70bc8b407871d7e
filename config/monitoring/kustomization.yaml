# For the Prometheus operator, and Grafana's dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: penstock-system
resources:
  - pod-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: penstock-dashboard
    files: [dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
