package e2e

import (
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/survey"
	"github.com/autopilot/autopilot/internal/testenv"
)

func TestDoctorJudgesAggregationAndCircuits(t *testing.T) {
	t.Parallel()
	l := startLab(t, `topology:
  leaf_spine: {leaves: 3, spines: 2, hosts_per_leaf: 1, host_rate: 100G}
  aggregators: [{preset: switchml, at: ['spine*']}]
  circuit_switches: [{name: ocs, ports: [leaf1, leaf2], rate: 100G}, {name: gone, ports: [leaf1, leaf2], rate: 100G}]
jobs: [{name: a, hosts: [h1, h2], steps: [{compute: 20ms}, {allreduce: 1GB}]}]
`, 1, 1)
	text := strings.NewReplacer("{name: spine2, address", "{name: spine2, profile: openconfig, address", "{name: leaf2, address", "{name: leaf2, profile: juniper, address").Replace(l.config)
	for _, device := range l.Devices() {
		if l.scenario.Topology.Nodes[device.Node].Name == "gone" {
			text = strings.Replace(text, device.Address, deadAddress(t), 1)
		}
	}
	output := runCommandLine(t, 1, "gone cannot be watched", "doctor", testenv.File(t, "d.yaml", text), "--json")
	const works, unnamed = "", "not judged"
	want := map[string][2]string{
		"leaf1": {unnamed, works}, "leaf2": {unnamed, "cannot be drained"}, "leaf3": {unnamed, unnamed},
		"spine1": {works, unnamed}, "spine2": {"writes no `trees`", unnamed}, "ocs": {unnamed, works}, "gone": {unnamed, "cannot be watched"},
	}
	for _, f := range decoded[map[string][]survey.Finding](t, output)["devices"] {
		for i, policy := range []string{"aggregation", "circuits"} {
			got, judged := f.Policies[policy]
			if !judged {
				got = unnamed
			}
			if !strings.Contains(got, want[f.Name][i]) || want[f.Name][i] == works && got != works {
				t.Errorf("%s on %s: got %q, want %q", policy, f.Name, got, want[f.Name][i])
			}
		}
		delete(want, f.Name)
	}
	if len(want) > 0 {
		t.Errorf("nothing is said of %v", want)
	}
}
