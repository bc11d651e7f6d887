version: 1
topology:
  fat_tree: {k: 4, hosts_per_edge: 1, host_rate: 100Gbps, uplink_rate: 200Gbps, delay: 3us}
flows: [{src: h1, dst: h2, size: 1MB, start: 5us, via: [edge1, agg2, edge2]}]
flows_file: flows.csv
roce:
  packet: {payload: 1000B, header: 48B, ack: 60B}
  switch_buffer: 16MiB
  pfc: {alpha: 0.25, reserve: 2048B, headroom_delays: 4, resume_offset: 1024B}
  window: {size: 100kB, scales_with_rate: true}
  ecn: [{port_rate: 100Gbps, kmin: 100kB, kmax: 400kB, pmax: 0.1}]
  congestion_control:
    dcqcn: {g: 0.0625, alpha_interval: 2us, decrease_interval: 5us, increase_interval: 55us, cnp_interval: 50us,
            fast_recovery_steps: 5, additive_step: 40Mbps, hyper_step: 400Mbps, min_rate: 100Mbps, clamp_target: true}
