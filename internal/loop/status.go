package loop

import (
	"cmp"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

// Watching is the activity of a loop that has nothing to wait for.
const Watching = "watching"

// A Status is the loop's state as people want to see it. It shares nothing that the loop will modify.
type Status struct {
	Activity string
	Holds    journal.Holds
	Basis    Basis
	Leading  bool
	Drains   []journal.Drain
	Draining [][]fabric.NodeID // by drain: the switches that it has yet to reach
	Fenced   []bool            // by node
	Owed     []fabric.NodeID   // the switches that an undo has yet to reach
	Ticks    int
	Snapshot *fabric.Snapshot // nil before the first
	Known    []bool           // by node: whether its settings have been read
	Settings fabric.Settings
	Demands  fabric.Demands   // the recent history
	Measured twin.Measurement // since the fabric was last disturbed
	Decision policy.Decision  // the latest that was not carried out
	Twin     twin.Standing
}

// Status describes the loop.
func (l *Loop) Status() Status {
	s := Status{
		Activity: cmp.Or(l.planning.waitingOn, Watching), Holds: l.holds, Basis: l.basis(), Owed: l.owing(), Ticks: l.ticks, Snapshot: l.view.latest,
		Settings: l.devices.present, Demands: l.view.history, Decision: l.planning.decision, Twin: l.twin,
		Leading: l.leading, Drains: l.drains,
	}
	switch {
	case !l.leading:
		s.Activity = "standing by"
	case l.ticks == 0:
		s.Activity = "starting"
	case l.Writing():
		s.Activity = "writing"
	case l.trial != nil:
		s.Activity = "judging a change"
	case l.holds.Paused:
		s.Activity = "paused"
	case l.twin.Wrong != "" && l.planning.waitingOn == "":
		s.Activity = "not steering while the twin is wrong"
	}
	for _, dev := range l.devices.byNode {
		s.Known, s.Fenced = append(s.Known, dev.known), append(s.Fenced, dev.fenced)
	}
	for _, drain := range l.drains {
		s.Draining = append(s.Draining, fabric.Diff(l.devices.present, l.devices.present.With(drain.Change)).Devices())
		for _, node := range drain.Change.Devices() {
			if last := &s.Draining[len(s.Draining)-1]; !l.devices.byNode[node].everRead {
				*last = append(*last, node)
			}
		}
	}
	if l.view.intervals() > 0 {
		s.Measured = l.view.measure()
	}
	return s
}

// Writing reports whether a write or a new change of circuits is under way, which a shutdown should wait for.
func (l *Loop) Writing() bool { return len(l.writes) > 0 || l.rewiring.advancing() }
