version: 1
topology:
  leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 4, host_rate: 100Gbps}
  aggregators: [{preset: switchml, at: [leaf4], memory: 512KiB}]
  circuit_switches: [{name: ocs, ports: [leaf1, leaf2, leaf3], rate: 400Gbps}]
circuits: [{at: ocs, between: [leaf1, leaf3]}]
jobs:
  - {name: a, hosts: [h1, h5], steps: [{compute: 100ms}, {allreduce: 1GB}]}
  - {name: b, hosts: [h2, h6], steps: [{compute: 50ms}, {allreduce: 1GB}]}
  - {name: c, hosts: [h3, h7], steps: [{compute: 20ms}, {allreduce: 2GB}]}
  - {name: summed, hosts: [h13, h14, h15, h16], steps: [{compute: 20ms}, {allreduce: 1GB}]}
  - {name: d, hosts: [h8, h12], steps: [{compute: 300ms}, {allreduce: 100MB}]}
