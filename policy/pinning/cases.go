package pinning

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

// generatedClasses is how many traffic classes the generated fabrics have, if they have any.
const generatedClasses = 4

// generate draws a small fabric of two or three tiers that is oversubscribed or has lost links, and fills it with jobs.
func generate(random *rand.Rand) (policy.Situation, error) {
	leaves, perLeaf := 4+random.IntN(7), 4+random.IntN(5)
	uplinks := (perLeaf+1)/2 + random.IntN(perLeaf/2+1)
	topology := fmt.Sprintf("leaf_spine: {leaves: %d, spines: %d, hosts_per_leaf: %d, host_rate: 100G}", leaves, uplinks, perLeaf)
	if random.IntN(4) == 0 {
		leaves, uplinks, perLeaf = 18, 3, 3+random.IntN(3)
		topology = fmt.Sprintf("fat_tree: {k: 6, hosts_per_edge: %d, host_rate: 100G}", perLeaf)
	}
	s, err := situationOf("topology: {" + topology + "}\n" + generateJobs(random, leaves*perLeaf))
	if err != nil {
		return s, err
	}
	if uplinks == perLeaf || random.IntN(2) == 0 {
		for _, link := range randomTrunks(s.Case.Topology, random, 1+random.IntN(leaves/2+1)) {
			s.Case.Capacity[link], s.Case.Capacity[link.Reverse()] = 0, 0
		}
	}
	if random.IntN(2) == 0 {
		s = withClasses(s)
	}
	return s, nil
}

// generateJobs scatters jobs of 4 to 16 GPUs over all the hosts. They differ tenfold in their times, and some of the small ones are all-to-all.
func generateJobs(random *rand.Rand, hosts int) string {
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	var text strings.Builder
	text.WriteString("jobs:\n")
	for free := random.Perm(hosts); len(free) > 1; {
		names := make([]string, min(int(between(4, 17)), len(free)))
		for i := range names {
			names[i], free = fmt.Sprint("h", 1+free[0]), free[1:]
		}
		step := "allreduce"
		if len(names) <= 6 && random.IntN(5) == 0 {
			step = "all_to_all"
		}
		fmt.Fprintf(&text, "- {name: job%d, hosts: [%s], steps: [{compute: %.1fms}, {%s: %.0fMB}]}\n",
			len(free), strings.Join(names, ", "), between(40, 400), step, between(200, 2000))
	}
	return text.String()
}

// situationOf is a scenario in which every switch can be written to.
func situationOf(text string) (policy.Situation, error) {
	parsed, err := scenario.Parse("generated.yaml", []byte("version: 1\n"+text))
	if err != nil {
		return policy.Situation{}, err
	}
	return offline.Situation(twin.Case{Topology: parsed.Topology, Capacity: parsed.Capacity, Jobs: parsed.Jobs}), nil
}

// withClasses gives the switches traffic classes, with every NIC in the lowest.
func withClasses(s policy.Situation) policy.Situation {
	can := fabric.Abilities{Routes: fabric.Table{Ways: 1, MaxWeight: 1}, Knobs: map[fabric.KnobKind]fabric.Bounds{fabric.TrafficClass: {Max: generatedClasses - 1}}}
	s.Abilities, s.Case.Settings.Knobs = nil, map[fabric.Knob]uint64{}
	for _, node := range s.Case.Topology.Nodes {
		s.Abilities = append(s.Abilities, can)
		for _, out := range node.Out {
			if !node.IsSwitch() {
				s.Case.Settings.Knobs[routing.ClassKnob(s.Case.Topology, out)] = 0
			}
		}
	}
	return s
}

// randomTrunks draws so many cables between switches.
func randomTrunks(topology *fabric.Topology, random *rand.Rand, count int) (trunks []fabric.LinkID) {
	for _, cable := range random.Perm(len(topology.Links) / 2) {
		if link := &topology.Links[2*cable]; len(trunks) < count && topology.Nodes[link.From].IsSwitch() && topology.Nodes[link.To].IsSwitch() {
			trunks = append(trunks, fabric.LinkID(2*cable))
		}
	}
	return trunks
}
