version: 1
budget: 2
parameters:
  packets: {min: 2, max: 5, integer: true}
objective:
  traffic: {address: "127.0.0.1:29499", echoes: true, inter_arrival: 1ms, settle: 20ms, cpu: {command: [date, +%s.%N]}}
  metric: latency_s
