version: 1
name: four training jobs on a leaf-spine
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, host_rate: 100Gbps, uplink_rate: 100Gbps}
jobs:
  - name: language
    hosts: [h1, h5, h9, h13]
    steps: [{compute: 180ms}, {allreduce: {size: 2GB, pattern: ring}}]
  - name: vision
    hosts: [h2, h10, h6, h14]
    steps: [{compute: 120ms}, {allreduce: {size: 1500MB, pattern: ring}}]
  - name: speech
    hosts: [h3, h15, h11, h7]
    steps: [{compute: 90ms}, {allreduce: {size: 1GB, pattern: ring}}]
  - name: ranking
    hosts: [h4, h8, h16, h12]
    steps: [{compute: 60ms}, {allreduce: {size: 1200MB, pattern: ring}}]
events:
  - {at: 25s, fail: leaf1--spine2}
  - {at: 50s, restore: leaf1--spine2}
