# Where a device that follows the OpenConfig models keeps what autopilot reads.
# The key written as * in a path identifies the port or the tunnel.
version: 1
telemetry:
  - metric: out_octets
    path: /interfaces/interface[name=*]/state/counters/out-octets
    cadence: fast
  - metric: in_octets
    path: /interfaces/interface[name=*]/state/counters/in-octets
    cadence: fast
  - metric: up
    path: /interfaces/interface[name=*]/state/oper-status
    cadence: on_change
    values: {UP: 1, DOWN: 0, TESTING: 0, DORMANT: 0, NOT_PRESENT: 0, LOWER_LAYER_DOWN: 0}
  - metric: speed_bps
    path: /interfaces/interface[name=*]/ethernet/state/port-speed
    cadence: slow
    values:
      SPEED_10MB: 10e6
      SPEED_100MB: 100e6
      SPEED_1GB: 1e9
      SPEED_2500MB: 2.5e9
      SPEED_5GB: 5e9
      SPEED_10GB: 10e9
      SPEED_25GB: 25e9
      SPEED_40GB: 40e9
      SPEED_50GB: 50e9
      SPEED_100GB: 100e9
      SPEED_200GB: 200e9
      SPEED_400GB: 400e9
      SPEED_600GB: 600e9
      SPEED_800GB: 800e9
      SPEED_1600GB: 1600e9
  - metric: neighbour
    path: /lldp/interfaces/interface[name=*]/neighbors/neighbor/state/system-name
    cadence: slow
  - metric: tunnel_octets
    path: /network-instances/network-instance[name=default]/segment-routing/te-policies/te-policy[color=100][endpoint=*]/state/counters/out-octets
    cadence: fast
