package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/scenario"
)

// summingSpines has a job whose name would be a wildcard in a path, and one that is too small to gain.
const summingSpines = `topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 5, host_rate: 100G, uplink_rate: 800G}
  aggregators: [{preset: switchml, at: ['spine*'], memory: 512KiB}]
jobs:
- {name: '*', hosts: [h1, h2, h3, h4, h6, h7, h8, h9], steps: [{compute: 20ms}, {allreduce: 1GB}]}
- {name: pair, hosts: [h5, h10], steps: [{compute: 100ms}, {allreduce: 500MB}]}
`

func (l *testLab) firstSlowdown() float64 {
	job := l.Truth().Jobs[0]
	return job.IterationS / job.IdealS
}

// root is the switch that holds the one branch, as the daemon has read it, or "".
func (d *testDaemon) root() string {
	var present struct{ Trees []struct{ At string } }
	if json.Unmarshal(get(d.Handler(), "/api/v1/scenario").Body.Bytes(), &present) == nil && len(present.Trees) > 0 {
		return present.Trees[0].At
	}
	return ""
}

func TestATreeSpeedsAJobUpWhichOutlivesItsSwitch(t *testing.T) {
	t.Parallel()
	l, state := startLab(t, summingSpines, 1, 20), t.TempDir()
	plain := l.firstSlowdown()
	onTree := func() bool { return l.firstSlowdown() < 0.8*plain }
	d := startDaemon(t, l.config, state, true)
	eventually(t, "the job is faster", onTree)
	d.settle(t)
	first, summed, run := d.root(), l.firstSlowdown(), commands(t, d, state)

	run(0, "", "pause")
	l.play(t, first, false)
	eventually(t, "the job has fallen back", func() bool { return !onTree() })
	d.runFor(t, 10) // a job that hung would seem ever slower
	fallen := l.firstSlowdown()
	if l.Truth().Jobs[0].Stalled || fallen > 1.05*plain {
		t.Errorf("without %s the job does not carry on with its ring: its slowdown is %.3f", first, fallen)
	}
	run(0, "", "resume")
	eventually(t, "the job has a tree on the other spine", func() bool { return onTree() && d.root() != first && d.root() != "" })
	t.Logf("the iteration over the ring's: %.3f at first, %.3f on %s, %.3f once that has failed, %.3f on %s", plain, summed, first, fallen, l.firstSlowdown(), d.root())

	l.play(t, first, true)
	d.runFor(t, 10)
	if status := d.Status(); status.Rollbacks > 0 || status.Twin.Wrong != "" || !onTree() {
		t.Errorf("%d of %d changes were undone, the twin is %+v and the slowdown %.3f", status.Rollbacks, status.Changes, status.Twin, l.firstSlowdown())
	}
	l.Play(scenario.Event{Job: "*"})
	eventually(t, "the ended job's memory is free", func() bool { return d.root() == "" })
}

func TestAPersonPlansRollsBackDrainsAndReleasesATree(t *testing.T) {
	t.Parallel()
	l, state := startLab(t, summingSpines, 1, 20), t.TempDir()
	onTree, onRing := func() bool { return l.firstSlowdown() < 0.8 }, func() bool { return l.firstSlowdown() > 0.99 }
	d := startDaemon(t, strings.Replace(l.config, "[pinning, aggregation]", "[{name: aggregation, mode: approve}]", 1), state, true)
	run, plan := commands(t, d, state), filepath.Join(t.TempDir(), "plan.json")
	approve := func() {
		eventually(t, "there is a proposal", func() bool { return d.Status().Proposal != nil })
		run(0, "h1+h2+h3", "plan", "-o", plan)
		run(0, "read back", "apply", plan)
		eventually(t, "the job is faster", onTree)
	}
	approve()
	run(0, "branch", "history", "1")
	run(0, "", "rollback")
	eventually(t, "the job has its ring again", onRing)

	run(0, "", "resume")
	approve()
	drained := d.root()
	run(0, "", "drain", drained)
	eventually(t, "the tree has left the drained switch", onRing)
	approve()
	if d.root() == drained {
		t.Errorf("the new tree is on %s, which is drained", drained)
	}
	run(0, "", "release")
	eventually(t, "the tree is gone", onRing)
	eventually(t, "no change is shown as in force", func() bool {
		var listed struct{ Proposals []daemon.PastProposal }
		_ = json.Unmarshal(get(d.Handler(), "/api/v1/proposals").Body.Bytes(), &listed)
		return len(listed.Proposals) > 0 && !slices.ContainsFunc(listed.Proposals, func(p daemon.PastProposal) bool { return p.Change != 0 && p.State != loop.RolledBack })
	})
}
