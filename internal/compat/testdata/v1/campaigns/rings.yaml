version: 1
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, host_rate: 100Gbps}}
jobs:
  - {name: a, hosts: [h1, h3], steps: [{compute: 10ms}, {allreduce: 100MB}]}
  - {name: b, hosts: [h2, h4], steps: [{compute: 10ms}, {allreduce: 100MB}]}
