package loop

import (
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

func TestAPolicyHearsOfAWriteThatFailed(t *testing.T) {
	r := newRig(t, rings, true)
	r.refusing["leaf1"] = true
	var last policy.Verdict
	decide := r.decide
	r.decide = func(s policy.Situation) (policy.Decision, error) {
		last = s.Last
		return decide(s)
	}
	if r.run(30); last.Change == 0 || last.Policy != "pinning" || last.Kept || len(last.Measured.Jobs) > 0 {
		t.Errorf("the last verdict is %+v", last)
	}
}

func TestOneStarvedJobOutweighsTheOthersGain(t *testing.T) {
	jobs := []fabric.Job{{Name: "large", Ranks: make([]fabric.Rank, 16)}, {Name: "small", Ranks: make([]fabric.Rank, 2)}}
	counted := func(span fabric.Seconds, large, small float64) []twin.JobMeasurement {
		return []twin.JobMeasurement{{Known: true, Iterations: large, Span: span}, {Known: true, Iterations: small, Span: span}}
	}
	before := counted(10, 20, 20)
	if o, _ := jobOutcome(jobs, before, counted(1.5, 6, 0.3)); o.gain+o.margin < 0 || o.gain-o.margin > 0 {
		t.Errorf("too early to tell, the outcome is %+v", o)
	}
	if o, _ := jobOutcome(jobs, before, counted(10, 40, 2)); o.gain+o.margin > -clearHarm {
		t.Errorf("the outcome is %+v", o)
	}
	if o, _ := jobOutcome(jobs, before, counted(10, 40, 12)); o.gain-o.margin <= 0 {
		t.Errorf("with a job that is only slower, the outcome is %+v", o)
	}
}

func adviceOnTrial(t *testing.T) *rig {
	r := newRig(t, rings, true)
	leaf, _ := r.scenario.Topology.NodeNamed("leaf1")
	r.decide = func(policy.Situation) (policy.Decision, error) {
		turn := fabric.Turn{Knob: fabric.Knob{Node: leaf, Kind: fabric.ECNMinBytes}, Before: 5000, After: 1000}
		return policy.Decision{Policy: "critic", Proposal: policy.Proposal{Change: fabric.Change{Knobs: []fabric.Turn{turn}}, OwnGain: 0.2}, Before: 1, After: 0.8}, nil
	}
	for range 20 {
		if r.loop.trial == nil {
			r.run(1)
		}
	}
	r.expect(Changed)
	return r
}

func TestAdviceThatCannotBeJudgedIsUndone(t *testing.T) {
	r := adviceOnTrial(t)
	r.step(Stopping{})
	if r.expect(Regressed, RolledBack); len(r.turned()) > 0 {
		t.Errorf("after a stop, %v is still turned", r.turned())
	}

	r = adviceOnTrial(t)
	r.play("leaf3--spine2", false)
	r.run(1)
	if r.expect(LinkDown, Regressed, RolledBack); len(r.turned()) > 0 || !r.loop.planning.verdict.CutShort {
		t.Errorf("%v is still turned, and the verdict is %+v", r.turned(), r.loop.planning.verdict)
	}
}
