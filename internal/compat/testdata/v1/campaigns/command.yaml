version: 1
name: every kind of parameter
description: The command echoes a constant.
goal: maximize
budget: 3
seed: 5
sampler: sobol
parallel: 1
timeout: 1min
max_failures: 2
parameters:
  x: {min: -5, max: 10}
  n: {min: 1, max: 64, integer: true, log: true}
  size: {min: 1kB, max: 2MiB}
  wait: {min: 1.5ms, max: 2min}
  rate: {min: 1Gbps, max: 400Gbps}
  part: {min: 1%, max: 90%}
  mode: {choices: [fast, safe]}
constraints: [{metric: cost, max: 9}]
objective:
  command: [echo, '{"speed": 2.5, "cost": 7}']
  metric: speed
second: {metric: cost, goal: minimize}
