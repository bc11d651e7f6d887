version: 1
cpus: 0-1
sockets: 1
clock_ghz: 2
chains:
  - name: office
    packets_per_second: 1000000
    functions: [{name: firewall, cycles_per_packet: 600}, {name: nat, cycles_per_packet: 400}]
