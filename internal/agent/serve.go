package agent

import (
	"context"
	"net"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/web"
)

// maxStreams bounds the requests and subscriptions of one connection.
const maxStreams = 64

// Listen opens the address that a --listen flag gave, unless that would expose plain text unasked.
func (c Config) Listen(address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil { // net.Listen would take an empty address for every interface
		return nil, input.Flag("--listen").Errorf("%.80q is not an address; give a host and a port, like 127.0.0.1:9339", address)
	}
	if c.TLS == nil && !c.Plaintext && !web.IsLoopback(host) {
		return nil, input.Flag("--listen").Errorf("other machines can reach %.80q; give the configuration `tls`, or `plaintext: true` to go without", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, input.Flag("--listen").Errorf("%v; give a free address, such as 127.0.0.1:0 for any port", err)
	}
	return listener, nil
}

// Serve answers until the context ends, and then finishes any Set that is under way.
func (c Config) Serve(ctx context.Context, listener net.Listener, a *Agent) error {
	options := []grpc.ServerOption{grpc.WaitForHandlers(true), grpc.MaxConcurrentStreams(maxStreams)}
	if c.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(c.TLS)))
	}
	server := grpc.NewServer(options...)
	gnmi.RegisterGNMIServer(server, &gnmitarget.Server{Device: a, Models: Models})
	defer server.Stop()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}
