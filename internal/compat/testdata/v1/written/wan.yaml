version: 1
topology: {file: links.csv}
demands_file: demands.csv
demands_first_row: 1
demands_interval: 2s
tunnels: [{at: x, to: z, paths: [{via: [y, z], weight: 3}, {via: [z]}]}]
