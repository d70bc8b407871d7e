# What both modes have.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - gatepolicy.yaml
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - webhook.yaml
labels:
  - pairs:
      app.kubernetes.io/name: penstock
