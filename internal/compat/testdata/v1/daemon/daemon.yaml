version: 1
interval: 200ms
scheduler: {api: true}
policies: [{name: pinning, mode: approve}]
history: {every: 10s}
profile: lab
names: {ecn_profile: lossless, isis: DEFAULT}
devices:
  - {name: leaf1, address: '127.0.0.1:38805'}
  - {name: leaf2, address: '127.0.0.1:34373'}
  - {name: leaf3, address: '127.0.0.1:38427'}
  - {name: leaf4, address: '127.0.0.1:33783'}
  - {name: spine1, address: '127.0.0.1:43145'}
  - {name: spine2, address: '127.0.0.1:35911'}
  - {name: ocs, address: '127.0.0.1:44071'}
topology:
  hosts:
    - {name: h1, prefix: 10.0.0.7/32}
    - {name: h2, prefix: 10.0.0.8/32}
    - {name: h3, prefix: 10.0.0.9/32}
    - {name: h4, prefix: 10.0.0.10/32}
    - {name: h5, prefix: 10.0.0.11/32}
    - {name: h6, prefix: 10.0.0.12/32}
    - {name: h7, prefix: 10.0.0.13/32}
    - {name: h8, prefix: 10.0.0.14/32}
    - {name: h9, prefix: 10.0.0.15/32}
    - {name: h10, prefix: 10.0.0.16/32}
    - {name: h11, prefix: 10.0.0.17/32}
    - {name: h12, prefix: 10.0.0.18/32}
    - {name: h13, prefix: 10.0.0.19/32}
    - {name: h14, prefix: 10.0.0.20/32}
    - {name: h15, prefix: 10.0.0.21/32}
    - {name: h16, prefix: 10.0.0.22/32}
  switches:
    - {name: leaf1, prefix: 10.0.0.1/32}
    - {name: leaf2, prefix: 10.0.0.2/32}
    - {name: leaf3, prefix: 10.0.0.3/32}
    - {name: leaf4, prefix: 10.0.0.4/32}
    - {name: spine1, prefix: 10.0.0.5/32}
    - {name: spine2, prefix: 10.0.0.6/32}
  links:
    - {a: h1, b: leaf1, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet1, a_address: 100.64.0.0, b_address: 100.64.0.1}
    - {a: h2, b: leaf1, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet2, a_address: 100.64.0.2, b_address: 100.64.0.3}
    - {a: h3, b: leaf1, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet3, a_address: 100.64.0.4, b_address: 100.64.0.5}
    - {a: h4, b: leaf1, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet4, a_address: 100.64.0.6, b_address: 100.64.0.7}
    - {a: h5, b: leaf2, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet1, a_address: 100.64.0.8, b_address: 100.64.0.9}
    - {a: h6, b: leaf2, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet2, a_address: 100.64.0.10, b_address: 100.64.0.11}
    - {a: h7, b: leaf2, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet3, a_address: 100.64.0.12, b_address: 100.64.0.13}
    - {a: h8, b: leaf2, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet4, a_address: 100.64.0.14, b_address: 100.64.0.15}
    - {a: h9, b: leaf3, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet1, a_address: 100.64.0.16, b_address: 100.64.0.17}
    - {a: h10, b: leaf3, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet2, a_address: 100.64.0.18, b_address: 100.64.0.19}
    - {a: h11, b: leaf3, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet3, a_address: 100.64.0.20, b_address: 100.64.0.21}
    - {a: h12, b: leaf3, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet4, a_address: 100.64.0.22, b_address: 100.64.0.23}
    - {a: h13, b: leaf4, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet1, a_address: 100.64.0.24, b_address: 100.64.0.25}
    - {a: h14, b: leaf4, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet2, a_address: 100.64.0.26, b_address: 100.64.0.27}
    - {a: h15, b: leaf4, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet3, a_address: 100.64.0.28, b_address: 100.64.0.29}
    - {a: h16, b: leaf4, rate: 100Gbps, delay: 1us, a_port: Ethernet1, b_port: Ethernet4, a_address: 100.64.0.30, b_address: 100.64.0.31}
    - {a: leaf1, b: spine1, rate: 100Gbps, delay: 1us, a_port: Ethernet5, b_port: Ethernet1, a_address: 100.64.0.32, b_address: 100.64.0.33}
    - {a: leaf1, b: spine2, rate: 100Gbps, delay: 1us, a_port: Ethernet6, b_port: Ethernet1, a_address: 100.64.0.34, b_address: 100.64.0.35}
    - {a: leaf2, b: spine1, rate: 100Gbps, delay: 1us, a_port: Ethernet5, b_port: Ethernet2, a_address: 100.64.0.36, b_address: 100.64.0.37}
    - {a: leaf2, b: spine2, rate: 100Gbps, delay: 1us, a_port: Ethernet6, b_port: Ethernet2, a_address: 100.64.0.38, b_address: 100.64.0.39}
    - {a: leaf3, b: spine1, rate: 100Gbps, delay: 1us, a_port: Ethernet5, b_port: Ethernet3, a_address: 100.64.0.40, b_address: 100.64.0.41}
    - {a: leaf3, b: spine2, rate: 100Gbps, delay: 1us, a_port: Ethernet6, b_port: Ethernet3, a_address: 100.64.0.42, b_address: 100.64.0.43}
    - {a: leaf4, b: spine1, rate: 100Gbps, delay: 1us, a_port: Ethernet5, b_port: Ethernet4, a_address: 100.64.0.44, b_address: 100.64.0.45}
    - {a: leaf4, b: spine2, rate: 100Gbps, delay: 1us, a_port: Ethernet6, b_port: Ethernet4, a_address: 100.64.0.46, b_address: 100.64.0.47}
  aggregators:
    - preset: switchml
      at: [leaf4]
      memory: 512KiB
  circuit_switches:
    - name: ocs
      ports:
        - {switch: leaf1, port: Ethernet7, address: 100.96.0.1, number: 1}
        - {switch: leaf2, port: Ethernet7, address: 100.96.0.2, number: 2}
        - {switch: leaf3, port: Ethernet7, address: 100.96.0.3, number: 3}
      rate: 400Gbps
      delay: 1us
      reconfiguration: 30ms
