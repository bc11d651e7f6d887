package loop

import (
	"maps"
	"slices"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
)

// rereadIntervals is how often settings are read again, to notice a reboot or somebody else's change.
const rereadIntervals = 30

type device struct {
	reporting bool
	known     bool // its part of present is what it held when last asked
	readAt    int  // the tick of that
	reading   bool
	overtaken bool // it was written during the read, whose answer may be out of date
}

// devices is what the switches hold.
type devices struct {
	present fabric.Settings
	byNode  []device
}

func newDevices(topology *fabric.Topology) devices {
	return devices{byNode: make([]device, len(topology.Nodes))}
}

// usable reports whether a write to the node can be planned and has a chance.
func (d *devices) usable(node fabric.NodeID) bool { return d.byNode[node].known }

// noteReporting reports whether any device came or went. One that went may come back with other settings.
func (d *devices) noteReporting(reporting []bool) (changed bool) {
	for node, now := range reporting {
		if dev := &d.byNode[node]; dev.reporting != now {
			dev.reporting, dev.known, changed = now, false, true
		}
	}
	return changed
}

// learn records what some devices hold, and reports whether that differs from what was believed.
func (d *devices) learn(states []actuator.State, tick int) (differs bool) {
	found := fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{}, Tunnels: map[fabric.Pair][]fabric.Path{}}
	answered := make([]bool, len(d.byNode))
	for _, state := range states {
		dev := &d.byNode[state.Node]
		dev.known, dev.readAt, answered[state.Node] = state.Known && dev.reporting, tick, state.Known
		if state.Known {
			maps.Copy(found.Routes, state.Settings.Routes)
			maps.Copy(found.Tunnels, state.Settings.Tunnels)
		}
	}
	news := fabric.Diff(d.present.On(func(node fabric.NodeID) bool { return answered[node] }), found)
	if news.Len() > 0 {
		d.present = d.present.With(news)
	}
	return news.Len() > 0
}

// read asks the devices that are unknown or due.
func (l *Loop) read() {
	if l.write != nil {
		return
	}
	var nodes []fabric.NodeID
	for node := range l.devices.byNode {
		if dev := &l.devices.byNode[node]; dev.reporting && !dev.reading && (!dev.known || l.ticks-dev.readAt >= rereadIntervals) {
			dev.reading, dev.overtaken = true, false
			nodes = append(nodes, fabric.NodeID(node))
		}
	}
	if len(nodes) > 0 {
		l.emit(Read{nodes})
	}
}

func (l *Loop) wasRead(e WasRead) {
	var current []actuator.State
	for _, state := range e.States {
		dev, subject := &l.devices.byNode[state.Node], "read "+l.config.Topology.Nodes[state.Node].Name
		if dev.reading = false; dev.overtaken {
			continue
		}
		if state.Known {
			l.solved(subject)
		} else {
			l.problem(subject, "cannot read the settings of %v", state.Err)
		}
		current = append(current, state)
	}
	if slices.ContainsFunc(current, func(state actuator.State) bool { return state.Known != l.devices.usable(state.Node) }) {
		l.epoch++
	}
	if l.devices.learn(current, l.ticks) {
		l.disturbed("a switch's settings changed")
	}
}
