package tmdml_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine/fluid"
	"github.com/autopilot/autopilot/internal/engine/packet"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/tuning"
	"github.com/autopilot/autopilot/twin"
)

const (
	star      = "leaf_spine: {leaves: 1, hosts_per_leaf: 9, host_rate: 100G}"
	leafSpine = "leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 100G}"
	fatTree   = "fat_tree: {k: 4, host_rate: 100G}"
)

// An exchange is a fabric and a way to synchronise on it.
type exchange struct{ name, topology, ranks, step string }

// Rings and cliques mark nothing on a star. The rings are ordered so that every leg leaves its rack.
var exchanges = []exchange{
	{"star-server", star, "hosts: [h1, h2, h3, h4, h5, h6, h7, h8]", "parameter_server: {size: %v, server: h9}"},
	{"leafspine-ring", leafSpine, "hosts: [h1, h5, h2, h6, h3, h7, h4, h8]", "allreduce: {size: %v, pattern: ring}"},
	{"leafspine-clique", leafSpine, "workers: 8", "allreduce: {size: %v, pattern: clique}"},
	{"fattree-ring", fatTree, "hosts: [h1, h5, h9, h13, h2, h6, h10, h14, h3, h7, h11, h15, h4, h8, h12, h16]", "allreduce: {size: %v, pattern: ring}"},
	{"fattree-clique", fatTree, "workers: 16", "allreduce: {size: %v, pattern: clique}"},
}

func (e exchange) of(t testing.TB, size fabric.Bytes) *scenario.Scenario {
	return testenv.Scenario(t, fmt.Sprintf("topology: {%s}\njobs: [{name: j, %s, steps: [{"+e.step+"}]}]", e.topology, e.ranks, size))
}

// A larger model has fewer seeds, so that each costs about the same.
var models = []struct {
	name  string
	size  fabric.Bytes
	seeds int
}{{"resnet50", 98e6, 8}, {"alexnet", 192e6, 4}, {"vgg16", 528e6, 2}}

// BenchmarkAgainstDCQCN times one synchronisation in the packet engine. Each scheme meets the same paths, and is
// compared with plain DCQCN under the same settings. The published gain is at least 32% on a fat-tree.
func BenchmarkAgainstDCQCN(b *testing.B) {
	for _, e := range exchanges {
		b.Run(e.name+"/default", func(b *testing.B) { compare(b, e, fabric.DefaultRoCE()) })
		b.Run(e.name+"/tuned", func(b *testing.B) { compare(b, e, tuned(b, e)) })
	}
}

// tuned is plain DCQCN with the settings that give an exchange of the smallest model its least time, on other paths.
func tuned(b *testing.B, e exchange) fabric.RoCE {
	s := e.of(b, models[0].size)
	options := tuning.Options{Goal: tuning.LeastTime, Screenings: 80, Evaluations: 16, Seed: 1}
	tuning, err := tuning.Tune(b.Context(), twin.Case{Topology: s.Topology, Jobs: s.Jobs}, options)
	if err != nil {
		b.Fatal(err)
	}
	b.Logf("%+v %+v", tuning.After.RoCE.ECN, *tuning.After.RoCE.DCQCN)
	return *tuning.After.RoCE
}

func compare(b *testing.B, e exchange, roce fabric.RoCE) {
	for _, model := range models {
		s, plain := e.of(b, model.size), outcome{seconds: math.NaN()}
		for _, scheme := range []string{"dcqcn", "nic", "switch"} {
			b.Run(model.name+"/"+scheme, func(b *testing.B) {
				if roce.TMDML = nil; scheme != "dcqcn" {
					roce.TMDML = variant(b, scheme)
				}
				var got outcome
				for b.Loop() {
					got = iterate(s, roce, packet.New, model.seeds)
				}
				if scheme == "dcqcn" {
					plain = got
				}
				b.ReportMetric(1e3*got.seconds, "sync-ms")
				b.ReportMetric(1e3*got.boundSeconds, "bound-ms")
				b.ReportMetric(got.marks, "marks")
				b.ReportMetric(got.pauses, "pauses")
				b.ReportMetric(100*(1-got.seconds/plain.seconds), "%gain")
				b.ReportMetric(100*(1-got.boundSeconds/plain.seconds), "%room")
				b.ReportMetric(100*(iterate(s, roce, fluid.New, model.seeds).seconds/got.seconds-1), "%fluid-error")
			})
		}
	}
}
