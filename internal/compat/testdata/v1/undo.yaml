version: 1
processes:
  - {name: firewall, cpus: "0"}
  - {name: nat, cpus: 0-1}
