version: 1
budget: 2
parameters:
  gap.scatter: {min: 0%, max: 100%}
objective:
  gap: {file: rings.yaml, policy: pinning, runs: 2, failed_cables: 1, huddle: 50%}
  metric: sure_gap
goal: maximize
