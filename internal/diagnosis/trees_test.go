package diagnosis

import (
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/testenv"
)

const besideATree = `topology:
  leaf_spine: {leaves: 4, spines: 1, hosts_per_leaf: 3, host_rate: 100G}
  aggregators: [{preset: switchml, at: [spine1], memory: 512KiB}]
jobs:
- {name: summed, hosts: [h1, h2, h4, h5], steps: [{compute: 20ms}, {allreduce: 1GB}]}
- {name: beside, hosts: [h3, h6], steps: [{compute: 20ms}, {allreduce: 1GB}]}
- {name: apart, hosts: [h7, h10], steps: [{compute: 100ms}, {allreduce: 1GB}]}
trees: [{at: spine1, job: summed, children: [h1, h2, h4, h5], memory: 512KiB}]
events: [{at: 2s, degrade: leaf3--spine1, to: 50%}]
`

func TestJobsOnOrBesideATreeAreTimedAndGivenNoCause(t *testing.T) {
	v := watchText(t, besideATree)
	for key := range v.scenario.Settings.Trees {
		v.world.Configure(key.Node, fabric.Settings{Trees: v.scenario.Settings.Trees}, nil)
	}
	past := v.run(20)
	for i, says := range []string{"it sums on an aggregation tree", "trees of summed"} {
		truth := v.world.Jobs()[i]
		r := must(Explain(t.Context(), past, truth.Name, Options{Paths: true}))(t)
		if r.Verdict != Slow || len(r.Causes) > 0 || !strings.Contains(strings.Join(r.Notes, ""), says) {
			t.Fatalf("%+v", r)
		}
		testenv.Near(t, truth.Name, *r.IterationS, float64(truth.Iteration), 0.05)
	}
	if r := must(Explain(t.Context(), past, "apart", Options{}))(t); len(r.Causes) == 0 || r.Causes[0].Kind != DegradedLink {
		t.Errorf("a job that meets no tree: %+v", r)
	}
}
