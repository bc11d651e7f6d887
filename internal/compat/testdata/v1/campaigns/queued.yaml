version: 1
budget: 1
parameters: {x: {min: 0, max: 1}}
objective: {command: [echo, "4.25"]}
workers: {nats: "nats://127.0.0.1:29422", group: v1, lease: 5s}
