# The console's largest case. One small machine plays it at a tenth of real speed: autopilot lab --speed 0.1
version: 1
name: ten jobs that fill 10,000 GPUs
topology:
  rail_optimized: {hosts: 1250, host_rate: 400Gbps}
jobs:
  - {name: language, workers: 2000, steps: [{compute: 300ms}, {allreduce: 4GB, groups: {size: 5, stride: 400}}]}
  - {name: code, workers: 2000, steps: [{compute: 285ms}, {allreduce: 4GB, groups: {size: 5, stride: 400}}]}
  - {name: vision, workers: 1600, steps: [{compute: 270ms}, {allreduce: 4GB, groups: {size: 5, stride: 320}}]}
  - {name: video, workers: 1200, steps: [{compute: 255ms}, {allreduce: 4GB, groups: {size: 5, stride: 240}}]}
  - {name: speech, workers: 800, steps: [{compute: 240ms}, {allreduce: 3GB, groups: {size: 5, stride: 160}}]}
  - {name: ranking, workers: 800, steps: [{compute: 225ms}, {allreduce: 3GB, groups: {size: 5, stride: 160}}]}
  - {name: search, workers: 400, steps: [{compute: 210ms}, {allreduce: 3GB, groups: {size: 5, stride: 80}}]}
  - {name: protein, workers: 400, steps: [{compute: 195ms}, {allreduce: 3GB, groups: {size: 5, stride: 80}}]}
  - {name: weather, workers: 400, steps: [{compute: 180ms}, {allreduce: 2GB, groups: {size: 5, stride: 80}}]}
  - {name: robotics, workers: 400, steps: [{compute: 165ms}, {allreduce: 2GB, groups: {size: 5, stride: 80}}]}
