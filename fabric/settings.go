package fabric

import (
	"maps"
	"slices"
)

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
	// Knobs gives the values that are known, whoever set them. Where a Metric is missing, the topology's applies.
	Knobs map[Knob]uint64
	// Trees gives the branches of jobs' aggregation trees. A job without a whole one keeps its plain collectives.
	Trees map[BranchKey]Branch
}

// Len counts the entries, which are the routes and the tunnels.
func (s Settings) Len() int { return len(s.Routes) + len(s.Tunnels) }

// Bare returns the settings without their entries: plain ECMP, with the knobs and trees as they are.
func (s Settings) Bare() Settings { return Settings{Knobs: s.Knobs, Trees: s.Trees} }

// On returns the settings that are held by the devices for which keep is true.
func (s Settings) On(keep func(NodeID) bool) Settings {
	at := func(key Pair) bool { return keep(key.Src) }
	return Settings{
		where(s.Routes, at), where(s.Tunnels, at),
		where(s.Knobs, func(k Knob) bool { return keep(k.Node) }), where(s.Trees, func(k BranchKey) bool { return keep(k.Node) }),
	}
}

// Holding returns the settings with all that one device holds replaced.
func (s Settings) Holding(node NodeID, held Settings) Settings {
	at := func(key Pair) bool { return key.Src == node }
	return Settings{
		replaced(s.Routes, at, held.Routes), replaced(s.Tunnels, at, held.Tunnels),
		replaced(s.Knobs, func(k Knob) bool { return k.Node == node }, held.Knobs), replaced(s.Trees, func(k BranchKey) bool { return k.Node == node }, held.Trees),
	}
}

// replaced clones the table, which is many times quicker than filling a new one.
func replaced[K comparable, V any](table map[K]V, goes func(K) bool, with map[K]V) map[K]V {
	if table = maps.Clone(table); table == nil {
		table = map[K]V{}
	}
	maps.DeleteFunc(table, func(key K, _ V) bool { return goes(key) })
	maps.Copy(table, with)
	return table
}

func where[K comparable, V any](table map[K]V, keep func(K) bool) map[K]V {
	kept := map[K]V{}
	for key, value := range table {
		if keep(key) {
			kept[key] = value
		}
	}
	return kept
}

func sameHops(a, b []NextHop) bool { return slices.Equal(a, b) }

func samePaths(a, b []Path) bool {
	return slices.EqualFunc(a, b, func(a, b Path) bool { return a.Weight == b.Weight && slices.Equal(a.Links, b.Links) })
}
