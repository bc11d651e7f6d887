package fabric

import "crypto/tls"

// A Device says how to reach the management plane of a switch.
type Device struct {
	Node    NodeID
	Address string      // host:port of its gNMI server
	TLS     *tls.Config // nil for plain text
}
