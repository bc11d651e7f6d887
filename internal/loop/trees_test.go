package loop

import (
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/trees"
)

const summing = `topology:
  leaf_spine: {leaves: 1, spines: 1, hosts_per_leaf: 5, host_rate: 100G}
  aggregators: [switchml]
jobs: [{name: a, hosts: [h1, h2, h3, h4, h5], steps: [{compute: 20ms}, {allreduce: 1GB}]}]
`

func summingRig(t *testing.T) *rig {
	r := newRig(t, summing, true)
	for i := range r.loop.config.Abilities {
		r.loop.config.Abilities[i].Trees = true
	}
	r.decide = policy.NewArbiter(0.01, 1, trees.New(trees.Options{Seed: 1})).Decide
	return r
}

func TestATreeIsWithdrawnWhenItsJobLeavesAWorkerBehind(t *testing.T) {
	r := summingRig(t)
	r.run(20)
	r.expect(Changed, Kept)
	r.scenario.Jobs = testenv.Scenario(t, strings.Replace(summing, ", h5", "", 1)).Jobs
	r.run(1)
	if r.expect(Withdrawn); len(r.world.Settings().Trees) > 0 {
		t.Errorf("the switches still hold %v", r.world.Settings().Trees)
	}
}

func TestAPlanCannotPassAsAnotherPolicys(t *testing.T) {
	r := summingRig(t)
	r.loop.config.Modes = map[string]Mode{pinning.Name: Approve, trees.Name: Shadow}
	r.run(10)
	status := r.loop.Status()
	r.step(Approval{Policy: pinning.Name, Change: status.Decision.Change, Basis: status.Basis})
	if err := r.answered.Err; err == nil || !strings.Contains(err.Error(), "only aggregation makes") || fabric.Diff(fabric.Settings{}, r.world.Settings()).Len() > 0 {
		t.Errorf("the answer is %v, and the switches hold %v", err, r.world.Settings())
	}
}
