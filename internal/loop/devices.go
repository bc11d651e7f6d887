package loop

import (
	"fmt"
	"maps"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/internal/routing"
)

const (
	// rereadIntervals is how often settings are read again, to notice a reboot or somebody else's change.
	rereadIntervals = 30
	// A write that got no answer may still land, and so may one from before a restart, and a port that fails
	// may take routes with it. So for watchIntervals after any of these, a device is read at every tick.
	watchIntervals = 15
)

type device struct {
	isNIC        bool // if so, its coming and going outdates no plan and ends no trial
	reporting    bool
	known        bool // its part of present is what it held when last asked
	everRead     bool
	answered     bool // a circuit switch has been asked, whatever came of it
	readAt       int  // the tick of that
	drifted      bool // its entries have changed since the last tick, and not by us
	doubtedAt    int  // the tick at which its watch began
	unansweredAt int  // the tick of the last write that may still land, or of the start
	reading      bool
	write        *write          // under way
	resting      bool            // a call failed, so the next waits for a tick
	claiming     bool            // the read under way is also a claim
	fenced       bool            // it has shown that it refuses earlier leaders
	held         fabric.Settings // its part of present, which a large fabric cannot afford to pick out at every reading
	overtaken    bool            // it was written during the read, whose answer may be out of date
}

// devices is what the switches and NICs hold.
type devices struct {
	topology *fabric.Topology
	present  fabric.Settings
	metrics  []uint32 // by link, as present has them; every status needs them
	byNode   []device
}

func newDevices(topology *fabric.Topology, tick int) devices {
	byNode := make([]device, len(topology.Nodes))
	for node := range byNode {
		byNode[node] = device{isNIC: !topology.Nodes[node].IsSwitch(), doubtedAt: tick, unansweredAt: tick}
	}
	return devices{topology: topology, byNode: byNode}
}

// known reports whether a write to the node can be planned and has a chance.
func (d *devices) known(node fabric.NodeID) bool { return d.byNode[node].known }

// free reports whether one can begin now.
func (d *devices) free(node fabric.NodeID) bool {
	dev := &d.byNode[node]
	return dev.known && dev.write == nil && !dev.resting
}

// noteReporting reports whether any switch came or went. One that went may come back with other settings.
func (d *devices) noteReporting(reporting []bool) (changed bool) {
	for node, now := range reporting {
		if dev := &d.byNode[node]; dev.reporting != now {
			dev.reporting, dev.known, changed = now, false, changed || !dev.isNIC
		}
	}
	return changed
}

// learn records what a device holds, and reports whether that differs from what was believed.
func (d *devices) learn(state actuator.State, tick int) (differs bool) {
	dev := &d.byNode[state.Node]
	dev.known, dev.readAt, dev.resting = state.Known && dev.reporting, tick, state.Err != nil
	if !state.Known {
		return false
	}
	dev.everRead = true
	if differs = fabric.Diff(dev.held, state.Settings).Len() > 0 || !maps.Equal(dev.held.Knobs, state.Settings.Knobs); differs {
		d.hold(state.Node, state.Settings)
	}
	return differs
}

func (d *devices) hold(node fabric.NodeID, held fabric.Settings) {
	if d.present, d.byNode[node].held = d.present.Holding(node, held), held; !d.byNode[node].isNIC {
		d.metrics = routing.Metrics(d.topology, d.present)
	}
}

func only(node fabric.NodeID) func(fabric.NodeID) bool {
	return func(other fabric.NodeID) bool { return other == node }
}

// meddling counts our own settings that a device holds otherwise than expected, and reports the knobs that were never ours.
func (l *Loop) meddling(expected fabric.Settings, state actuator.State) int {
	news := fabric.Diff(expected, state.Settings)
	count := len(news.Routes) + len(news.Tunnels) + len(news.Trees)
	for _, turn := range news.Knobs {
		if l.drainOf(turn.Knob) >= 0 || turns(l.moved(), turn.Knob) {
			count++
		} else if !turns(l.owed.change, turn.Knob) {
			l.report(Report{Kind: Noticed, Text: fmt.Sprintf("somebody else turned %s from %d to %d", named.Knob(l.config.Topology, turn.Knob), turn.Before, turn.After)})
		}
	}
	return count
}

// read asks the devices that are unknown or due.
func (l *Loop) read() {
	circuitsFirst := l.circuitsUnasked()
	for node := range l.devices.byNode {
		dev := &l.devices.byNode[node]
		if circuitsFirst && l.config.Topology.CircuitSwitch(fabric.NodeID(node)) == nil {
			continue
		}
		due := !dev.known || l.ticks-dev.readAt >= rereadIntervals || l.ticks > dev.readAt && l.ticks-dev.doubtedAt <= watchIntervals
		if due && dev.reporting && !dev.reading && dev.write == nil && !dev.resting {
			dev.reading, dev.overtaken, dev.claiming = true, false, l.config.Apply && !dev.known // a reboot makes a device forget who leads
			l.emit(Read{fabric.NodeID(node), dev.claiming})
		}
	}
}

func (l *Loop) wasRead(e WasRead) {
	dev, subject := &l.devices.byNode[e.State.Node], "read "+l.config.Topology.Nodes[e.State.Node].Name
	if dev.reading = false; dev.overtaken || l.config.Apply && !dev.known && !dev.claiming { // it went away meanwhile, and is to be claimed anew
		return
	}
	if dev.claiming && e.State.Known {
		l.noteFence(e.State)
	}
	if e.State.Known {
		l.solved(subject)
	} else {
		l.problem(subject, "cannot read the settings of %v", e.State.Err)
	}
	if e.State.Known != dev.known && !dev.isNIC {
		l.epoch, l.sound = l.epoch+1, false
	}
	explained := !dev.known || dev.watched() // a switch that was away may have rebooted
	meddled := e.State.Known && l.meddling(dev.held, e.State) > 0
	onlyFound := dev.isNIC && fabric.Diff(fabric.Settings{Knobs: dev.held.Knobs}, e.State.Settings).Len() == 0 // no known knob has moved
	if l.devices.learn(e.State, l.ticks) && !onlyFound {
		dev.drifted = dev.drifted || meddled && !explained
		l.disturbed("a device's settings changed")
	}
}

func (l *Loop) noteFence(state actuator.State) {
	name := l.config.Topology.Nodes[state.Node].Name
	if l.devices.byNode[state.Node].fenced = state.Fenced; l.config.Standby && !state.Fenced {
		l.problem("fence "+name, "%s does not refuse an earlier leader's writes, so only the lease keeps those out; turn on its master arbitration", name)
	}
}

// watched reports whether the device was under watch when it was last read.
func (d *device) watched() bool { return d.readAt-d.doubtedAt < watchIntervals }

// noticeDrift yields the switches whose entries changed for no reason of ours. It waits for the tick, because a
// switch may drop the routes over a dead port before we hear of the port.
func (l *Loop) noticeDrift() {
	for node := range l.devices.byNode {
		dev := &l.devices.byNode[node]
		if dev.drifted && !dev.watched() && l.config.Apply {
			l.yield(fabric.NodeID(node))
		}
		dev.drifted = false
	}
}
