version: 1
cpus_per_host: 64
hosts: [{name: x, cpus: 128}]
requests:
  - {name: shop, at: 1min, lasts: 2h, nodes: [{name: web, cpus: 16}, {name: db, cpus: 100}], links: [{a: web, b: db, rate: 1Gbps}]}
  - {name: huge, at: 1h, nodes: [{name: engine, cpus: 160}]}
