# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="replicator",region="a",instance="n1"}', values: 1x4 0x20}
      - {series: 'up{job="replicator",region="a",instance="n2"}', values: 1 0 1x25}
      - {series: 'up{job="other"}', values: 0x25}
    alert_rule_test:
      - {alertname: ReplicatorDown, eval_time: 6m, exp_alerts: []}
      - alertname: ReplicatorDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, job: replicator, region: a, instance: n1}
            exp_annotations:
              summary: "n1 in a cannot be scraped."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_ready{region="a",instance="n1"}', values: 0x25}
      - {series: 'replicator_ready{region="a",instance="n2"}', values: 1x4 0x20}
    alert_rule_test:
      - {alertname: ReplicatorRegionNotReady, eval_time: 6m, exp_alerts: []}
      - alertname: ReplicatorRegionNotReady
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, region: a}
            exp_annotations:
              summary: "No node of a takes publishes."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_scrape_complete{region="a",instance="n1"}', values: 1 0 1 1 1 0x20}
    alert_rule_test:
      - {alertname: ReplicatorScrapeIncomplete, eval_time: 6m, exp_alerts: []}
      - alertname: ReplicatorScrapeIncomplete
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, region: a, instance: n1}
            exp_annotations:
              summary: "n1 cannot read its own state in time, so its queues are not measured."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_alarms{region="a",code="digest-mismatch"}', values: 0x4 1x20}
      - {series: 'replicator_alarms{region="a",code="no-leader"}', values: 0 1 0x25}
      - {series: 'replicator_alarms{region="a",code="clock-skew"}', values: 1x25}
    alert_rule_test:
      - {alertname: ReplicatorUrgentAlarm, eval_time: 4m, exp_alerts: []}
      - alertname: ReplicatorUrgentAlarm
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, region: a, code: digest-mismatch}
            exp_annotations:
              summary: "a has raised digest-mismatch."
              runbook: "docs/runbook/alarms.md#digest-mismatch"

  - interval: 1m
    input_series:
      - {series: 'replicator_alarms{region="a",code="disk-low"}', values: 1x25}
    alert_rule_test:
      - alertname: ReplicatorUrgentAlarm
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page, region: a, code: disk-low}
            exp_annotations:
              summary: "a has raised disk-low."
              runbook: "docs/runbook/alarms.md#disk-low"

  - interval: 1m
    input_series:
      - {series: 'replicator_alarms{region="a",code="link-down"}', values: 1x25}
      - {series: 'replicator_alarms{region="a",code="removed"}', values: 1x25}
      - {series: 'replicator_alarms{region="a",code="freshness-breach"}', values: 1x25}
      - {series: 'replicator_alarms{region="a",code="member-away"}', values: 1x25}
      - {series: 'replicator_alarms{region="a",code="node-down"}', values: 0x25}
    alert_rule_test:
      - {alertname: ReplicatorAlarm, eval_time: 4m, exp_alerts: []}
      - alertname: ReplicatorAlarm
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, region: a, code: link-down}
            exp_annotations:
              summary: "a has raised link-down."
              runbook: "docs/runbook/alarms.md#link-down"

  - interval: 1m
    input_series:
      - {series: 'replicator_member_away{region="a",member="c"}', values: 0x4 1x20}
      - {series: 'replicator_member_away{region="b",member="c"}', values: 0x4 1x20}
      - {series: 'replicator_member_away{region="c",member="c"}', values: 0x25}
      - {series: 'replicator_member_away{region="a",member="b"}', values: 0 1 1 0x22}
    alert_rule_test:
      - {alertname: ReplicatorMemberAway, eval_time: 9m, exp_alerts: []}
      - alertname: ReplicatorMemberAway
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket, member: c}
            exp_annotations:
              summary: "c is away, and the others settle without it."
              runbook: "docs/runbook/alarms.md#member-away"

  - interval: 1m
    input_series:
      - {series: 'replicator_freshness_breach_ratio{region="a",stream="orders",consumer="lake"}', values: 0+0.25x25}
      - {series: 'replicator_freshness_breach_ratio{region="a",stream="orders",consumer="mail"}', values: 1x25}
    alert_rule_test:
      - {alertname: ReplicatorFreshnessBreached, eval_time: 6m, exp_alerts: []}
      - alertname: ReplicatorFreshnessBreached
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, region: a, stream: orders, consumer: lake}
            exp_annotations:
              summary: "lake is behind the freshness target of orders in a."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_time_in_queue_seconds{region="a",consumer="link:b"}', values: 0+60x25}
      - {series: 'replicator_member_away{region="a",member="b"}', values: 0x25}
      - {series: 'replicator_time_in_queue_seconds{region="a",consumer="link:c"}', values: 0+60x25}
      - {series: 'replicator_member_away{region="a",member="c"}', values: 1x25}
      - {series: 'replicator_time_in_queue_seconds{region="a",stream="orders",consumer="nightly"}', values: 9000x25}
      - {series: 'replicator_time_in_queue_seconds{region="a",stream="orders",consumer="group:nightly"}', values: 9000x25}
    alert_rule_test:
      - {alertname: ReplicatorBehind, eval_time: 15m, exp_alerts: []}
      - alertname: ReplicatorBehind
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: page, region: a, consumer: "link:b"}
            exp_annotations:
              summary: "Events have waited over ten minutes for link:b in a."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_disk_free_bytes{region="a",instance="n1"}', values: 400-5x25}
      - {series: 'replicator_disk_size_bytes{region="a",instance="n1"}', values: 1000x25}
      - {series: 'replicator_disk_free_bytes{region="a",instance="n2"}', values: 400x25}
      - {series: 'replicator_disk_size_bytes{region="a",instance="n2"}', values: 1000x25}
    alert_rule_test:
      - {alertname: ReplicatorDiskFilling, eval_time: 10m, exp_alerts: []}
      - alertname: ReplicatorDiskFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: ticket, region: a, instance: n1}
            exp_annotations:
              summary: "The disk of n1 is nearly full, or will be within six hours."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_fsync_duration_seconds_bucket{region="a",instance="n1",le="0.25"}', values: 0+90x25}
      - {series: 'replicator_fsync_duration_seconds_bucket{region="a",instance="n1",le="0.5"}', values: 0+100x25}
      - {series: 'replicator_fsync_duration_seconds_bucket{region="a",instance="n1",le="+Inf"}', values: 0+100x25}
      - {series: 'replicator_fsync_duration_seconds_bucket{region="a",instance="n2",le="0.25"}', values: 0+100x25}
      - {series: 'replicator_fsync_duration_seconds_bucket{region="a",instance="n2",le="0.5"}', values: 0+100x25}
      - {series: 'replicator_fsync_duration_seconds_bucket{region="a",instance="n2",le="+Inf"}', values: 0+100x25}
    alert_rule_test:
      - {alertname: ReplicatorSlowDisk, eval_time: 5m, exp_alerts: []}
      - alertname: ReplicatorSlowDisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: ticket, region: a, instance: n1}
            exp_annotations:
              summary: "One fsync in a hundred takes over 250 ms on n1."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_http_requests_total{region="a",route="/v1/status",code="200"}', values: 0+90x25}
      - {series: 'replicator_http_requests_total{region="a",route="/v1/status",code="503"}', values: 0+10x25}
      - {series: 'replicator_http_requests_total{region="b",route="/v1/status",code="200"}', values: 0+10x25}
      - {series: 'replicator_http_requests_total{region="b",route="/v1/status",code="404"}', values: 0+90x25}
      - {series: 'replicator_http_requests_total{region="b",route="/readyz",code="503"}', values: 0+90x25}
    alert_rule_test:
      - {alertname: ReplicatorRequestsFailing, eval_time: 5m, exp_alerts: []}
      - alertname: ReplicatorRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: ticket, region: a}
            exp_annotations:
              summary: "Over 5% of the requests to a fail."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_raft_term{region="a"}', values: 1+1x25}
      - {series: 'replicator_raft_term{region="b"}', values: 1 2x25}
    alert_rule_test:
      - {alertname: ReplicatorElectionsRepeat, eval_time: 3m, exp_alerts: []}
      - alertname: ReplicatorElectionsRepeat
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, region: a}
            exp_annotations:
              summary: "a keeps electing leaders."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_late_events_total{region="a",rule="usage"}', values: 0x4 1x20}
      - {series: 'replicator_late_events_total{region="b",rule="usage"}', values: 0x4 1x20}
      - {series: 'replicator_late_events_total{region="a",rule="restarted"}', values: 7x2 0x20}
    alert_rule_test:
      - {alertname: ReplicatorLateEvents, eval_time: 4m, exp_alerts: []}
      - alertname: ReplicatorLateEvents
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, rule: usage}
            exp_annotations:
              summary: "Events came too late for usage, and are in sys.late."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_rejected_events_total{region="a",rule="usage"}', values: 3x4 4x20}
    alert_rule_test:
      - {alertname: ReplicatorRejectedEvents, eval_time: 4m, exp_alerts: []}
      - alertname: ReplicatorRejectedEvents
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, rule: usage}
            exp_annotations:
              summary: "usage could not use some events, which are in sys.rejected."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_open_conflicts{region="a",stream="orders"}', values: 2x70}
      - {series: 'replicator_open_conflicts{region="a",stream="carts"}', values: 1x30 0 1x40}
    alert_rule_test:
      - {alertname: ReplicatorConflictsWait, eval_time: 59m, exp_alerts: []}
      - alertname: ReplicatorConflictsWait
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: ticket, stream: orders}
            exp_annotations:
              summary: "The review queue of orders has not been empty for an hour."
              runbook: "docs/monitoring.md#alerts"

  - interval: 1m
    input_series:
      - {series: 'replicator_webhook_state{region="a",webhook="pay",stream="s",state="down"}', values: 0 1x20}
      - {series: 'replicator_webhook_state{region="a",webhook="mail",stream="s",state="down"}', values: 1x6 0x14}
      - {series: 'replicator_webhook_state{region="a",webhook="ship",stream="s",state="up"}', values: 1x20}
    alert_rule_test:
      - {alertname: ReplicatorWebhookDown, eval_time: 10m, exp_alerts: []}
      - alertname: ReplicatorWebhookDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, region: a, webhook: pay}
            exp_annotations:
              summary: "The endpoint of webhook pay in a takes no events."
              runbook: "docs/runbook/alarms.md#webhook-down"
