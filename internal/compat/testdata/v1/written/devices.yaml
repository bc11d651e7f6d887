version: 1
gnmic: {subject: "telemetry.>"}
nats: {url: "nats://127.0.0.1:4222"}
devices: [{name: leaf1, address: "127.0.0.1:9339"}, {name: spine1, address: "127.0.0.1:9340", profile: arista}]
