package fabric

import (
	"crypto/tls"
	"fmt"
)

// A Device says how to reach the management plane of a switch.
type Device struct {
	Node    NodeID
	Address string      // host:port of its gNMI server
	TLS     *tls.Config // nil for plain text
	Login   Login
}

// A Login is sent with every request, unless it is the zero value.
type Login struct {
	Username string
	Password Secret
}

// A Secret does not show when it is printed or encoded. Convert it to a string to use it.
type Secret string

const hidden = "[hidden]"

// Format implements [fmt.Formatter].
func (Secret) Format(out fmt.State, _ rune) { _, _ = out.Write([]byte(hidden)) }

// MarshalText implements [encoding.TextMarshaler].
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }
