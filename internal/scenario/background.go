package scenario

import (
	"cmp"
	"math/rand/v2"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/workload"
)

// A backgroundSpec is flows between random hosts at random times. The seed is the scenario's own,
// so that every question put to it meets the same traffic.
type backgroundSpec struct {
	Place    input.Place    `yaml:"-"`
	Load     float64        `yaml:"load"` // as a part of each host's rate
	Size     fabric.Bytes   `yaml:"size"` // the mean of an exponential distribution
	Duration fabric.Seconds `yaml:"duration"`
	Hosts    []name         `yaml:"hosts"`
	Seed     int            `yaml:"seed"`
}

// draw adds the flows of a Poisson process, in order of time.
func (b *flowBuilder) draw(spec *backgroundSpec) error {
	if spec.Load == 0 || spec.Load > 1 || spec.Size == 0 || spec.Duration == 0 || spec.Duration > maxStartSeconds {
		return spec.Place.Errorf("background needs a load of up to 100%%, a size and a duration; write it like {load: 20%%, size: 10MB, duration: 2s}")
	}
	nics, err := b.backgroundNICs(spec)
	if err != nil {
		return err
	}
	perSecond := 0.0
	for _, nic := range nics {
		perSecond += spec.Load * workload.NICRate(b.topology, nic).BytesPerSecond() / float64(spec.Size)
	}
	if expected := perSecond * float64(spec.Duration); expected+float64(len(b.flows)) > maxFlows {
		return spec.Place.Errorf("background would have about %.0f flows, past the limit of %d; give a larger size or a shorter duration", expected, maxFlows)
	}
	random := rand.New(rand.NewPCG(uint64(spec.Seed), 0))
	for at := random.ExpFloat64() / perSecond; at < float64(spec.Duration); at += random.ExpFloat64() / perSecond {
		src := random.IntN(len(nics))
		flow := fabric.Flow{
			Src: nics[src], Dst: nics[(src+1+random.IntN(len(nics)-1))%len(nics)],
			Size: max(fabric.Bytes(float64(spec.Size)*random.ExpFloat64()), 1), Start: fabric.Seconds(at),
		}
		if !b.table.Reachable(flow.Src, flow.Dst) {
			return spec.Place.Errorf("%q is unreachable from %q; list `hosts` that are joined", b.topology.Nodes[flow.Dst].Name, b.topology.Nodes[flow.Src].Name)
		}
		b.flows = append(b.flows, flow)
	}
	return nil
}

func (b *flowBuilder) backgroundNICs(spec *backgroundSpec) (nics []fabric.NodeID, err error) {
	chosen := make([]bool, len(b.topology.Hosts))
	for _, given := range spec.Hosts {
		host, hostErr := findHost(b.topology, given)
		if err = cmp.Or(err, hostErr); err == nil {
			chosen[host] = true
		}
	}
	for host := range chosen {
		if chosen[host] || len(spec.Hosts) == 0 {
			nics = append(nics, b.topology.Hosts[host].NICs...)
		}
	}
	if err == nil && len(nics) < 2 {
		err = spec.Place.Errorf("background has fewer than two NICs to run between; give it more hosts")
	}
	return nics, err
}
