package agent

import (
	"crypto/tls"
	"net/netip"
	"regexp"
	"slices"

	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// maxEntries bounds each list of a configuration.
const maxEntries = 1024

var (
	interfaceName = regexp.MustCompile(`^[\w-][\w.-]{0,14}$`)
	algorithmName = regexp.MustCompile(`^[a-z][\w-]{0,14}$`)
)

// A Config is a checked configuration. The zero value is read-only, in plain text, on loopback.
type Config struct {
	Allow     Allowance
	TLS       *tls.Config
	Plaintext bool // even beyond loopback
}

// An Allowance is all that an agent may change.
type Allowance struct {
	Routes            []netip.Prefix // those within any of these
	RouteMetric       int            // zero for the default
	DCQCN             []nicSpec
	CongestionControl []yamlfile.At[string]
	Affinity          []processSpec
}

// ReadOnly reports whether nothing is allowed.
func (a Allowance) ReadOnly() bool {
	return len(a.Routes)+len(a.DCQCN)+len(a.CongestionControl)+len(a.Affinity) == 0
}

type nicSpec struct {
	Place      input.Place           `yaml:"-"`
	Interface  yamlfile.At[string]   `yaml:"interface"`
	Parameters []yamlfile.At[string] `yaml:"parameters"`
}

type allowSpec struct {
	Place             input.Place           `yaml:"-"`
	Routes            []yamlfile.At[string] `yaml:"routes"`
	DCQCN             []nicSpec             `yaml:"dcqcn"`
	CongestionControl []yamlfile.At[string] `yaml:"congestion_control"`
	Affinity          []processSpec         `yaml:"affinity"`
}

type document struct {
	Version     yamlfile.At[int]  `yaml:"version"`
	TLS         *config.ServerTLS `yaml:"tls"`
	Plaintext   yamlfile.At[bool] `yaml:"plaintext"`
	RouteMetric yamlfile.At[int]  `yaml:"route_metric"`
	Allow       allowSpec         `yaml:"allow"`
}

// Load reads the configuration at path.
func Load(path string) (c Config, err error) {
	text, err := input.Read(path, input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return c, err
	}
	return parse(path, text)
}

// Problems is [yamlfile.Problems] for an agent's configuration.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[document](path, text, []string{"version"}, func(edits ...yamlfile.Edit) error {
		_, err := parse(path, text, edits...)
		return err
	})
}

// Schema is the JSON Schema of an agent's configuration.
func Schema() []byte { return yamlfile.Schema[document]("An autopilot agent's configuration") }

func parse(path string, text []byte, edits ...yamlfile.Edit) (c Config, err error) {
	var doc document
	if err := yamlfile.Decode(path, text, &doc, edits...); err != nil {
		return c, err
	}
	if err := yamlfile.CheckVersion(doc.Version, input.Place{File: path, Line: 1}, "configuration"); err != nil {
		return c, err
	}
	if c.Allow, err = doc.Allow.build(); err != nil {
		return c, err
	}
	c.Allow.RouteMetric, c.Plaintext = doc.RouteMetric.Value, doc.Plaintext.Value
	switch {
	case doc.RouteMetric.Or(1) == 0:
		err = doc.RouteMetric.Place.Errorf("route_metric is 0, which is left to people's own routes; give 1 or more")
	case doc.TLS != nil && c.Plaintext:
		err = doc.Plaintext.Place.Errorf("the configuration has both `tls` and `plaintext`; keep one")
	case doc.TLS != nil:
		c.TLS, err = doc.TLS.Build()
	}
	return c, err
}

func (spec allowSpec) build() (Allowance, error) {
	a := Allowance{DCQCN: spec.DCQCN, CongestionControl: spec.CongestionControl, Affinity: spec.Affinity}
	if max(len(spec.Routes), len(spec.DCQCN), len(spec.CongestionControl), len(spec.Affinity)) > maxEntries {
		return a, spec.Place.Errorf("a list under `allow` has more than %d entries; give fewer, such as shorter prefixes", maxEntries)
	}
	for _, text := range spec.Routes {
		prefix, err := netip.ParsePrefix(text.Value)
		if err != nil || prefix != prefix.Masked() {
			return a, text.Place.Errorf("%.60q is not a prefix; give one with no bits set past its length, like 10.1.0.0/16", text.Value)
		}
		a.Routes = append(a.Routes, prefix)
	}
	for _, name := range spec.CongestionControl {
		if !algorithmName.MatchString(name.Value) {
			return a, name.Place.Errorf("%.40q cannot name a congestion control; give one such as cubic or bbr", name.Value)
		}
	}
	listed := map[[2]string]bool{}
	for _, nic := range spec.DCQCN {
		if !interfaceName.MatchString(nic.Interface.Value) || len(nic.Parameters) == 0 {
			return a, nic.Place.Errorf("the entry needs an interface's name and some parameters; write it like {interface: eth0, parameters: [rpg_ai_rate]}")
		}
		for _, name := range nic.Parameters {
			key := [2]string{nic.Interface.Value, name.Value}
			if !slices.Contains(parameterNames, name.Value) {
				return a, name.Place.Errorf("there is no DCQCN parameter %.40q; did you mean %q?", name.Value, input.Nearest(name.Value, parameterNames))
			} else if listed[key] {
				return a, name.Place.Errorf("%s is listed twice for %s; remove one", name.Value, nic.Interface.Value)
			}
			listed[key] = true
		}
	}
	return a, checkProcesses(spec.Affinity)
}
