package scenario

import (
	"cmp"
	"strconv"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
)

type leafSpineSpec struct {
	Place        input.Place     `yaml:"-"`
	Leaves       int             `yaml:"leaves"`
	Spines       int             `yaml:"spines"`
	HostsPerLeaf int             `yaml:"hosts_per_leaf"`
	HostRate     fabric.BitRate  `yaml:"host_rate"`
	UplinkRate   fabric.BitRate  `yaml:"uplink_rate"`
	Delay        *fabric.Seconds `yaml:"delay"`
	hostShape    `yaml:",inline"`
}

func (spec *leafSpineSpec) build() (*fabric.Topology, error) {
	if spec.Leaves == 0 || spec.HostsPerLeaf == 0 || spec.HostRate == 0 || spec.Spines == 0 && spec.Leaves > 1 {
		return nil, spec.Place.Errorf("leaf_spine needs leaves, spines, hosts_per_leaf and host_rate above zero; " +
			"write it like {leaves: 4, spines: 4, hosts_per_leaf: 4, host_rate: 100Gbps}")
	}
	g := generator{delay: delayOf(spec.Delay)}
	leaves, spines := g.switches("leaf", spec.Leaves), g.switches("spine", spec.Spines)
	for _, leaf := range leaves {
		for i := 0; i < spec.HostsPerLeaf && g.err == nil; i++ {
			for _, nic := range g.host(spec.hostShape, 1) {
				g.cable(nic, leaf, spec.HostRate)
			}
		}
	}
	for _, leaf := range leaves {
		for i := 0; i < len(spines) && g.err == nil; i++ {
			g.cable(leaf, spines[i], cmp.Or(spec.UplinkRate, spec.HostRate))
		}
	}
	return &g.topology, spec.Place.Wrap(g.err)
}

// A generator builds a regular topology. After its first error it does nothing more.
type generator struct {
	topology fabric.Topology
	delay    fabric.Seconds
	err      error
}

// switches adds switches that are numbered from 1.
func (g *generator) switches(role string, count int) []fabric.NodeID {
	var ids []fabric.NodeID
	for len(ids) < count && g.err == nil {
		var id fabric.NodeID
		id, g.err = g.topology.AddSwitch(role + strconv.Itoa(len(ids)+1))
		ids = append(ids, id)
	}
	return ids
}

// host adds the next of h1, h2 and so on, and returns its NICs.
func (g *generator) host(shape hostShape, nics int) []fabric.NodeID {
	if g.err != nil {
		return nil
	}
	var host *fabric.Host
	if host, g.err = shape.add(&g.topology, "h"+strconv.Itoa(len(g.topology.Hosts)+1), nics); g.err != nil {
		return nil
	}
	return host.NICs
}

func (g *generator) cable(a, b fabric.NodeID, rate fabric.BitRate) {
	if g.err == nil {
		_, g.err = g.topology.Connect(fabric.Link{From: a, To: b, Rate: rate, Delay: g.delay}, fabric.Link{})
	}
}
