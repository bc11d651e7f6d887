version: 1
name: every kind of job
description: An explicit graph with jobs, settings and events.
topology:
  hosts:
    - {name: a, gpus: 4, nics: 2, gpu_rate: 450GB/s, prefixes: [10.1.0.0/24, 10.1.1.0/24]}
    - {name: b, prefix: 10.2.0.0/24}
    - c
    - d
  switches: [{name: left, prefix: 10.255.0.1/32}, right, top]
  links:
    - {a: a/nic0, b: left, rate: 200Gbps, a_port: eth0, b_port: Ethernet9, a_address: 10.9.0.1, b_address: 10.9.0.0}
    - {a: a/nic1, b: right, rate: 200G}
    - {a: b, b: left, rate: 100 Gb/s, delay: 2us}
    - {a: c, b: right, rate: 100Gbps}
    - {a: d, b: right, rate: 100Gbps, rate_back: 50Gbps}
    - {a: left, b: top, rate: 400Gbps, count: 2}
    - {a: right, b: top, rate: 400Gbps, metric: 3, metric_back: 4}
  add: [{hosts: [e], switches: [{name: top2, like: top}], links: [{a: e, b: left, rate: 25Gbps}]}]
  balancing: {queue_pairs: 4, weighted: true}
  aggregators: [{preset: switchml, at: [right], memory: 256KiB, max_workers: 16, latency: 3us}]
  circuit_switches:
    - {name: ocs, rate: 800Gbps, delay: 5us, reconfiguration: 20ms, ports: [left, {switch: right, port: Ethernet40, address: 10.9.0.3, number: 7}]}
jobs:
  - name: steps
    hosts: [b, c]
    schedule: {period: 1s, shift: 100ms}
    values: bfloat16
    steps:
      - compute: 10ms
      - {allreduce: {size: 3MB, pattern: halving_doubling}, calls: 2}
      - {all_gather: 4MiB, overlap: true}
      - reduce_scatter: 5kB
      - all_to_all: 6GB
      - parameter_server: {size: 7MB, server: e}
  - {name: summed, hosts: [c, d], steps: [{compute: 20ms}, {allreduce: 100MB}]}
  - {name: model, hosts: [a], gpus_per_host: 4, model: {size: 100MB}, compute: 50ms, framework: horovod, overlap: false}
calibration: [{from: 0B, efficiency: 80%, latency: 20us, per_message: 1us}]
twin_error: 4%
circuits: [{at: ocs, between: [left, right]}]
down: [top2]
degraded: [{element: b--left, to: 50%}]
routes: [{at: left, to: c, next_hops: [{via: "Ethernet4", weight: 3}]}]
trees: [{at: right, job: summed, children: [c, d], memory: 128KiB}]
events:
  - {at: 30s, fail: right--top}
  - {at: 1min, restore: right--top}
  - {at: 2min, stop: model}
  - {at: 1h, degrade: left--top, to: 40%, shows: drops}
