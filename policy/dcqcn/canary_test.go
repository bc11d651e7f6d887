package dcqcn

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

func isTrial(p policy.Proposal) bool { return strings.HasPrefix(p.Reason, "experiment") }

func isReturn(p policy.Proposal) bool { return strings.Contains(p.Reason, "goes back") }

func keepAll(_ policy.Proposal, v *policy.Verdict) bool {
	v.Kept = true
	return true
}

// setApart keeps all changes up to the first experiment, which it returns.
func (b *bench) setApart(p policy.Policy) fabric.Change {
	b.verdict = func(p policy.Proposal, v *policy.Verdict) bool { return keepAll(p, v) && !isTrial(p) }
	all, _ := b.run(p)
	if b.verdict = keepAll; b.isUniform() {
		b.Fatalf("no experiment came of %+v", all)
	}
	return all[len(all)-1].Change
}

func (b *bench) renameAJob() {
	b.Case.Jobs = slices.Clone(b.Case.Jobs)
	b.Case.Jobs[0].Name += "2"
}

func TestWritesThatFailAreGivenUpUntilTheJobsChange(t *testing.T) {
	for _, model := range []*models.File{nil, models.Shipped(models.CriticKind)} {
		b, p := newBench(t), New(Options{Model: model})
		b.verdict = func(_ policy.Proposal, v *policy.Verdict) bool {
			*v = policy.Verdict{Change: v.Change, Policy: Name}
			return true
		}
		for range 2 {
			if all, _ := b.run(p); len(all) != maxFailed+1 || !strings.Contains(all[maxFailed].Holding, "writes failed") {
				t.Errorf("it proposes %+v", all)
			}
			b.renameAJob()
		}
	}
}

func TestAReleaseInMidSearchStartsTheCourseAgain(t *testing.T) {
	b, p := newBench(t), New(Options{Model: models.Shipped(models.CriticKind), Experiments: 2})
	first := b.Situation
	b.setApart(p)
	b.Case, b.Measured = first.Case, first.Measured
	if all, _ := b.run(p); !strings.Contains(all[0].Reason, "the critic advises") || !b.isUniform() {
		t.Errorf("it begins with %q, and ends on %v", all[0].Reason, b.Case.Settings.Knobs)
	}
}

func TestTheCanaryGoesBackWithoutAPersonsKnobAndWhenItCanBeReached(t *testing.T) {
	b, p := newBench(t), New(Options{Experiments: 1})
	want := maps.Clone(b.Case.Settings.Knobs)
	turns := b.setApart(p).Knobs
	leaf := turns[slices.IndexFunc(turns, func(turn fabric.Turn) bool { return !turn.Kind.OfNIC() })].Node
	persons := fabric.Turn{Knob: turns[slices.IndexFunc(turns, func(turn fabric.Turn) bool { return turn.Kind.OfNIC() })].Knob, After: 77}
	b.Case.Settings, want[persons.Knob] = b.Case.Settings.With(fabric.Change{Knobs: []fabric.Turn{persons}}), persons.After
	for _, b.Writable[leaf] = range []bool{false, true} {
		b.run(p)
	}
	if left := fabric.Diff(fabric.Settings{Knobs: want}, b.Case.Settings); left.Len() > 0 {
		t.Errorf("it leaves %v", left.Knobs)
	}
}

func TestACanaryThatStaysApartIsNamedAndGoesBackUnderOtherJobs(t *testing.T) {
	b, p := newBench(t), New(Options{Experiments: 1})
	b.setApart(p)
	b.verdict = func(_ policy.Proposal, v *policy.Verdict) bool {
		v.Kept = false
		return true
	}
	if all, _ := b.run(p); !strings.Contains(all[len(all)-1].Holding, "stay apart") {
		t.Errorf("it proposes %+v", all)
	}
	b.renameAJob()
	b.verdict = func(p policy.Proposal, v *policy.Verdict) bool { return !keepAll(p, v) }
	if all, _ := b.run(p); !isReturn(all[0]) || !b.isUniform() {
		t.Errorf("it goes on with %+v", all)
	}
}

func TestTheBestExperimentClearsAnyHurdle(t *testing.T) {
	b, p := newBench(t), New(Options{Experiments: 1})
	b.setApart(p)
	b.Last.Measured.Jobs = slices.Clone(b.Last.Measured.Jobs)
	for i := range b.Last.Measured.Jobs {
		b.Last.Measured.Jobs[i].Iterations *= 1.5
	}
	if d, err := policy.NewArbiter(0.9, 1, p).Decide(b.Situation); err != nil || !d.Accepted() || !strings.Contains(d.Reason, "the best experiment") {
		t.Errorf("%q has a hurdle of %v; %v", d.Reason, d.Hurdle, err)
	}
}

func TestTrafficThatComesAndGoesDoesNotRetuneForEver(t *testing.T) {
	b, p := newBench(t), New(Options{Experiments: 1})
	b.verdict = keepAll
	for round := range 8 {
		b.LatencyWeight = []float64{queueAversion, 1}[round%2]
		if all, _ := b.run(p); slices.ContainsFunc(all, isTrial) != (round <= maxReweighed+1) {
			t.Errorf("in round %d it proposes %+v", round, all)
		}
	}
}

func TestHarmIsChargedForAnUnjudgedExperimentAndNotForMissingQueuePeaks(t *testing.T) {
	for want, spoil := range map[string]func(*bench){
		"with 0.2 s of": func(b *bench) { b.Last.Measured = twin.Measurement{} },
		"with 0.0 s of": func(b *bench) { b.Last.Measured = twin.Measurement{Jobs: newBench(t).Measured.Jobs} },
	} {
		b, p := newBench(t), New(Options{})
		b.setApart(p)
		spoil(b)
		if next, err := p.Propose(b.Situation); err != nil || !strings.Contains(next.Reason, want) {
			t.Errorf("got %q, %v; want %q", next.Reason, err, want)
		}
	}
}

func TestExperimentsThatAreAlwaysCutShortGrowRare(t *testing.T) {
	b, p, trials := newBench(t), New(Options{}), 0
	b.verdict = func(p policy.Proposal, v *policy.Verdict) bool {
		if *v = (policy.Verdict{Change: v.Change, Policy: Name, Kept: true, CutShort: true}); isTrial(p) {
			trials++
		}
		return trials < 10
	}
	if b.run(p); trials != 2 || !b.isUniform() {
		t.Fatalf("%d experiments came at once, want 2 and the canary back", trials)
	}
	b.Time = b.Time.Add(41 * time.Second)
	if b.run(p); trials != 3 {
		t.Errorf("after the wait there have been %d, want 3", trials)
	}
}

func TestAdviceToManyDevicesWaitsForCalm(t *testing.T) {
	var c calm
	start := time.Unix(1e9, 0)
	for _, step := range []struct {
		epoch           uint64
		seconds, number int
		want            bool
	}{{1, 0, 128, true}, {1, 24, 1128, false}, {1, 25, 1128, true}, {2, 26, 1128, false}} {
		d := devices{Situation: policy.Situation{Epoch: step.epoch, Time: start.Add(time.Duration(step.seconds) * time.Second)}, all: make([]fabric.NodeID, step.number)}
		if c.follow(d.Situation); c.suffices(d) != step.want {
			t.Errorf("at %+v it is the reverse", step)
		}
	}
}
