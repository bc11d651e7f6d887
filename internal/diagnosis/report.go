package diagnosis

import (
	"fmt"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
)

// A Kind is one of the reasons for which a job is slow.
type Kind string

// The kinds.
const (
	HashCollision    Kind = "hash_collision"
	CompetingJob     Kind = "competing_job"
	PoorPlacement    Kind = "poor_placement"
	Oversubscription Kind = "oversubscription"
	DegradedLink     Kind = "degraded_link"
	FlappingLink     Kind = "flapping_link"
	PauseStorm       Kind = "pause_storm"
	BadECN           Kind = "bad_ecn"
	SlowHost         Kind = "slow_host"
	NotTheNetwork    Kind = "not_the_network"
)

// A Verdict says how a job fares.
type Verdict string

// The verdicts.
const (
	NotSlow    Verdict = "not_slow"
	Slow       Verdict = "slow"
	Stalled    Verdict = "stalled"    // it has not made an iteration, though it had the time for several
	Unmeasured Verdict = "unmeasured" // no counter shows its pace, so the causes are only those that the twin expects
)

// A Report is the answer to why a job is slow. Times are those of one iteration.
type Report struct {
	Job     string  `json:"job"`
	Verdict Verdict `json:"verdict"`
	// IterationS is nil for a job that is stalled or unmeasured. It is off by less than MarginS.
	IterationS *float64 `json:"iteration_s"`
	MarginS    float64  `json:"margin_s"`
	IdealS     float64  `json:"ideal_s"`
	WindowS    float64  `json:"window_s"`
	Causes     []Cause  `json:"causes"` // the costliest first
	Notes      []string `json:"notes"`
	Paths      []Flow   `json:"paths,omitempty"`
}

// A Cause is one reason, with what it costs each iteration. For a stalled job that is a lower bound.
type Cause struct {
	Kind     Kind     `json:"cause"`
	CostS    float64  `json:"cost_s"`
	Where    []string `json:"where"` // cables, links, hosts or jobs
	Evidence []string `json:"evidence"`
	Remedy   string   `json:"remedy"`
	// Rivals are what the counters cannot tell from this cause.
	Rivals []Rival `json:"could_also_be"`
}

// A Rival is another cause that would look the same, with the measurement that would tell.
type Rival struct {
	Kind    Kind   `json:"cause"`
	Measure string `json:"measure"`
}

// A Flow is a hashed flow of the job and the path that it takes.
type Flow struct {
	Src     string   `json:"src"`
	Dst     string   `json:"dst"`
	RateBps float64  `json:"rate_bps"`
	Links   []string `json:"links"`
	// Ambiguous means that the counters fit the Others too, and perhaps more.
	Ambiguous bool       `json:"ambiguous"`
	Others    [][]string `json:"others"`
}

// maxNamed is how many things a sentence lists, and maxEvidence how many links a cause describes.
const (
	maxNamed    = 4
	maxEvidence = 3
)

func list(items []string) string { return english.List(items, maxNamed) }

func seconds(s float64) string { return fmt.Sprintf("%.3g s", s) }

func (t *traffic) linkNames(links []fabric.LinkID) []string {
	names := make([]string, len(links))
	for i, link := range links {
		names[i] = t.Topology.LinkName(link)
	}
	return names
}

func (t *traffic) gpuName(gpu fabric.Rank) string {
	host := &t.Topology.Hosts[gpu.Host]
	if host.GPUs == 1 {
		return host.Name
	}
	return fmt.Sprintf("%s/gpu%d", host.Name, gpu.GPU)
}

func (t *traffic) describeFlows(j *job) []Flow {
	var flows []Flow
	for _, c := range j.connections {
		for _, f := range c.flows {
			flow := Flow{t.gpuName(c.leg.Src), t.gpuName(c.leg.Dst), 8 * f.rate, t.linkNames(c.paths[f.likely[0]]), len(f.likely) > 1, [][]string{}}
			for _, other := range f.likely[1:] {
				flow.Others = append(flow.Others, t.linkNames(c.paths[other]))
			}
			flows = append(flows, flow)
		}
	}
	return flows
}
