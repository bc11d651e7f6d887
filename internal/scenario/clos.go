package scenario

import (
	"cmp"
	"errors"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// closSpec is what the generators of tiered fabrics share.
type closSpec struct {
	Place            input.Place     `yaml:"-"`
	HostRate         fabric.BitRate  `yaml:"host_rate"`
	UplinkRate       fabric.BitRate  `yaml:"uplink_rate"`
	Oversubscription number          `yaml:"oversubscription"`
	Cables           int             `yaml:"cables"`
	Delay            *fabric.Seconds `yaml:"delay"`
	hostShape        `yaml:",inline"`
}

// uplink gives the rate of each of a leaf's cables upwards, given how many ports it has down and how many switches above it.
func (spec *closSpec) uplink(g *generator, ports, uppers int) (rate fabric.BitRate, cables int) {
	g.delay, cables = delayOf(spec.Delay), max(spec.Cables, 1)
	if !spec.Oversubscription.Given() {
		return cmp.Or(spec.UplinkRate, spec.HostRate), cables
	}
	if spec.UplinkRate > 0 || spec.Oversubscription.Value < 0.01 {
		g.err = errors.New("oversubscription sets the uplinks' rate; give either it, as a ratio such as 3, or uplink_rate")
	}
	return spec.HostRate * fabric.BitRate(float64(ports)/float64(uppers*cables)/spec.Oversubscription.Value), cables
}

type leafSpineSpec struct {
	Leaves       int              `yaml:"leaves"`
	Spines       int              `yaml:"spines"`
	HostsPerLeaf int              `yaml:"hosts_per_leaf"`
	NICs         yamlfile.At[int] `yaml:"nics"`
	closSpec     `yaml:",inline"`
}

// build makes one leaf-spine for each plane, and gives every NIC a port in each.
func (spec *leafSpineSpec) build(g *generator, planes []string) error {
	if spec.Leaves == 0 || spec.HostsPerLeaf == 0 || spec.HostRate == 0 || spec.Spines == 0 && spec.Leaves > 1 {
		return spec.Place.Errorf("the generator needs leaves, spines, hosts_per_leaf and host_rate above zero; " +
			"write it like {leaves: 4, spines: 4, hosts_per_leaf: 4, host_rate: 100Gbps}")
	}
	rate, cables := spec.uplink(g, spec.HostsPerLeaf*spec.NICs.Or(1), spec.Spines)
	var leaves, spines [][]fabric.NodeID
	for _, plane := range planes {
		leaves, spines = append(leaves, g.switches("leaf", spec.Leaves, plane)), append(spines, g.switches("spine", spec.Spines, plane))
	}
	g.repeat(spec.Leaves, func(leaf int) {
		var rack []fabric.NodeID
		for plane := range planes {
			rack = append(rack, leaves[plane][leaf])
		}
		g.hosts(spec.HostsPerLeaf, spec.hostShape, spec.NICs.Or(1), spec.HostRate, rack...)
	})
	for plane := range planes {
		g.mesh(leaves[plane], spines[plane], rate, cables)
	}
	return spec.Place.Wrap(g.err)
}

// A railSpec is a fabric in which NIC i of every host in a group is cabled to that group's leaf i.
type railSpec struct {
	Hosts        int `yaml:"hosts"`
	HostsPerLeaf int `yaml:"hosts_per_leaf"`
	Spines       int `yaml:"spines"`
	closSpec     `yaml:",inline"`
}

// A rail-optimised host is by default eight GPUs with fourth-generation NVLink.
const (
	usualGPUs    = 8
	usualGPURate = 3.6e12
)

func (spec *railSpec) build(g *generator) error {
	if spec.Hosts == 0 || spec.HostRate == 0 || spec.GPUs.Or(1) == 0 {
		return spec.Place.Errorf("rail_optimized needs hosts and host_rate above zero; write it like {hosts: 64, gpus: 8, hosts_per_leaf: 32, host_rate: 400Gbps}")
	}
	rails, perLeaf := spec.GPUs.Or(usualGPUs), cmp.Or(spec.HostsPerLeaf, min(spec.Hosts, 32))
	shape := hostShape{yamlfile.At[int]{Value: rails, Place: spec.Place}, cmp.Or(spec.GPURate, usualGPURate)}
	spineCount := cmp.Or(spec.Spines, perLeaf)
	rate, cables := spec.uplink(g, perLeaf, spineCount)
	leaves, spines := g.switches("leaf", (spec.Hosts+perLeaf-1)/perLeaf*rails, ""), g.switches("spine", spineCount, "")
	g.repeat(spec.Hosts, func(host int) {
		for rail, nic := range g.host(shape, rails) {
			g.cable(nic, leaves[host/perLeaf*rails+rail], spec.HostRate)
		}
	})
	g.mesh(leaves, spines, rate, cables)
	return spec.Place.Wrap(g.err)
}

// A fatTreeSpec is the three-tier fabric of Al-Fares et al., SIGCOMM 2008, from switches with K ports.
type fatTreeSpec struct {
	K            int `yaml:"k"`
	HostsPerEdge int `yaml:"hosts_per_edge"`
	closSpec     `yaml:",inline"`
}

func (spec *fatTreeSpec) build(g *generator) error {
	if spec.K == 0 || spec.K%2 == 1 || spec.K > 128 || spec.HostRate == 0 {
		return spec.Place.Errorf("fat_tree needs an even k from 2 to 128 and a host_rate; write it like {k: 8, host_rate: 100Gbps}")
	}
	half := spec.K / 2
	perEdge := cmp.Or(spec.HostsPerEdge, half)
	rate, cables := spec.uplink(g, perEdge, half)
	edges, aggs, cores := g.switches("edge", spec.K*half, ""), g.switches("agg", spec.K*half, ""), g.switches("core", half*half, "")
	g.repeat(len(edges), func(edge int) { g.hosts(perEdge, spec.hostShape, 1, spec.HostRate, edges[edge]) })
	g.repeat(spec.K, func(pod int) { g.mesh(edges[pod*half:][:half], aggs[pod*half:][:half], rate, cables) })
	g.repeat(len(aggs), func(agg int) { g.mesh(aggs[agg:][:1], cores[agg%half*half:][:half], rate, cables) })
	return spec.Place.Wrap(g.err)
}
