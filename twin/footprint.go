package twin

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/routing"
)

const (
	// fullerThanNIC is by how much a link between switches must be fuller than a NIC's to be called the bottleneck.
	fullerThanNIC = 1.001
	// collisionSlowdown is the least that is blamed on the hash.
	collisionSlowdown = 1.02
)

// A footprint is where a program's bytes go in one run.
type footprint struct {
	first   int32           // the id of its first transfer
	links   []fabric.LinkID // of the fabric
	bytes   []float64       // on each of them, in one iteration
	dropped int             // transfers that do not arrive
	shared  bool            // whether another program that can run uses one of its links, inside a host or not
}

func (r *run) findFootprints(firsts []int32) []footprint {
	trails := make([]footprint, len(r.programs))
	var user []int // by link: the last program to use it, plus one
	position := make([]int, len(r.Topology.Links))
	for i, program := range r.programs {
		own := &trails[i]
		own.first = firsts[i]
		for index := range int32(len(program.Transfers)) {
			if _, dropped := r.routes.Footprint(own.first + index); dropped > 0 {
				own.dropped++
			}
		}
		if own.dropped > 0 && i < len(r.Jobs) {
			continue // a job that is cut off soon sends nothing at all
		}
		program.EachTransfer(func(index int32, times float64) {
			uses, dropped := r.routes.Footprint(own.first + index)
			if dropped > 0 {
				return
			}
			bytes := times * r.packet.WireBytes(program.Transfers[index].Bytes)
			for _, use := range uses {
				for int(use.Link) >= len(user) {
					user = append(user, 0)
				}
				inFabric, other := int(use.Link) < len(position), user[use.Link]-1
				if other >= 0 && other != i {
					own.shared, trails[other].shared = true, true
				}
				if user[use.Link] = i + 1; inFabric && other != i {
					position[use.Link] = len(own.links)
					own.links, own.bytes = append(own.links, fabric.LinkID(use.Link)), append(own.bytes, 0)
				}
				if inFabric {
					own.bytes[position[use.Link]] += bytes * use.Weight
				}
			}
		})
	}
	return trails
}

// meanLoad is each link's load, given how long each program takes for its footprint.
func (r *run) meanLoad(periods []fabric.Seconds) []fabric.BitRate {
	load := make([]fabric.BitRate, len(r.Topology.Links))
	for i, trail := range r.footprints {
		for at, link := range trail.links {
			if periods[i] > 0 {
				load[link] += fabric.BitRate(8 * trail.bytes[at] / float64(periods[i]))
			}
		}
	}
	return load
}

func (r *run) fullestOf(trail *footprint, load []fabric.BitRate) fullest {
	best, bestRank := fullest{NoLink, 0}, 0.0
	for _, id := range trail.links {
		utilization := float64(load[id] / r.table.Capacity()[id])
		rank := utilization
		if !r.betweenSwitches(id) {
			rank *= fullerThanNIC
		}
		if rank > bestRank*(1+1e-9) {
			best, bestRank = fullest{id, utilization}, rank
		}
	}
	return best
}

func (m *model) betweenSwitches(link fabric.LinkID) bool {
	nodes := m.Topology.Nodes
	return link != NoLink && nodes[m.Topology.Links[link].From].IsSwitch() && nodes[m.Topology.Links[link].To].IsSwitch()
}

// average replaces the loads of a few hash functions with the mean over all, in which a shortage of capacity stands out from chance.
// It does as much of that as takes about a second.
func (m *model) average(f *Forecast, table *routing.Table, effort flow.Effort) {
	const affordableUses = 2e6
	uses := m.linkUses(table, fabric.Balancing{Spray: true})
	if uses > affordableUses {
		return
	}
	r := m.newRun(Flow, table, evenRun)
	var spread *outcome
	if growth := uses / max(m.linkUses(table, m.Topology.Balancing), 1); f.Engine == Flow && len(m.Jobs) > 0 && growth*float64(effort.Rates) < budgets[Flow].quick {
		spread = r.play()
	}
	periods := make([]fabric.Seconds, len(m.programs))
	for i, job := range f.Jobs {
		periods[i] = job.Iteration.Mean
	}
	for i := range m.Flows {
		if end := m.Flows[i].Start + f.Completion[i]; end != engine.Never {
			periods[len(m.Jobs)] = max(periods[len(m.Jobs)], end)
		}
	}
	f.Load = r.meanLoad(periods)
	busiest := fullest{NoLink, 0}
	for i := range r.footprints {
		even := r.fullestOf(&r.footprints[i], f.Load)
		if even.utilization > busiest.utilization {
			busiest = even
		}
		if i == len(f.Jobs) {
			break
		}
		job := &f.Jobs[i]
		hasRoom := spread != nil && spread.jobs[i].iteration <= collisionSlowdown*job.Ideal
		job.Collides = hasRoom && m.betweenSwitches(job.Bottleneck) && job.Iteration.Mean > collisionSlowdown*job.Ideal
		if !job.Collides && job.Bottleneck != NoLink && m.betweenSwitches(even.link) {
			job.Bottleneck = even.link
		}
	}
	if m.betweenSwitches(busiest.link) {
		f.Busiest = busiest.link
	}
}
