version: 1
budget: 2
parameters:
  effort: {min: 0.1, max: 1, set: [policy.judging_effort]}
objective:
  scenario: {file: rings.yaml, engine: flow, runs: 2, policy: pinning}
  metric: slowdown
