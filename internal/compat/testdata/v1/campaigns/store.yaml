version: 1
budget: 2
parameters:
  stores.0.skew: {min: 0.5, max: 0.99}
objective:
  store: {file: ../written/services.yaml, design: netcache}
  metric: queries_per_s
