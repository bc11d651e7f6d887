package fabric

import "slices"

// A NextHop is one way out of a switch. It takes Weight over the sum of its group's weights.
type NextHop struct {
	Link   LinkID
	Weight uint32
}

// A Path is one way through the network. It takes Weight over the sum of its tunnel's weights.
type Path struct {
	Links  []LinkID
	Weight uint32
}

// Settings are what autopilot has laid over the fabric's own routing. Wherever
// they are silent, shortest-path ECMP applies, so the zero value is plain ECMP.
// Settings are treated as values: nothing modifies them once they are shared.
type Settings struct {
	// Routes gives the next hops, in link order, that switch Src uses for destination Dst.
	Routes map[Pair][]NextHop
	// Tunnels gives the paths of the traffic that enters at Src and leaves at Dst.
	Tunnels map[Pair][]Path
}

// Len counts the entries of all kinds.
func (s Settings) Len() int { return len(s.Routes) + len(s.Tunnels) }

// On returns the entries that are held by the devices for which keep is true.
func (s Settings) On(keep func(NodeID) bool) Settings {
	return Settings{Routes: entriesOn(s.Routes, keep), Tunnels: entriesOn(s.Tunnels, keep)}
}

func entriesOn[V any](table map[Pair][]V, keep func(NodeID) bool) map[Pair][]V {
	kept := map[Pair][]V{}
	for key, value := range table {
		if keep(key.Src) {
			kept[key] = value
		}
	}
	return kept
}

func sameHops(a, b []NextHop) bool { return slices.Equal(a, b) }

func samePaths(a, b []Path) bool {
	return slices.EqualFunc(a, b, func(a, b Path) bool { return a.Weight == b.Weight && slices.Equal(a.Links, b.Links) })
}
