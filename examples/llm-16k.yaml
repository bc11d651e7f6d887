version: 1
name: a 405-billion-parameter model on 16,384 GPUs
topology:
  rail_optimized: {hosts: 2048, gpus: 8, hosts_per_leaf: 32, spines: 32, host_rate: 400Gbps}
jobs:
  - name: llama
    model: llama3-405b
    parallelism: {data: 128, tensor: 8, pipeline: 16}
    microbatches: 16
