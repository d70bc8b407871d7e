# Lets Penstock reach Flux's notification-controller and source-watcher, where Flux's own policies do not.
# Penstock also needs --events-addr=http://notification-controller.flux-system.svc/
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - network-policy.yaml
