package diagnosis

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/testenv"
)

var (
	incidentCount = flag.Int("incidents", 10, "how many incidents to inject; half as many healthy runs follow")
	firstSeed     = flag.Uint64("first-seed", 1, "that of the first incident")
	causes        = []Kind{HashCollision, CompetingJob, PoorPlacement, Oversubscription, DegradedLink, FlappingLink, PauseStorm, BadECN, SlowHost, NotTheNetwork}
)

// ask plays an incident behind flawed telemetry, with a calibration that is a little off.
func (i incident) ask(t testing.TB, seed uint64) (Report, *world.World, Past) {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	s := testenv.Scenario(t, i.text())
	w := world.New(s, i.hashSeed)
	v := watch(s, w, flaws{stampNoise: 0.01, lostBatches: 0.05, missing: 0.05, mute: d.IntN(5) == 0}, seed)
	if i.efficiency > 0 {
		v.known.Calibration = fabric.Calibration{{Efficiency: min(i.efficiency*d.between(0.98, 1.02), 1)}}
	}
	if startup, congested := w.Startup(); congested { // as the daemon reads them from the switches
		for _, node := range v.switches {
			w.Configure(node, fabric.Settings{Knobs: map[fabric.Knob]uint64{
				{Node: node, Kind: fabric.ECNMinBytes}: startup[0], {Node: node, Kind: fabric.ECNMaxBytes}: startup[1], {Node: node, Kind: fabric.ECNPercent}: startup[2],
			}}, nil)
		}
	}
	past := v.run(onsetSeconds + 45)
	return must(Explain(t.Context(), past, "a", Options{}))(t), w, past
}

type score struct {
	runs, first, named int
	errors             []float64 // of the seconds, where the cause is first
}

func (s *score) add(i incident, r Report) (right bool) {
	s.runs++
	if len(r.Causes) == 0 {
		return false
	}
	top := r.Causes[0]
	if right = top.Kind == i.kind; right {
		s.first, s.errors = s.first+1, append(s.errors, math.Abs(top.CostS-i.cost)/i.cost)
	} else if slices.ContainsFunc(top.Rivals, func(r Rival) bool { return r.Kind == i.kind }) {
		s.named++
	}
	return right
}

func (s *score) String() string {
	text := fmt.Sprintf("first in %d of %d, named as a rival in %d more", s.first, s.runs, s.named)
	if len(s.errors) > 0 {
		text += fmt.Sprintf("; seconds off by %.1f%% in the median", 100*median(s.errors))
		text += fmt.Sprintf(" and %.1f%% at the 90th percentile", 100*s.errors[len(s.errors)*9/10])
	}
	return text
}

func TestTheTrueCauseComesFirst(t *testing.T) {
	t.Parallel()
	var all score
	byKind := map[Kind]*score{}
	for n := range *incidentCount {
		kind, seed := causes[n%len(causes)], *firstSeed+uint64(n)
		if byKind[kind] == nil {
			byKind[kind] = &score{}
		}
		i := drawIncident(t, kind, seed)
		r, _, _ := i.ask(t, seed)
		if all.add(i, r); !byKind[kind].add(i, r) {
			t.Logf("seed %d is %s, for %.3g s:\n%s%+v", seed, kind, i.cost, i.text(), r)
		}
	}
	for _, kind := range causes {
		t.Logf("%s: %v", kind, byKind[kind])
	}
	if t.Logf("all: %v", &all); all.first*10 < all.runs*9 || median(all.errors) > 0.1 {
		t.Error("want the true cause first in 90%, and its seconds within 10% in the median")
	}
}

func TestAHealthyNetworkIsNotBlamed(t *testing.T) {
	t.Parallel()
	runs, blamed, slow := *incidentCount/2, 0, 0
	for n := range uint64(runs) {
		i := drawIncident(t, healthy, *firstSeed+n)
		r, _, _ := i.ask(t, *firstSeed+n)
		if r.Verdict == Slow {
			slow++
		}
		if slices.ContainsFunc(r.Causes, func(c Cause) bool { return c.Kind != SlowHost && c.Kind != NotTheNetwork }) {
			blamed++
			t.Logf("seed %d:\n%s%+v", *firstSeed+n, i.text(), r)
		}
	}
	if t.Logf("of %d healthy runs, %d are called slow and %d blame the network", runs, slow, blamed); blamed*20 > runs {
		t.Error("want at most 5% blamed")
	}
}

func TestAStragglerIsNamedAsWhatItMayBe(t *testing.T) {
	t.Parallel()
	var s score
	for n := range uint64(*incidentCount / len(causes)) {
		i := drawIncident(t, straggler, *firstSeed+n)
		r, _, _ := i.ask(t, *firstSeed+n)
		i.kind = SlowHost
		s.add(i, r)
	}
	if t.Logf("a host that computes slowly: %v", &s); (s.first+s.named)*10 < s.runs*8 {
		t.Error("want it named in 80%")
	}
}

// pathScore counts the flows that have a choice, those whose likeliest path is the lab's, and the same among those called certain.
type pathScore struct{ flows, right, certain, certainRight, covered int }

func (s *pathScore) add(t testing.TB, w *world.World, past Past) {
	q := must(newInquiry(t.Context(), past, past.latest.Jobs.Value[0].Name, 0))(t)
	q.observe()
	count := func(n *int, is bool) {
		if is {
			*n++
		}
	}
	for _, f := range q.flows {
		if truth := truePath(w, q, f); len(q.table.Paths(f.pair, 2)) > 1 {
			right := slices.Equal(truth, f.paths[f.likely[0]])
			s.flows++
			count(&s.right, right)
			count(&s.certain, len(f.likely) == 1)
			count(&s.certainRight, len(f.likely) == 1 && right)
			count(&s.covered, slices.ContainsFunc(f.likely, func(path int32) bool { return slices.Equal(truth, f.paths[path]) }))
		}
	}
}

func (s pathScore) String() string {
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
	return fmt.Sprintf("of %d flows, the likeliest path is right for %.1f%% and one of those listed for %.1f%%; %.1f%% are called certain, and of those %.1f%% are right",
		s.flows, percent(s.right, s.flows), percent(s.covered, s.flows), percent(s.certain, s.flows), percent(s.certainRight, s.certain))
}

func TestInferredPathsAreTheLabs(t *testing.T) {
	t.Parallel()
	var rings, all pathScore
	for n := range uint64(*incidentCount / 2) {
		d := dice{rand.New(rand.NewPCG(*firstSeed+n, 3))}
		p := d.drawPlot(t, HashCollision)
		p.other = ""
		_, w, past := incident{plot: p}.ask(t, *firstSeed+n)
		all.add(t, w, past)
		for i, j := range p.jobs {
			p.jobs[i] = d.drawSteps(&p, j.hosts, "ring")
		}
		p.balancing = ""
		_, w, past = incident{plot: p}.ask(t, *firstSeed+n)
		rings.add(t, w, past)
	}
	t.Logf("rings under plain ECMP: %v", rings)
	if t.Logf("any job and balancing: %v", all); rings.right*10 < rings.flows*8 || all.certainRight*100 < all.certain*95 {
		t.Error("want 80% of the rings' paths right, and 95% of those called certain")
	}
}
