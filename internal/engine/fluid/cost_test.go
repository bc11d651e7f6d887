package fluid

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/carriertest"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/testenv"
)

func TestSteadyStatesTakeFewSteps(t *testing.T) {
	for _, c := range []struct {
		name, flows, roce string
	}{
		{"line rate", "{src: a, dst: c, size: 10GB}", ""},
		{"idle gap", "{src: a, dst: c, size: 1GB}, {src: b, dst: c, size: 1GB, start: 300ms}", ""},
		{"standing queue", "{src: a, dst: c, size: 10GB}, {src: b, dst: c, size: 200kB}", ""},
		{"windows", "{src: a, dst: c, size: 10GB}, {src: b, dst: c, size: 10GB}", "window: {size: 100kB}"},
		{"increase timers", "{src: a, dst: c, size: 2GB}, {src: b, dst: c, size: 2MB}", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := carriertest.Prepare(testenv.Scenario(t, fmt.Sprintf(`
topology: {hosts: [a, b, c], switches: [s], links: [{a: a, b: s, rate: 100G}, {a: b, b: s, rate: 100G}, {a: s, b: c, rate: 100G}]}
flows: [%s]
roce: {%s}
`, c.flows, c.roce)))
			result := run.Play(New, 1)
			carriertest.CheckPhysics(t, run, result, 1e-6)
			taken, all := result.Carrier.(*carrier).steps, result.MakespanUS/1e6/float64(Step(run.Setup))
			if float64(taken) > all/20 {
				t.Errorf("it took %d steps; want under a twentieth of %.0f", taken, all)
			}
		})
	}
}

// BenchmarkLargeFabric runs long messages between random hosts of a congested leaf-spine
// fabric for a millisecond. Construction is included.
func BenchmarkLargeFabric(b *testing.B) {
	for _, size := range []struct{ leaves, messages int }{{4, 100}, {128, 100}, {128, 10000}} {
		const hostsPerLeaf = 32
		hosts := size.leaves * hostsPerLeaf
		b.Run(fmt.Sprintf("hosts=%d/messages=%d", hosts, size.messages), func(b *testing.B) {
			topology := testenv.Scenario(b, fmt.Sprintf("topology: {leaf_spine: {leaves: %d, spines: 16, hosts_per_leaf: %d, host_rate: 100G, uplink_rate: 100G}}\n", size.leaves, hostsPerLeaf)).Topology
			setup := engine.Setup{Topology: topology, Capacity: topology.Capacities(), RoCE: fabric.DefaultRoCE()}
			table, random := routing.New(topology, setup.Capacity, fabric.Settings{}), rand.New(rand.NewPCG(1, 2))
			messages, hops, steps := make([]engine.Message, size.messages), 0, int64(0)
			for i := range messages {
				src := random.IntN(hosts)
				dst := (src + 1 + random.IntN(hosts-1)) % hosts
				links, _ := table.Hashed(nil, topology.Hosts[src].NICs[0], topology.Hosts[dst].NICs[0], uint64(i))
				messages[i], hops = engine.Message{Bytes: 1e9, Paths: []fabric.Path{{Links: links, Weight: 1}}}, hops+len(links)
			}
			for b.Loop() {
				c := New(setup).(*carrier)
				for id, message := range messages {
					c.Send(int32(id), message)
				}
				c.Advance(1e-3)
				steps += c.steps
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(steps)/float64(hops), "ns/hop-step")
			b.ReportMetric(float64(steps)/float64(b.N), "steps/op")
		})
	}
}
