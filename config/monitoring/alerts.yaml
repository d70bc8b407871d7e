apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: penstock
spec:
  groups:
    - name: penstock
      rules:
        - alert: PenstockDown
          expr: absent(up{job="penstock"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica answers, so changes to Flux specs are refused.
        - alert: PenstockHasNoLeader
          # The gate has no leader, and exports no gotk_reconcile_condition.
          expr: max(penstock_leader) == 0 and on () count(gotk_reconcile_condition) > 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica holds the lease, so nothing is synced.
        - alert: PenstockIsBehind
          expr: max by (kind) (penstock_oldest_overdue_seconds) > 120
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "A {{ $labels.kind }} has waited over two minutes for its run. Raise --concurrent, or shard."
        - alert: FluxObjectNotReady
          expr: |
            max by (kind, namespace, name) (gotk_reconcile_condition{type="Ready", status!="True"}) == 1
            unless max by (kind, namespace, name) (gotk_suspend_status) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Run: penstock why {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }}"
        - alert: PenstockAdmissionIsSlow
          expr: histogram_quantile(0.99, sum by (le) (rate(penstock_admission_duration_seconds_bucket[5m]))) > 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: One admission request in a hundred takes over a second.
