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

// orphans gives the removal of the branches whose jobs have ended.
func (l *Loop) orphans() fabric.Change {
	held := l.devices.present.Trees
	if len(held) == 0 || l.view.latest.Jobs.Quality != fabric.Fresh {
		return fabric.Change{}
	}
	kept := maps.Clone(held)
	maps.DeleteFunc(kept, func(key fabric.BranchKey, _ fabric.Branch) bool { return l.view.jobPrints[key.Job] == "" })
	return fabric.Diff(fabric.Settings{Trees: held}, fabric.Settings{Trees: kept})
}

// freeOrphans returns their memory.
func (l *Loop) freeOrphans() {
	if change := l.orphans().On(l.devices.free); change.Len() > 0 && l.config.Apply && len(l.writes) == 0 {
		l.attempt(&write{kind: Withdrawn, reason: "their jobs have ended", change: change})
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
