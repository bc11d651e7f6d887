package flow

import (
	"cmp"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine/maxmin"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// A route is what one transfer asks of the solver's links.
type route struct {
	uses    []maxmin.Use
	delay   float64 // seconds, over all rounds
	dropped int32   // legs that do not arrive
	known   bool
}

// A router maps transfers onto the solver's links: first the fabric's, under the
// same numbers, then those inside hosts and the private ones of uncontended legs.
type router struct {
	solver  maxmin.Solver
	table   *routing.Table
	options Options
	gpuLink map[fabric.Rank]int32 // a GPU's link out; its link in follows
	path    []fabric.LinkID
	uses    []maxmin.Use
}

func newRouter(table *routing.Table, options Options) router {
	r := router{table: table, options: options, gpuLink: map[fabric.Rank]int32{}}
	for _, rate := range table.Capacity() {
		r.solver.AddLink(rate.BytesPerSecond())
	}
	return r
}

func (r *router) setTable(table *routing.Table) {
	r.table = table
	for link, rate := range table.Capacity() {
		r.solver.SetCapacity(int32(link), rate.BytesPerSecond())
	}
}

func (r *router) routeOf(t *transfer) *route {
	if t.route.known {
		return &t.route
	}
	t.route, r.uses = route{known: true}, r.uses[:0]
	for _, leg := range t.Legs {
		delay, delivered := r.addLeg(leg, t.jobHash)
		t.route.delay = max(t.route.delay, float64(delay)*float64(t.Rounds))
		if !delivered {
			t.route.dropped++
		}
	}
	if len(t.Legs) > 1 {
		r.uses = combine(r.uses, t.Merged)
	}
	t.route.uses = slices.Clone(r.uses)
	return &t.route
}

// addLeg appends what one leg uses to r.uses and returns its delay.
func (r *router) addLeg(leg workload.Leg, jobHash uint64) (delay fabric.Seconds, delivered bool) {
	topology := r.table.Topology()
	pair, crosses := leg.Pair(topology)
	if !crosses {
		if topology.Hosts[leg.Src.Host].GPURate > 0 {
			r.uses = append(r.uses, maxmin.Use{Link: r.linkOut(leg.Src), Weight: 1}, maxmin.Use{Link: r.linkOut(leg.Dst) + 1, Weight: 1})
		}
		return 0, true
	}
	if r.options.Uncontended {
		r.path, delivered = r.table.Widest(r.path[:0], pair.Src, pair.Dst)
	} else {
		r.path, delivered = r.table.Hashed(r.path[:0], pair.Src, pair.Dst, routing.Mix(routing.Mix(jobHash, rankKey(leg.Src)), rankKey(leg.Dst)))
	}
	for hop, link := range r.path {
		id := int32(link)
		if r.options.Uncontended && hop > 0 && hop < len(r.path)-1 {
			id = r.solver.AddLink(r.table.Capacity()[link].BytesPerSecond())
		}
		r.uses = append(r.uses, maxmin.Use{Link: id, Weight: 1})
		delay += topology.Links[link].Delay
	}
	return delay, delivered
}

func rankKey(rank fabric.Rank) uint64 { return uint64(rank.Host)<<32 | uint64(rank.GPU) }

func (r *router) linkOut(gpu fabric.Rank) int32 {
	id, known := r.gpuLink[gpu]
	if !known {
		rate := r.table.Topology().Hosts[gpu.Host].GPURate.BytesPerSecond()
		id = r.solver.AddLink(rate)
		r.solver.AddLink(rate)
		r.gpuLink[gpu] = id
	}
	return id
}

// combine leaves one use per link: the sum of them, or the largest if switches merge the legs.
func combine(uses []maxmin.Use, merged bool) []maxmin.Use {
	slices.SortFunc(uses, func(a, b maxmin.Use) int { return cmp.Compare(a.Link, b.Link) })
	combined := uses[:0]
	for _, use := range uses {
		switch last := len(combined) - 1; {
		case last < 0 || combined[last].Link != use.Link:
			combined = append(combined, use)
		case merged:
			combined[last].Weight = max(combined[last].Weight, use.Weight)
		default:
			combined[last].Weight += use.Weight
		}
	}
	return combined
}
