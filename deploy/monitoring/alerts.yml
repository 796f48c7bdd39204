groups:
  - name: replicator
    rules:
      - alert: ReplicatorDown
        expr: up{job="replicator"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} in {{ $labels.region }} cannot be scraped."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorRegionNotReady
        expr: max by (region) (replicator_ready) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No node of {{ $labels.region }} takes publishes."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorScrapeIncomplete
        expr: replicator_scrape_complete == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read its own state in time, so its queues are not measured."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorUrgentAlarm
        expr: max by (region, code) (replicator_alarms{code=~"digest-mismatch|disk-low|disk-share|disk-stalled|fold-paused|link-refused|no-leader|removal-blocked|removed|split-mesh|stranded-damaged|source-gap|group-gap|sink-gap"}) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.region }} has raised {{ $labels.code }}."
          runbook: "docs/runbook/alarms.md#{{ $labels.code }}"

      - alert: ReplicatorAlarm
        expr: max by (region, code) (replicator_alarms{code!~"digest-mismatch|disk-low|disk-share|disk-stalled|fold-paused|link-refused|no-leader|removal-blocked|removed|split-mesh|stranded-damaged|source-gap|group-gap|sink-gap|freshness-breach|member-away|webhook-down"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.region }} has raised {{ $labels.code }}."
          runbook: "docs/runbook/alarms.md#{{ $labels.code }}"

      - alert: ReplicatorMemberAway
        expr: max by (member) (replicator_member_away) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.member }} is away, and the others settle without it."
          runbook: "docs/runbook/alarms.md#member-away"

      - alert: ReplicatorFreshnessBreached
        expr: max by (region, stream, consumer) (replicator_freshness_breach_ratio) > 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.consumer }} is behind the freshness target of {{ $labels.stream }} in {{ $labels.region }}."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorWebhookDown
        expr: max by (region, webhook) (replicator_webhook_state{state="down"}) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "The endpoint of webhook {{ $labels.webhook }} in {{ $labels.region }} takes no events."
          runbook: "docs/runbook/alarms.md#webhook-down"

      - alert: ReplicatorBehind
        # The link from a member that is away holds nothing up, and ReplicatorMemberAway reports it.
        expr: |-
          max by (region, stream, consumer) (replicator_time_in_queue_seconds{consumer=~"(source|link|fold|sink):.+"}) > 600
          unless on (region, consumer)
          label_replace(replicator_member_away == 1, "consumer", "link:$1", "member", "(.+)")
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Events have waited over ten minutes for {{ $labels.consumer }} in {{ $labels.region }}."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorDiskFilling
        expr: |-
          replicator_disk_free_bytes / replicator_disk_size_bytes < 0.15
          or
          predict_linear(replicator_disk_free_bytes[1h], 6 * 3600) < 0 and replicator_disk_free_bytes / replicator_disk_size_bytes < 0.5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The disk of {{ $labels.instance }} is nearly full, or will be within six hours."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorSlowDisk
        expr: histogram_quantile(0.99, sum by (region, instance, le) (rate(replicator_fsync_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "One fsync in a hundred takes over 250 ms on {{ $labels.instance }}."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorRequestsFailing
        expr: |-
          sum by (region) (rate(replicator_http_requests_total{route=~"/v1/.*", code=~"5.."}[5m]))
          /
          sum by (region) (rate(replicator_http_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Over 5% of the requests to {{ $labels.region }} fail."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorElectionsRepeat
        expr: max by (region) (changes(replicator_raft_term[15m])) > 3
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.region }} keeps electing leaders."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorLateEvents
        expr: max by (rule) (increase(replicator_late_events_total[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Events came too late for {{ $labels.rule }}, and are in sys.late."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorRejectedEvents
        expr: max by (rule) (increase(replicator_rejected_events_total[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.rule }} could not use some events, which are in sys.rejected."
          runbook: "docs/monitoring.md#alerts"

      - alert: ReplicatorConflictsWait
        expr: max by (stream) (replicator_open_conflicts) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The review queue of {{ $labels.stream }} has not been empty for an hour."
          runbook: "docs/monitoring.md#alerts"
