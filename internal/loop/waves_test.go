package loop

import (
	"testing"

	"github.com/autopilot/autopilot/fabric"
)

func TestAChangeThatTheCanaryRefusesGoesNoFurther(t *testing.T) {
	r := newRig(t, rings, true)
	r.refusing["leaf1"] = true
	for range 5 {
		r.run(1)
		r.expectEntries(0)
	}
	if r.expect(Problem); r.writes > 1 {
		t.Errorf("%d switches were written to", r.writes)
	}
}

func TestALinkThatFailsBehindTheCanaryStopsTheRollout(t *testing.T) {
	r := newRig(t, rings, true)
	r.hung["leaf1"] = true
	r.run(6)
	r.expectEntries(0)
	r.play("leaf3--spine2", false)
	r.run(1)

	canary, _ := r.scenario.Topology.NodeNamed("leaf1")
	r.hung["leaf1"] = false
	r.step(Applied{r.write(r.loop.writeOf(Changed).change.On(among([]fabric.NodeID{canary})), canary)})
	r.expectEntries(0)
	for _, entry := range r.journal {
		if entry.Step == string(Changed) {
			t.Errorf("the change went on: %s", entry.Reason)
		}
	}
}
