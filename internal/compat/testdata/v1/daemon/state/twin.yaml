version: 1
calibration:
  - {from: 0B, efficiency: 0.6959, latency: 0s, per_message: 0s}
