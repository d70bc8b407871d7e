# Flux admits this source, and it never works. Penstock refuses it, with both causes.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: broken
  namespace: default
spec:
  interval: 2m
  timeout: 3m
  url: ssh://git@git.example.com/team/app
  ref:
    branch: main
