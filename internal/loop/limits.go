package loop

import (
	"fmt"

	"github.com/autopilot/autopilot/fabric"
)

// Limits bound new changes, whatever a policy proposes. Zero is no limit.
// Withdrawals and undos are never held back by them.
type Limits struct {
	// Entries and NextHops are what a switch's tables have room for: our routes and tunnels, and the ways out of each.
	Entries, NextHops int
	// Switches and Traffic, a part of all of it, are the most that a change may touch unless a person approves it.
	Switches int
	Traffic  float64
}

// withinLimits says why a new change may not be made, or nil.
func (l *Loop) withinLimits(w *write) error {
	limits, devices, writable := l.config.Limits, w.change.Devices(), l.writable()
	name := func(node fabric.NodeID) string { return l.config.Topology.Nodes[node].Name }
	before, after := entriesByNode(l.devices.present), entriesByNode(l.devices.present.With(w.change))
	for _, node := range devices {
		switch {
		case !writable[node]:
			return fmt.Errorf("%s is not open to new changes", name(node))
		case over(after[node], limits.Entries) && after[node] > before[node]:
			return fmt.Errorf("%s would hold %d entries, and limits.entries is %d", name(node), after[node], limits.Entries)
		}
	}
	if ways := max(widest(w.change.Routes), widest(w.change.Tunnels)); over(ways, limits.NextHops) {
		return fmt.Errorf("an entry has %d next hops, and limits.next_hops is %d", ways, limits.NextHops)
	}
	switch unattended := w.decision != nil; {
	case unattended && over(len(devices), limits.Switches):
		return fmt.Errorf("it touches %d switches, and limits.switches is %d; raise that, or use approve mode", len(devices), limits.Switches)
	case unattended && over(w.decision.Touched, limits.Traffic):
		return fmt.Errorf("it touches more than the %.3g%% of traffic that limits.traffic allows; raise that, or use approve mode", 100*limits.Traffic)
	}
	return nil
}

func over[T int | float64](value, limit T) bool { return limit > 0 && value > limit }

func entriesByNode(settings fabric.Settings) map[fabric.NodeID]int {
	counts := map[fabric.NodeID]int{}
	for key := range settings.Routes {
		counts[key.Src]++
	}
	for key := range settings.Tunnels {
		counts[key.Src]++
	}
	return counts
}

func widest[V any](edits []fabric.Edit[V]) (ways int) {
	for _, edit := range edits {
		ways = max(ways, len(edit.After))
	}
	return ways
}
