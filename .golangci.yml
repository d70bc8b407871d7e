version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errchkjson
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    gocritic:
      disabled-checks: [ifElseChain]
    depguard:
      # Imports point one way: cmd, then webhooks and reconcilers, then internal and validation.
      rules:
        validation-has-no-client:
          files: ["**/validation/**", "**/internal/flux/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: a rule does no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a rule does no I/O}
            - {pkg: github.com/penstock-dev/penstock/internal/kube, desc: a rule does no I/O}
            - {pkg: net/http, desc: a rule does no I/O}
        helm-stays-behind-one-package:
          files: ["$all", "!**/internal/helm/**", "!**/test/**"]
          deny:
            - {pkg: helm.sh/helm, desc: only internal/helm imports Helm}
        nothing-imports-upwards:
          files: ["**/internal/**", "**/validation/**", "!**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/penstock-dev/penstock/webhooks, desc: only the wiring imports it}
            - {pkg: github.com/penstock-dev/penstock/reconcilers, desc: only the wiring imports it}
  exclusions:
    rules:
      # Tests start programs and open files of their own making, with seeded randomness.
      - path: (_test\.go|^test/)
        linters: [gosec]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
