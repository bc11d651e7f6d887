version: 1
budget: 2
parameters:
  fabric.rate: {min: 200Gbps, max: 2Tbps}
objective:
  training: ../written/training.yaml
  metric: time_to_accuracy_s
