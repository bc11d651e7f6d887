version: 1
plaintext: true
route_metric: 12
allow:
  routes: [10.0.0.0/16]
  congestion_control: [reno, cubic]
  dcqcn: [{interface: eth0, parameters: [rpg_ai_rate, rpg_time_reset]}]
  affinity: [{name: firewall, command: fwd, pid_file: /run/fwd.pid}, {name: nat, command: nat, pid: 4321}]
