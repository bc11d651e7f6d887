version: 1
name: towers
gpus: 4
gpu: {tflops: 150, memory: 40GB, launch: 5us}
fabric: {kind: topoopt, rate: 400Gbps, ports: 2, latency: 2us, reconfigure: 10ms, server_gpus: 2, server_rate: 800Gbps, radix: 32}
prices: {nic: 600, transceiver: 90, switch_port: 210, optical_port: 400, panel_port: 80}
accuracy: {curve: curve.csv}
fixed: {batch: 1024, data: 4, tensor: 1, pipeline: 1}
operators:
  - {name: users, inputs: [], flops: 2e7, parameters: 4e6, output: 16kB, pieces: 4}
  - {name: score, inputs: [users], flops: 4e9, parameters: 2e8, output: 4kB, stored: 400kB}
