package mlu

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/pqueue"
)

const (
	// maxFlows bounds destinations times links, and so the memory: 16 bytes for each.
	maxFlows = 50_000_000
	// sharedFrom is the size from which goroutines pay for themselves.
	sharedFrom = 200_000
)

// bushes routes on any paths, with a bush for each destination.
type bushes struct {
	graph   *graph
	pairs   []fabric.Pair
	bushOf  []int32 // by destination
	all     []bush
	workers []*scratch
}

// scratch is one goroutine's working memory. Slices are by node.
type scratch struct {
	cheap, dear       []float64 // the price of the cheapest way to the destination, and of the dearest that is used
	cheapArc, dearArc []int32   // how those begin
	position          []int32   // in the bush's order
	arriving          []float64

	keys            []uint64
	nodes, from, to []int32
	queue           pqueue.Queue
}

func newBushes(g *graph, pairs []fabric.Pair) (*bushes, error) {
	nodes := len(g.forwards)
	b := &bushes{graph: g, pairs: pairs, bushOf: make([]int32, nodes)}
	wanted := make([]bool, nodes)
	for _, pair := range pairs {
		wanted[pair.Dst] = true
	}
	for dst := range wanted {
		if wanted[dst] {
			b.bushOf[dst], b.all = int32(len(b.all)), append(b.all, bush{dst: int32(dst)})
		}
	}
	if b.size() > maxFlows {
		return nil, fmt.Errorf("%d destinations times %d links and nodes is past the limit of %d; give fewer destinations", len(b.all), len(g.link)+nodes, maxFlows)
	}
	for len(b.workers) == 0 || b.size() >= sharedFrom && len(b.workers) < min(parallel.Cores(), len(b.all)) {
		b.workers = append(b.workers, &scratch{
			cheap: make([]float64, nodes), dear: make([]float64, nodes), arriving: make([]float64, nodes),
			cheapArc: make([]int32, nodes), dearArc: make([]int32, nodes), position: make([]int32, nodes),
		})
	}
	metric := make([]float64, len(g.link))
	for arc, link := range g.link {
		metric[arc] = float64(max(g.topology.Links[link].Metric, 1))
	}
	b.each(func(bush *bush, s *scratch) { bush.plant(g, metric, s) })
	for _, pair := range pairs {
		flow := b.all[b.bushOf[pair.Dst]].flow[g.first[pair.Src]:g.first[pair.Src+1]]
		if pair.Src != pair.Dst && !slices.Contains(flow, 1) {
			return nil, fmt.Errorf("the pair %q is disconnected; add or restore links that join it", g.pairName(pair))
		}
	}
	return b, nil
}

// each visits every bush, on all cores if there is much to do. A visit writes only to its own bush, so the result is the same.
func (b *bushes) each(visit func(*bush, *scratch)) {
	var taken atomic.Int64
	work := func(s *scratch) {
		for i := int(taken.Add(1)); i <= len(b.all); i = int(taken.Add(1)) {
			visit(&b.all[i-1], s)
		}
	}
	var others sync.WaitGroup
	for _, s := range b.workers[1:] {
		others.Go(func() { work(s) })
	}
	work(b.workers[0])
	others.Wait()
}

func (b *bushes) size() int { return len(b.all) * (len(b.graph.link) + len(b.graph.forwards)) }

func (b *bushes) offer(demand []fabric.BitRate) {
	for i := range b.all {
		clear(b.all[i].demand)
	}
	for i, pair := range b.pairs {
		b.all[b.bushOf[pair.Dst]].demand[pair.Src] += float64(demand[i])
	}
}

func (b *bushes) settle(load []float64) {
	b.each(func(bush *bush, s *scratch) { bush.settle(b.graph, s) })
	clear(load)
	for i := range b.all {
		for arc, flow := range b.all[i].flow {
			load[arc] += flow
		}
	}
}

func (b *bushes) sweep(m *market) {
	b.each(func(bush *bush, s *scratch) { bush.reorder(b.graph, m.price, s) })
	for i := range b.all {
		b.all[i].balance(b.graph, m, b.workers[0])
		m.sample(i, len(b.all))
	}
}

func (b *bushes) coast(part float64) {
	b.each(func(bush *bush, _ *scratch) { bush.coast(part) })
}

func (b *bushes) back() {
	for i := range b.all {
		copy(b.all[i].flow, b.all[i].before)
	}
}

func (b *bushes) leastCost(price []float64) float64 {
	b.each(func(bush *bush, s *scratch) {
		s.nodes, bush.leastCost = b.graph.distances(bush.dst, price, s.cheap, &s.queue, s.nodes[:0]), 0
		for _, node := range s.nodes {
			bush.leastCost += bush.demand[node] * s.cheap[node]
		}
	})
	total := 0.0
	for i := range b.all {
		total += b.all[i].leastCost
	}
	return total
}

func (b *bushes) describe(into *Solution) {
	g := b.graph
	into.Splits = make([]Split, 0, len(b.all)*len(g.forwards)*5/4)
	for i := range b.all {
		bush := &b.all[i]
		for node := range g.forwards {
			total := sum(bush.flow[g.first[node]:g.first[node+1]])
			if total == 0 && bush.spare[node] != noArc {
				into.Splits = append(into.Splits, Split{fabric.NodeID(bush.dst), g.link[bush.spare[node]], 1})
			}
			for arc := g.first[node]; arc < g.first[node+1]; arc++ {
				if bush.flow[arc] > 0 {
					into.Splits = append(into.Splits, Split{fabric.NodeID(bush.dst), g.link[arc], bush.flow[arc] / total})
				}
			}
		}
	}
}

func sum[T ~float64](values []T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
}
