package scenario

import (
	"cmp"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
)

// directSpec is what the generators of fabrics without tiers share. Host hN hangs off router sN, which stands for its forwarding.
type directSpec struct {
	Place     input.Place     `yaml:"-"`
	Rate      fabric.BitRate  `yaml:"rate"`
	HostRate  fabric.BitRate  `yaml:"host_rate"`
	Cables    int             `yaml:"cables"`
	Delay     *fabric.Seconds `yaml:"delay"`
	hostShape `yaml:",inline"`
}

type torusSpec struct {
	Dimensions []int `yaml:"dimensions"`
	directSpec `yaml:",inline"`
}

type ringSpec struct {
	Size       int `yaml:"size"`
	directSpec `yaml:",inline"`
}

const maxDimensions = 16

func (spec *ringSpec) build(g *generator) error {
	if spec.Size < 2 || spec.Rate == 0 {
		return spec.Place.Errorf("ring needs a size of 2 or more and a rate; write it like {size: 8, rate: 100Gbps}")
	}
	return (&torusSpec{[]int{spec.Size}, spec.directSpec}).build(g)
}

func (spec *torusSpec) build(g *generator) error {
	if len(spec.Dimensions) == 0 || len(spec.Dimensions) > maxDimensions || slices.Min(spec.Dimensions) < 2 || spec.Rate == 0 {
		return spec.Place.Errorf("torus needs 1 to %d dimensions of 2 or more and a rate; write it like {dimensions: [4, 4], rate: 100Gbps}", maxDimensions)
	}
	nodes, ports, cables := 1, 0, max(spec.Cables, 1)
	for _, size := range spec.Dimensions {
		nodes, ports = min(nodes*size, 1<<30), ports+min(size-1, 2)*cables
	}
	g.delay = delayOf(spec.Delay)
	routers := g.switches("s", nodes, "")
	g.repeat(nodes, func(i int) { // by default a host can fill all its router's ports
		g.hosts(1, spec.hostShape, 1, cmp.Or(spec.HostRate, spec.Rate*fabric.BitRate(ports)), routers[i])
	})
	stride := 1
	for _, size := range spec.Dimensions {
		g.repeat(nodes, func(i int) {
			if at := i / stride % size; size > 2 || at == 0 { // the two ways round a dimension of 2 are one cable
				g.mesh(routers[i:][:1], routers[i+((at+1)%size-at)*stride:][:1], spec.Rate, cables)
			}
		})
		stride *= size
	}
	return spec.Place.Wrap(g.err)
}
