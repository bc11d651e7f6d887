version: 1
extends: sonic
without: [ecn_marks]
names: {ecn_profile: MINE}
empty_prefix: true
telemetry:
  - {metric: queue_peak_bytes, path: "/vendor/port[name=$port]/queue[id=$index]/peak-cells", scale: 208}
writes:
  timeout: 1min
  lag: 3s
  entries: 4000
  knobs:
    - kind: ecn_min_bytes
      set: /CONFIG_DB/localhost/WRED_PROFILE/$ecn_profile/green_min_threshold
      get: /CONFIG_DB/localhost/WRED_PROFILE/$ecn_profile/green_min_threshold
      min: 12288
      max: 8000000
      step: 12288
      quoted: true
