# Nothing fails here, so the guides in docs/ can be followed at any pace.
version: 1
name: three jobs whose flows collide under ECMP
topology:
  leaf_spine: {leaves: 3, spines: 3, hosts_per_leaf: 3, host_rate: 100Gbps}
jobs:
  - {name: language, hosts: [h1, h4, h7], steps: [{compute: 180ms}, {allreduce: 2GB}]}
  - {name: vision, hosts: [h2, h8, h5], steps: [{compute: 120ms}, {allreduce: 1500MB}]}
  - {name: speech, hosts: [h3, h6, h9], steps: [{compute: 90ms}, {allreduce: 1GB}]}
