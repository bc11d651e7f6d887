package soak

import (
	"fmt"
	"testing"

	"github.com/autopilot/autopilot/fabric"
)

// A referee watches for policies that undo each other while the jobs and the links stay the same. One policy may
// take over some settings of another, as trees do pins. It is a quarrel if it reverts most of the other's change,
// or if the other then puts a value of its own back.
type referee struct {
	written  map[string][]write // by setting
	handed   int                // settings that one policy has written after another
	quarrels []string
}

type write struct {
	change        *change
	before, after string
}

type change struct {
	policy          string
	edits, reverted int
}

func (r *referee) fabricChanged() { r.written = nil }

func (r *referee) hear(policy string, made fabric.Change) {
	if r.written == nil {
		r.written = map[string][]write{}
	}
	c := &change{policy: policy, edits: made.Len()}
	for _, edit := range made.Routes {
		r.note(fmt.Sprint("route ", edit.Key), write{c, fmt.Sprint(edit.Before), fmt.Sprint(edit.After)})
	}
	for _, turn := range made.Knobs {
		r.note(fmt.Sprint("knob ", turn.Knob), write{c, fmt.Sprint(turn.Before), fmt.Sprint(turn.After)})
	}
	for _, graft := range made.Trees {
		r.note(fmt.Sprint("branch ", graft.Key), write{c, fmt.Sprint(graft.Before), fmt.Sprint(graft.After)})
	}
}

func (r *referee) note(setting string, now write) {
	earlier := r.written[setting]
	if r.written[setting] = append(earlier, now); len(earlier) == 0 || earlier[len(earlier)-1].change.policy == now.change.policy {
		return
	}
	last := earlier[len(earlier)-1]
	if r.handed++; now.after == last.before {
		if last.change.reverted++; last.change.reverted == last.change.edits/2+1 {
			r.quarrels = append(r.quarrels, fmt.Sprintf("%s reverts most of %d edits of %s", now.change.policy, last.change.edits, last.change.policy))
		}
	}
	for _, old := range earlier {
		if old.change.policy == now.change.policy && old.after == now.after {
			r.quarrels = append(r.quarrels, fmt.Sprintf("%s puts %s back to %s after %s", now.change.policy, setting, now.after, last.change.policy))
		}
	}
}

func TestTheRefereeTellsAQuarrelFromAHandover(t *testing.T) {
	turns := func(before, after uint64, nodes ...fabric.NodeID) (c fabric.Change) {
		for _, node := range nodes {
			c.Knobs = append(c.Knobs, fabric.Turn{Knob: fabric.Knob{Node: node, Kind: fabric.TrafficClass}, Before: before, After: after})
		}
		return c
	}
	var r referee
	expect := func(what string, handed, quarrels int) {
		t.Helper()
		if r.handed != handed || len(r.quarrels) != quarrels {
			t.Errorf("%s counts as %d handovers and the quarrels %v", what, r.handed, r.quarrels)
		}
	}
	r.hear("pinning", turns(0, 1, 1, 2, 3))
	r.hear("aggregation", turns(1, 2, 1))
	expect("another value", 1, 0)
	r.hear("pinning", turns(2, 1, 1))
	expect("the first value again", 2, 2)

	r = referee{}
	r.hear("pinning", turns(0, 1, 1, 2, 3))
	r.hear("aggregation", turns(1, 0, 1))
	expect("reverting a third", 1, 0)
	r.hear("aggregation", turns(1, 0, 2))
	expect("reverting two thirds", 2, 1)

	r = referee{}
	r.hear("pinning", turns(0, 1, 1))
	r.fabricChanged()
	r.hear("aggregation", turns(1, 0, 1))
	expect("reverting under other jobs", 0, 0)
}
