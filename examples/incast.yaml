version: 1
name: eight senders to one receiver, with small flows behind them
topology:
  leaf_spine: {leaves: 1, hosts_per_leaf: 12, host_rate: 100Gbps}
roce:
  packet: {payload: 1000B, header: 48B, ack: 60B}
  ecn:
    - {port_rate: 100Gbps, kmin: 400kB, kmax: 1600kB, pmax: 0.2}
  congestion_control:
    dcqcn: {increase_interval: 300us}
flows:
  - {src: h2, dst: h1, size: 10MB}
  - {src: h3, dst: h1, size: 10MB}
  - {src: h4, dst: h1, size: 10MB}
  - {src: h5, dst: h1, size: 10MB}
  - {src: h6, dst: h1, size: 10MB}
  - {src: h7, dst: h1, size: 10MB}
  - {src: h8, dst: h1, size: 10MB}
  - {src: h9, dst: h1, size: 10MB}
background: {load: 1%, size: 20kB, duration: 5ms, hosts: [h1, h10, h11, h12]}
