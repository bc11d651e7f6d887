package outage

import (
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

// Withdraw is the body of policy.Withdraw, which gives its rules.
func Withdraw(topology *fabric.Topology, capacity []fabric.BitRate, present fabric.Settings) fabric.Change {
	if present.Len()+len(present.Trees) == 0 {
		return fabric.Change{}
	}
	table := routing.New(topology, capacity, present.Bare())
	sound := fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{}, Tunnels: map[fabric.Pair][]fabric.Path{}, Trees: soundTrees(table)}
	for key, hops := range present.Routes {
		if topology.Nodes[key.Dst].IsSwitch() {
			sound.Routes[key] = stillDownstream(table, hops, key.Dst)
			continue
		}
		closer := table.Shortest(key.Src, key.Dst)
		if !slices.ContainsFunc(hops, func(hop fabric.NextHop) bool { return !slices.Contains(closer, hop.Link) }) {
			sound.Routes[key] = hops
		}
	}
	for key, paths := range present.Tunnels {
		sound.Tunnels[key] = slices.DeleteFunc(slices.Clone(paths), func(path fabric.Path) bool {
			return slices.ContainsFunc(path.Links, func(link fabric.LinkID) bool {
				return capacity[link] == 0 || routing.IsDrained(topology, present, link, key.Src)
			})
		})
	}
	return fabric.Diff(present, sound)
}

func stillDownstream(table *routing.Table, hops []fabric.NextHop, dst fabric.NodeID) []fabric.NextHop {
	left := slices.DeleteFunc(slices.Clone(hops), func(hop fabric.NextHop) bool { return !table.IsDownstream(hop.Link, dst) })
	if len(left) == 1 && len(hops) > 1 {
		left[0].Weight = 1 // any other would not read back
	}
	return left
}

// soundTrees leaves out each tree that has a branch on a drained switch, or one that is cut off from its parent or a child.
func soundTrees(table *routing.Table) map[fabric.BranchKey]fabric.Branch {
	settings, broken := table.Settings(), map[string]bool{}
	for key, branch := range settings.Trees {
		apart := func(other fabric.NodeID) bool { return other != fabric.NoNode && !table.Reachable(key.Node, other) }
		if settings.Knobs[fabric.Knob{Node: key.Node, Kind: fabric.Drained}] != 0 || apart(branch.Parent) || slices.ContainsFunc(branch.Children, apart) {
			broken[key.Job] = true
		}
	}
	sound := maps.Clone(settings.Trees)
	maps.DeleteFunc(sound, func(key fabric.BranchKey, _ fabric.Branch) bool { return broken[key.Job] })
	return sound
}
