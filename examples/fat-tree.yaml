# autopilot embed examples/fat-tree.yaml
version: 1
name: a fat tree of 128 hosts, with no traffic
topology:
  fat_tree: {k: 8, host_rate: 100Gbps}
