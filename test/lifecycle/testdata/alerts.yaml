# Cases for `promtool test rules`.
rule_files: [alerts.yaml, panels.yaml]
tests:
  - name: a gate has no leader, and one replica is enough
    interval: 1m
    input_series:
      - {series: 'up{job="penstock", pod="a"}', values: 1+0x30}
      - {series: 'up{job="penstock", pod="b"}', values: 0+0x30}
      - {series: 'penstock_leader{pod="a"}', values: 0+0x30}
      - {series: 'penstock_admission_duration_seconds_bucket{le="0.5"}', values: 0+100x30}
      - {series: 'penstock_admission_duration_seconds_bucket{le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="penstock", pod="a"}', values: 0+0x30}
      - {series: 'penstock_leader{pod="a"}', values: 0+0x30}
      - {series: 'penstock_oldest_overdue_seconds{kind="HelmRelease"}', values: 0+60x30}
      - {series: 'gotk_reconcile_condition{kind="Kustomization", namespace="web", name="app", type="Ready", status="False"}', values: 1+0x30}
      - {series: 'gotk_suspend_status{kind="Kustomization", namespace="web", name="app"}', values: 0+0x30}
      - {series: 'gotk_reconcile_condition{kind="Kustomization", namespace="web", name="paused", type="Ready", status="False"}', values: 1+0x30}
      - {series: 'gotk_suspend_status{kind="Kustomization", namespace="web", name="paused"}', values: 1+0x30}
      - {series: 'penstock_admission_duration_seconds_bucket{le="0.5"}', values: 0+10x30}
      - {series: 'penstock_admission_duration_seconds_bucket{le="2"}', values: 0+100x30}
      - {series: 'penstock_admission_duration_seconds_bucket{le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PenstockDown"}', value: 1}
          - {labels: '{alertname="PenstockHasNoLeader"}', value: 1}
          - {labels: '{alertname="PenstockIsBehind"}', value: 1}
          - {labels: '{alertname="FluxObjectNotReady"}', value: 1}
          - {labels: '{alertname="PenstockAdmissionIsSlow"}', value: 1}
    alert_rule_test:
      - alertname: FluxObjectNotReady
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Kustomization, namespace: web, name: app}
            exp_annotations: {summary: "Run: penstock why Kustomization/app -n web"}
