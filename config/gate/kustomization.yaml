# Only the webhooks, in front of an existing Flux. It never touches Flux's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: Deployment, name: penstock}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --mode=gate}
