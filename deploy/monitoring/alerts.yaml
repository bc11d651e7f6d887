# Prometheus rules, for a scrape job called autopilot.
groups:
  - name: autopilot
    rules:
      - alert: AutopilotDown
        expr: up{job="autopilot"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The daemon does not answer. Its routes stay, but none is withdrawn from a link that fails."}
      - alert: AutopilotSwitchSilent
        expr: autopilot_device_reporting == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.device }} sends no telemetry. Run autopilot doctor."}
      - alert: AutopilotSwitchUnreadable
        expr: (autopilot_device_readable == 0 and autopilot_device_reporting == 1) and on (instance) (autopilot_applying == 1 and autopilot_standing_by == 0)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The settings of {{ $labels.device }} cannot be read, so none of its routes is withdrawn from a link that fails. See the daemon's log."}
      - alert: AutopilotConfigurationRefused
        expr: autopilot_configuration_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A reload was refused, so the file differs from what is in force. Run autopilot reload to see why."}
      - alert: AutopilotPolicyLatched
        expr: autopilot_latched_policies > 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "A policy is latched off. See autopilot history, and then autopilot resume."}
      - alert: AutopilotYielded
        expr: autopilot_yielded_switches > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Somebody else changed autopilot's entries, so it leaves that switch alone until autopilot resume."}
      - alert: AutopilotRollingBack
        expr: increase(autopilot_reports_total{kind="rolled_back"}[1h]) > 5
        labels: {severity: warning}
        annotations: {summary: "More than five changes were undone in an hour. See autopilot history."}
      - alert: AutopilotTwinWrong
        expr: autopilot_twin_wrong == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The twin disagrees with the counters, and does not steer. Check the job list and the topology."}
      - alert: AutopilotSchedulerFailing
        expr: autopilot_scheduler_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The job list cannot be read, so settings are held."}
      - alert: AutopilotTelemetryDropped
        expr: rate(autopilot_readings_dropped_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The bus loses telemetry. Check NATS, or lengthen sample_interval."}
      - alert: AutopilotHistoryFailing
        expr: autopilot_history_failing == 1
        for: 15m
        labels: {severity: info}
        annotations: {summary: "The history cannot be written. Control goes on."}
