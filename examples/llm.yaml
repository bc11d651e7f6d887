version: 1
name: two language models on 256 GPUs
topology:
  rail_optimized: {hosts: 32, gpus: 8, hosts_per_leaf: 8, spines: 4, host_rate: 400Gbps, gpu_rate: 450GB/s}
jobs:
  - name: dense
    model: llama3-70b
    parallelism: {data: 4, tensor: 8, pipeline: 4}
    microbatches: 8
  - name: experts
    model: mixtral-8x7b
    parallelism: {data: 64, pipeline: 2, expert: 8}
    microbatches: 4
