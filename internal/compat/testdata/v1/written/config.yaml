version: 1
interval: 10s
sample_interval: 4s
policies:
  - {name: pinning, settings_file: settings.yaml}
  - {name: traffic_engineering, mode: approve, learn: false, lever: weights, max_edits: 17, paths: 5, caution: 4, failures: true}
  - {name: congestion, mode: shadow, latency_weight: 0.6, buffer: 16MiB, experiments: 11, max_step: 21%, max_loss: 6%, harm_budget: 2min}
  - {name: aggregation, mode: shadow, search_effort: 2, roots: 7}
  - {name: circuits, mode: automatic, horizon: 1h, rollout: 9s}
placement_settings_file: placement.yaml
latch_after: 4
protected: [spine1]
maintenance: [{start: 2030-01-05T02:00:00Z, length: 2h, every: 168h}]
limits: {entries: 512, next_hops: 8, switches: 16, traffic: 25%, headroom: 10%}
change_cost: 2%
tolerance: 5%
twin_error: 7%
calibration: [{from: 0B, efficiency: 0.9, latency: 10us}]
scheduler:
  slurm: {command: [squeue, --all], timeout: 6s, templates: [{match: "*", model: resnet50}]}
sflow: {listen: "127.0.0.1:6343", window: 2min}
history:
  every: 20s
  influxdb: {url: "http://127.0.0.1:8086", org: ops, bucket: fabrics, fabric: east}
nats: {url: "nats://127.0.0.1:4222"}
collectors: {group: readers, lease: 11s}
standby: {group: writers, lease: 12s}
profile: openconfig
names: {isis: DEFAULT, ecn_profile: lossless}
driver: gnmi
devices:
  - {name: leaf1, address: "127.0.0.1:9339", profile: ./profile.yaml, names: {ecn_profile: AZURE_LOSSLESS}}
  - {name: leaf2, address: "127.0.0.1:9340", tls: {server_name: second, skip_verify: true}}
  - {name: spine1, address: "127.0.0.1:9341", plaintext: true, driver: gribi, endpoint: "127.0.0.1:9342"}
  - {name: h1, address: "127.0.0.1:9343", names: {interface: eth0}}
topology:
  hosts: [{name: h1, prefix: 10.0.1.1/32}, {name: h2, prefix: 10.0.2.1/32}]
  switches: [{name: leaf1, prefix: 10.255.0.1/32}, {name: leaf2, prefix: 10.255.0.2/32}, {name: spine1, prefix: 10.255.1.1/32}]
  links:
    - {a: h1, b: leaf1, rate: 100Gbps, a_port: eth0, b_port: Ethernet1, a_address: 10.0.1.1, b_address: 10.0.1.0}
    - {a: h2, b: leaf2, rate: 100Gbps, a_port: eth0, b_port: Ethernet1, a_address: 10.0.2.1, b_address: 10.0.2.0}
    - {a: leaf1, b: spine1, rate: 400Gbps, a_port: Ethernet49, b_port: Ethernet1, a_address: 100.64.0.0, b_address: 100.64.0.1}
    - {a: leaf2, b: spine1, rate: 400Gbps, a_port: Ethernet49, b_port: Ethernet2, a_address: 100.64.0.2, b_address: 100.64.0.3}
