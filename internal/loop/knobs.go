package loop

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/policy"
)

// Manual stands where a policy's name would, for a change that a person has made up.
const Manual = "manual"

// Set turns knobs, as a change that is checked, journalled and judged like a policy's.
type Set struct{ Values map[fabric.Knob]uint64 }

func (Set) event() {}

func turns(change fabric.Change, knob fabric.Knob) bool {
	return slices.ContainsFunc(change.Knobs, func(turn fabric.Turn) bool { return turn.Knob == knob })
}

// turnedInOrder makes each turn that starts from where the earlier ones have left its knob. A switch's thresholds
// stay as they are if they would end up crossed, as they can once somebody else has turned one of them.
func turnedInOrder(start fabric.Settings, all []fabric.Turn) fabric.Settings {
	settings := start
	settings.Knobs = maps.Clone(start.Knobs)
	for _, turn := range all {
		if (fabric.Change{Knobs: []fabric.Turn{turn}}).Pending(settings).Len() > 0 {
			settings.Knobs[turn.Knob] = turn.After
		}
	}
	for _, turn := range fabric.Diff(start.Bare(), settings.Bare()).Knobs {
		least, most := fabric.Knob{Node: turn.Node, Kind: fabric.ECNMinBytes}, fabric.Knob{Node: turn.Node, Kind: fabric.ECNMaxBytes}
		if top, known := settings.Knobs[most]; known && settings.Knobs[least] > top {
			settings = settings.With(fabric.Diff(fabric.Settings{Knobs: settings.Knobs}, fabric.Settings{Knobs: map[fabric.Knob]uint64{least: start.Knobs[least], most: start.Knobs[most]}}))
		}
	}
	return settings
}

// noteTurns remembers the original values of a change's knobs. A value that somebody else has set becomes the original.
func (l *Loop) noteTurns(change fabric.Change) {
	replaced := map[fabric.Knob]bool{}
	fresh := l.carryOn(change.Knobs)
	for _, turn := range fresh {
		replaced[turn.Knob] = true
	}
	l.turned.Knobs = append(slices.DeleteFunc(l.turned.Knobs, func(known fabric.Turn) bool { return replaced[known.Knob] }), fresh...)
}

