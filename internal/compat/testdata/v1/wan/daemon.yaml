version: 1
interval: 1s
profile: lab
names: {ecn_profile: lossless, isis: DEFAULT}
devices:
  - {name: x, address: '127.0.0.1:44999'}
  - {name: "y", address: '127.0.0.1:44959'}
  - {name: z, address: '127.0.0.1:43963'}
topology:
  switches:
    - {name: x, prefix: 10.0.0.1/32}
    - {name: "y", prefix: 10.0.0.2/32}
    - {name: z, prefix: 10.0.0.3/32}
  links:
    - {a: x, b: "y", rate: 10Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet1, a_address: 100.64.0.0, b_address: 100.64.0.1}
    - {a: "y", b: z, rate: 10Gbps, delay: 1us, a_port: Ethernet2, b_port: Ethernet1, a_address: 100.64.0.2, b_address: 100.64.0.3}
    - {a: x, b: z, rate: 2.5Gbps, delay: 1us, metric: 2, a_port: Ethernet2, b_port: Ethernet2, a_address: 100.64.0.4, b_address: 100.64.0.5}
