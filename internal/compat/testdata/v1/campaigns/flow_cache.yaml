version: 1
budget: 2
parameters:
  packets: {min: 100, max: 500, integer: true}
objective:
  flow_cache: {idle_timeout: 5s, hit: 11us, miss: 0.2ms, noise: 1%, duration: 2s, inter_arrival: 1ms}
  metric: cpu_s
