package config

import (
	"crypto/tls"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// ServerTLS is the `tls` key of a server that admits only the clients whose certificates its authority signed.
type ServerTLS struct {
	Place input.Place         `yaml:"-"`
	CA    yamlfile.At[string] `yaml:"ca_file"`
	Cert  yamlfile.At[string] `yaml:"cert_file"`
	Key   yamlfile.At[string] `yaml:"key_file"`
}

// Build reads the files.
func (s *ServerTLS) Build() (*tls.Config, error) {
	if !s.CA.Given() || !s.Cert.Given() || !s.Key.Given() {
		return nil, s.Place.Errorf("mutual TLS needs `ca_file`, `cert_file` and `key_file`; give all three")
	}
	config, err := (&tlsSpec{Place: s.Place, CA: s.CA, Cert: s.Cert, Key: s.Key}).build()
	if err != nil {
		return nil, err
	}
	config.ClientCAs, config.RootCAs, config.ClientAuth = config.RootCAs, nil, tls.RequireAndVerifyClientCert
	return config, nil
}
