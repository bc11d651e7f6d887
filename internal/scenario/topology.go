package scenario

import (
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/topofile"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// A TopologySpec is the `topology` key of a scenario or a configuration.
type TopologySpec struct {
	Place     input.Place         `yaml:"-"`
	Hosts     []hostSpec          `yaml:"hosts,omitempty"`
	Switches  []switchSpec        `yaml:"switches,omitempty"`
	Links     []linkSpec          `yaml:"links,omitempty"`
	LeafSpine *leafSpineSpec      `yaml:"leaf_spine,omitempty"`
	File      yamlfile.At[string] `yaml:"file,omitempty"`
}

// Build makes the topology. If the spec is nil, the fault is blamed on the document.
func (spec *TopologySpec) Build(document input.Place) (*fabric.Topology, error) {
	if spec == nil {
		spec = &TopologySpec{Place: document}
	}
	var builders []func() (*fabric.Topology, error)
	if len(spec.Hosts)+len(spec.Switches)+len(spec.Links) > 0 {
		builders = append(builders, spec.explicit)
	}
	if spec.LeafSpine != nil {
		builders = append(builders, spec.LeafSpine.build)
	}
	if spec.File.Given() {
		builders = append(builders, func() (*fabric.Topology, error) {
			return topofile.Read(spec.File.Place.Resolve(spec.File.Value), spec.File.Place)
		})
	}
	if len(builders) != 1 {
		return nil, spec.Place.Errorf("`topology` has %d descriptions; give exactly one: hosts, switches and links; leaf_spine; or file", len(builders))
	}
	return builders[0]()
}

// unknownName reports a name that is not among the known ones.
func unknownName(name yamlfile.At[string], kind string, known []string) error {
	if len(known) == 0 {
		return name.Place.Errorf("there is no %s %.60q; the topology has none, so add it there", kind, name.Value)
	}
	return name.Place.Errorf("there is no %s %.60q in the topology; did you mean %q?", kind, name.Value, input.Nearest(name.Value, known))
}

// Switch resolves the name of a switch.
func Switch(topology *fabric.Topology, name yamlfile.At[string]) (fabric.NodeID, error) {
	return findNode(topology, name, "switch", (*fabric.Node).IsSwitch)
}

func findNode(topology *fabric.Topology, name yamlfile.At[string], kind string, fits func(*fabric.Node) bool) (fabric.NodeID, error) {
	if id, ok := topology.NodeNamed(name.Value); ok && fits(&topology.Nodes[id]) {
		return id, nil
	}
	var known []string
	for i := range topology.Nodes {
		if fits(&topology.Nodes[i]) {
			known = append(known, topology.Nodes[i].Name)
		}
	}
	return 0, unknownName(name, kind, known)
}

// findHost also takes 7 for h7, since formats such as HPCC's know hosts only by number.
func findHost(topology *fabric.Topology, name yamlfile.At[string]) (fabric.HostID, error) {
	if id, ok := topology.HostNamed(name.Value); ok {
		return id, nil
	}
	if id, ok := topology.HostNamed("h" + name.Value); ok && name.Value != "" && strings.Trim(name.Value, "0123456789") == "" {
		return id, nil
	}
	known := make([]string, len(topology.Hosts))
	for i := range known {
		known[i] = topology.Hosts[i].Name
	}
	return 0, unknownName(name, "host", known)
}
