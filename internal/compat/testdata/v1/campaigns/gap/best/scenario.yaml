version: 1
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, host_rate: 100Gbps}
jobs:
  - hosts: [h1, h2]
    name: a
    steps:
      - {compute: 10ms}
      - allreduce: {size: 100MB}
  - hosts: [h3, h4]
    name: b
    steps:
      - {compute: 10ms}
      - allreduce: {size: 100MB}
description: 'an adversarial campaign made this from rings.yaml, failed_cables: 1, huddle: 0.5, scatter: 0.5855150042334571'
down: [leaf2--spine1]
