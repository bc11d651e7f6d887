version: 1
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 100Gbps, oversubscription: 2}
stores:
  - {name: profiles, servers: [h1, h2], partitions: 4, clients: [h5], keys: 10000, skew: 0.9, writes: 1%, even_writes: true, moves: {keys: 20, every: 10s}, cache: {host: h3, items: 100}}
replicas:
  - {name: log, hosts: [h1, h2, h6], clients: [h7], requests_per_s: 20000, loss: 0.001%, reorder: 0.01%, protocols: [multi-paxos, nopaxos]}
