version: 1
budget: 2
parameters:
  policy.care: {min: 0.1, max: 4}
objective:
  placement: {file: cluster.yaml, trace: trace.csv, load: 0.5, pinned: true}
  metric: slowdown
