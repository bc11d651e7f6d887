// Package bus connects to NATS, and runs a server of its own where there is none.
package bus

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/autopilot/autopilot/fabric"
)

// A Server is an embedded NATS server.
type Server struct {
	// URL includes the token without which other users of the machine cannot connect.
	URL    string
	server *server.Server
}

// Serve starts a server on a free loopback port.
func Serve() (*Server, error) {
	token := rand.Text()
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: token, NoSigs: true, NoLog: true})
	if err != nil {
		return nil, fmt.Errorf("embedded NATS server: %w", err)
	}
	s.Start()
	if !s.ReadyForConnections(10 * time.Second) {
		s.Shutdown()
		return nil, errors.New("the embedded NATS server did not start; check that loopback is up, or set nats.url")
	}
	return &Server{URL: "nats://" + token + "@" + s.Addr().String(), server: s}, nil
}

// Close stops the server.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// Connect fails if the server cannot be reached now, and afterwards reconnects for ever. With security, it insists on TLS.
func Connect(url string, security *tls.Config, login fabric.Login, log *slog.Logger) (*nats.Conn, error) {
	return nats.Connect(url,
		func(options *nats.Options) error {
			options.Secure, options.TLSConfig = security != nil, security
			return nil
		},
		nats.UserInfo(login.Username, string(login.Password)),
		nats.IgnoreAuthErrorAbort(), // a server that is being reconfigured may refuse us for a while
		nats.Name("autopilot"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250*time.Millisecond),
		nats.ReconnectBufSize(-1), // telemetry that waited out an outage would arrive looking fresh
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS; holding all settings and retrying", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("reconnected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", "error", err) }))
}

// Token writes any name as one token of a subject. Bytes other than letters,
// digits, - and _ become %XX, so different names never share a token.
func Token(name string) string {
	var token strings.Builder
	for _, b := range []byte(name) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' {
			token.WriteByte(b)
		} else {
			fmt.Fprintf(&token, "%%%02X", b)
		}
	}
	return token.String()
}
