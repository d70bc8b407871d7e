# The CRDs beside this file are generated from Flux's API modules: go generate ./...
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - helm.toolkit.fluxcd.io_helmreleases.yaml
  - kustomize.toolkit.fluxcd.io_kustomizations.yaml
  - source.toolkit.fluxcd.io_buckets.yaml
  - source.toolkit.fluxcd.io_externalartifacts.yaml
  - source.toolkit.fluxcd.io_gitrepositories.yaml
  - source.toolkit.fluxcd.io_helmcharts.yaml
  - source.toolkit.fluxcd.io_helmrepositories.yaml
  - source.toolkit.fluxcd.io_ocirepositories.yaml
