# A component: cert-manager issues the serving certificate and injects its CA.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificate.yaml
patches:
  - target: {kind: ValidatingWebhookConfiguration, name: penstock}
    patch: |
      - op: add
        path: /metadata/annotations
        value: {cert-manager.io/inject-ca-from: penstock-system/penstock}
  - target: {kind: Deployment, name: penstock}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --cert-dir=/certs}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: certs, mountPath: /certs, readOnly: true}}
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: certs, secret: {secretName: penstock-serving}}}
