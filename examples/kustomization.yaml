apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hello
resources:
  - app/namespace.yaml
  - app/deployment.yaml
  - app/service.yaml
configMapGenerator:
  - name: hello
    literals:
      - GREETING=Hello from Git