// carryOn extends the records of knobs by those turns that start from our last value, and gives the others. That is all
// that an undo needs, since it brings no new original. The records are copied, as journal entries share them.
func (l *Loop) carryOn(all []fabric.Turn) (others []fabric.Turn) {
	byKnob := map[fabric.Knob]fabric.Turn{}
	for _, turn := range all {
		byKnob[turn.Knob] = turn
	}
	l.turned.Knobs = slices.Clone(l.turned.Knobs)
	for i, known := range l.turned.Knobs {
		if turn, is := byKnob[known.Knob]; is && known.After == turn.Before {
			l.turned.Knobs[i].After = turn.After
			delete(byKnob, known.Knob)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(turn fabric.Turn) bool { return byKnob[turn.Knob] != turn })
}

// moved is the knobs that we have left away from their original values. One that is back stays on record, since its return may be undone.
func (l *Loop) moved() fabric.Change {
	return fabric.Change{Knobs: slices.DeleteFunc(slices.Clone(l.turned.Knobs), func(turn fabric.Turn) bool { return turn.Before == turn.After })}
}

// turnable says why a person cannot have a knob turned now, or nil.
func (l *Loop) turnable(knob fabric.Knob) error {
	if err := l.open([]fabric.NodeID{knob.Node}); err != nil {
		return err
	}
	_, offered := l.config.Abilities[knob.Node].Knobs[knob.Kind]
	_, found := l.devices.present.Knobs[knob]
	switch name := named.Knob(l.config.Topology, knob); {
	case !offered:
		return fmt.Errorf("the %s cannot be written; that takes gNMI, a `profile` with the knob, and `names` for all blanks in its path", name)
	case !found && knob.Kind.OfNIC():
		return fmt.Errorf("the %s is not there, so the NIC runs no DCQCN; turn that on, or correct its `interface` under `names`", name)
	case !found:
		return fmt.Errorf("the %s is not on the switch; configure it there, or correct the switch's `names`", name)
	case l.drainOf(knob) >= 0:
		return fmt.Errorf("the %s is part of the drain of %s; undrain that first", name, l.drains[l.drainOf(knob)].Element)
	}
	return nil
}

func (s Set) carryOut(l *Loop) (uint64, error) {
	if err := l.mayUndo(); err != nil {
		return 0, err
	}
	if l.trial != nil || l.steering {
		return 0, ErrBusy
	}
	wanted := fabric.Settings{Knobs: map[fabric.Knob]uint64{}}
	for knob, value := range s.Values {
		if err := l.turnable(knob); err != nil {
			return 0, err
		}
		if knob.Kind == fabric.Metric && value >= fabric.DrainMetric {
			return 0, fmt.Errorf("a metric of %d or more is a drain; use `autopilot drain`", fabric.DrainMetric)
		}
		wanted.Knobs[knob] = l.config.Abilities[knob.Node].Knobs[knob.Kind].Round(value)
	}
	w := &write{kind: Changed, policy: Manual, change: fabric.Diff(fabric.Settings{Knobs: l.devices.present.Knobs}, wanted), baseline: l.measured()}
	var described []string
	for _, turn := range w.change.Knobs {
		described = append(described, fmt.Sprintf("%s from %d to %d", named.Knob(l.config.Topology, turn.Knob), turn.Before, turn.After))
	}
	if w.reason, w.unjudged = "a person turned "+strings.Join(described, ", "), l.lack(w.baseline); described == nil {
		return 0, errors.New("the device has those values already; there is nothing to do")
	}
	inTheWay := l.inTheWayOf(w.change)
	if err := cmp.Or(l.outOfReach(w.change), l.strictChecker(l.devices.present.With(inTheWay), w.baseline).Check(w.change)); err != nil {
		return 0, fmt.Errorf("it is unsafe: %w; nothing was changed", err)
	}
	if inTheWay.Len() > 0 {
		l.clear(inTheWay)
		return 0, ErrBusy
	}
	err := l.begin(w)
	return w.id, err
}

// inTheWayOf gives the withdrawal of our entries that a change would leave off the shortest paths, where they could loop.
func (l *Loop) inTheWayOf(change fabric.Change) fabric.Change {
	if !change.Steers() {
		return fabric.Change{}
	}
	return policy.Withdraw(l.config.Topology, l.view.capacity, l.devices.present.With(change)).On(l.devices.known)
}

// outOfReach names a switch that still forwards, cannot be written to, and may hold entries in the way of a change.
func (l *Loop) outOfReach(change fabric.Change) error {
	if !change.Steers() {
		return nil
	}
	inTheWay := policy.Withdraw(l.config.Topology, l.view.capacity, l.devices.present.With(change)).Devices()
	for id, node := range l.config.Topology.Nodes {
		dev, can := &l.devices.byNode[id], l.config.Abilities[id]
		forwards := node.IsSwitch() && slices.ContainsFunc(node.Out, func(link fabric.LinkID) bool {
			return l.view.capacity[link] > 0 && l.config.Topology.Nodes[l.config.Topology.Links[link].To].IsSwitch()
		})
		mayHold := !dev.everRead || dev.unansweredAt >= dev.readAt || slices.Contains(inTheWay, fabric.NodeID(id))
		if forwards && !dev.known && mayHold && can.Routes.Ways+can.Tunnels.Ways > 0 {
			return fmt.Errorf("%s cannot be read, and may hold routes of ours that would be in the way", node.Name)
		}
	}
	return nil
}

func (l *Loop) clear(inTheWay fabric.Change) {
	if change := inTheWay.On(l.devices.free); change.Len() > 0 {
		l.attempt(&write{kind: Withdrawn, reason: "they are in the way of a drain or a new metric", change: change})
	}
}

// steer takes the next step of a write that moves the shortest paths: first our entries get out of the way,
// and then one switch's knobs turn. It is called until nothing is left.
func (l *Loop) steer(w *write) {
	if len(l.writes) > 0 {
		l.steering = true
		return
	}
	w.change = w.change.On(only(w.change.Devices()[0]))
	inTheWay := l.inTheWayOf(w.change)
	if err := cmp.Or(l.outOfReach(w.change), l.checker(l.devices.present.With(inTheWay)).Check(w.change)); err != nil {
		l.refuse(w, fmt.Errorf("it is unsafe: %w", err))
		return
	}
	if l.steering = true; inTheWay.Len() > 0 {
		l.clear(inTheWay)
	} else {
		l.attempt(w)
	}
}
