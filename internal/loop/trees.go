package loop

import (
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

// forgetLostBranches drops those of a switch that has failed, which loses them. They would stand in the way of the trees that replace them.
func (l *Loop) forgetLostBranches() {
	isUp := func(link fabric.LinkID) bool { return l.view.capacity[link] > 0 }
	for key := range l.devices.present.Trees {
		if !l.devices.known(key.Node) && !slices.ContainsFunc(l.config.Topology.Nodes[key.Node].Out, isUp) {
			l.devices.hold(key.Node, l.devices.byNode[key.Node].held.With(fabric.Change{Trees: []fabric.Graft{{Key: key}}}))
			l.epoch, l.sound = l.epoch+1, false
		}
	}
}

// orphans gives the removal of the trees whose jobs have ended, or have left a NIC that the tree would wait for.
func (l *Loop) orphans() fabric.Change {
	topology, held := l.config.Topology, l.devices.present.Trees
	nics, gone := map[string][]fabric.NodeID{}, map[string]bool{}
	for _, job := range l.view.jobs {
		for _, rank := range job.Ranks {
			nics[job.Name] = append(nics[job.Name], topology.NIC(rank))
		}
	}
	for key, branch := range held {
		isStranger := func(child fabric.NodeID) bool {
			return topology.Nodes[child].Aggregator == nil && !slices.Contains(nics[key.Job], child)
		}
		gone[key.Job] = gone[key.Job] || nics[key.Job] == nil || slices.ContainsFunc(branch.Children, isStranger)
	}
	kept := maps.Clone(held)
	maps.DeleteFunc(kept, func(key fabric.BranchKey, _ fabric.Branch) bool { return gone[key.Job] })
	return fabric.Diff(fabric.Settings{Trees: held}, fabric.Settings{Trees: kept})
}

// freeOrphans returns their memory.
func (l *Loop) freeOrphans() {
	if len(l.devices.present.Trees) == 0 || l.orphanlessAt == l.epoch || l.view.latest.Jobs.Quality != fabric.Fresh || !l.config.Apply || len(l.writes) > 0 {
		return
	}
	orphans := l.orphans()
	if change := orphans.On(l.devices.free); change.Len() > 0 {
		l.attempt(&write{kind: Withdrawn, reason: "their jobs have ended or moved", change: change})
	} else if orphans.Len() == 0 {
		l.orphanlessAt = l.epoch
	}
}

// regauge follows the trees, since a worker on one receives other bytes in an iteration than its plain collective would bring.
func (l *Loop) regauge() {
	v, hasTrees := &l.view, len(l.devices.present.Trees) > 0
	if v.gaugedAt != l.epoch && (hasTrees || v.gaugedTrees) {
		v.gauge = twin.NewGauge(twin.Case{Topology: l.config.Topology, Capacity: v.capacity, Settings: l.devices.present, Jobs: v.jobs})
	}
	v.gaugedAt, v.gaugedTrees = l.epoch, hasTrees
}

// regrafted corrects grafts by what a device has made of them.
func regrafted(grafts, corrections []fabric.Graft) []fabric.Graft {
	grafts = slices.Clone(grafts)
	for _, correction := range corrections {
		if at := slices.IndexFunc(grafts, func(g fabric.Graft) bool { return g.Key == correction.Key }); at >= 0 {
			grafts[at] = correction
		}
	}
	return grafts
}
