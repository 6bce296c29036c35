groups:
  - name: barcast
    rules:
      - alert: BarcastHalted
        expr: max by (namespace, run) (barcast_halted{namespace="NAMESPACE"}) == 1
        labels: {severity: critical}
        annotations: {summary: "Run {{ $labels.run }} is halted. `barcast status` says why."}
      - alert: BarcastFeedStopped
        expr: max by (namespace, run) (barcast_stale_series{namespace="NAMESPACE"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Run {{ $labels.run }} gets no bars while its market is open. `barcast status` names the series."}
      - alert: BarcastStageFailed
        expr: barcast_trouble{namespace="NAMESPACE"} == 2
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.stage }} stage of {{ $labels.run }} has failed for good."}
      - alert: BarcastStageRetrying
        expr: barcast_trouble{namespace="NAMESPACE"} == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.stage }} stage of {{ $labels.run }} keeps trying again."}
      - alert: BarcastStageStuck
        expr: barcast_lag_messages{namespace="NAMESPACE"} > 0 and changes(barcast_rows{namespace="NAMESPACE"}[5m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.stage }} stage of {{ $labels.run }} has input and does not move."}
      - alert: BarcastSlow
        expr: histogram_quantile(0.99, sum by (namespace, le, stage) (rate(barcast_latency_seconds_bucket{namespace="NAMESPACE"}[15m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Live bars take over 2 s to pass the {{ $labels.stage }} stage."}
      - alert: BarcastCoverageDrifting
        expr: barcast_drifting{namespace="NAMESPACE"} == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The bands of {{ $labels.series }} in {{ $labels.run }} do not cover what they claim."}
      - alert: BarcastMessagesSetAside
        expr: increase(barcast_set_aside_total{namespace="NAMESPACE"}[15m]) > 0 or (barcast_set_aside_total{namespace="NAMESPACE"} unless barcast_set_aside_total offset 15m)
        labels: {severity: warning}
        annotations: {summary: "Malformed messages came to a {{ $labels.stream }} stream."}
      - alert: BarcastServiceDown
        expr: sum by (namespace, barcast_service) (up{namespace="NAMESPACE", barcast_service=~".+"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica of {{ $labels.barcast_service }} answers."}
