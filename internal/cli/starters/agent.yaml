# An agent's configuration, for `autopilot agent FILE` on a Linux host. Without `allow`, the agent changes nothing.
version: 1
# To listen beyond loopback; clients then need a certificate that this authority signed:
# tls: {ca_file: ca.pem, cert_file: host.pem, key_file: host.key}
# allow:
#   routes: [10.0.0.0/16]       # to these prefixes, and to any within them
#   dcqcn:                      # needs an mlx5 NIC
#     - {interface: eth0, parameters: [rpg_ai_rate, rpg_hai_rate]}
route_metric: 10                # of the routes that it adds; the lower metric wins
