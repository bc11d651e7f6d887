package packet

import (
	"slices"
	"testing"

	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/carriertest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	carriertest.Contract(t, New)
}

func TestAgreesWithReference(t *testing.T) {
	t.Parallel()
	comparisons := carriertest.Compare(t, New)
	carriertest.CheckErrors(t, comparisons, 0.02, 0.06)
	for _, c := range comparisons {
		if (c.Ours.Pauses > 0) != (c.Pauses > 0) {
			t.Errorf("%s has %v pauses; the reference has %v", c.Name, c.Ours.Pauses, c.Pauses)
		}
	}
}

func TestPhysicsHoldsExactly(t *testing.T) {
	t.Parallel()
	marked, paused := 0, 0
	for seed := range uint64(200) {
		run := carriertest.RandomRun(t, seed)
		result := run.Play(New, seed)
		if carriertest.CheckPhysics(t, run, result, 0); t.Failed() {
			t.Fatalf("that was seed %d", seed)
		}
		if slices.ContainsFunc(result.Carrier.Ports(), func(p engine.Port) bool { return p.Marked > 0 }) {
			marked++
		}
		if result.Pauses > 0 {
			paused++
		}
	}
	if min(marked, paused) < 20 {
		t.Errorf("%d runs had marks and %d had pauses; want 20 or more of each, to put them to the test", marked, paused)
	}
}

func TestSeedsDiffer(t *testing.T) {
	run := star(t, "1us", incast, "")
	if one, two := run.Play(New, 1).FCTUS, run.Play(New, 2).FCTUS; slices.Equal(one, two) {
		t.Errorf("two seeds both gave %v", one)
	}
}

func TestPreloadingChangesNothing(t *testing.T) {
	t.Parallel()
	setup, messages := leafSpine(t, 256)
	with, without := New(setup).(*carrier), New(setup).(*carrier)
	without.large = false
	playAll(with, messages)
	playAll(without, messages)
	if with.preloaded == 0 || with.underWay() {
		t.Fatal("the fabric was not preloaded, or its messages did not finish")
	}
	if with.now != without.now || !slices.Equal(with.Ports(), without.Ports()) {
		t.Errorf("the runs differ; they ended at %v and %v", with.now.seconds(), without.now.seconds())
	}
}
