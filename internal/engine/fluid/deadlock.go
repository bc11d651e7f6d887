package fluid

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
)

// stepsPerDeadlockSearch keeps the search, which reads every parcel at a paused port, a small part of the work.
const stepsPerDeadlockSearch = 256

// searchDeadlock looks for paused links that would stay paused even if all other queues
// emptied. It starts from every paused link, and acquits those that would resume until none would.
func (c *carrier) searchDeadlock() {
	if !c.cyclic || c.deadlock != nil {
		return
	}
	var suspects []*port
	for _, tier := range c.tiers {
		for _, p := range tier {
			if p.paused && p.frames.len() == 0 {
				suspects = append(suspects, p)
			}
		}
	}
	for len(suspects) > 0 {
		stuck := c.stillPaused(suspects)
		if len(stuck) == len(suspects) {
			c.deadlock = nameCycle(stuck)
			return
		}
		suspects = stuck
	}
}

// stillPaused returns the suspects that the data queued at suspects is enough to keep paused.
func (c *carrier) stillPaused(suspects []*port) []*port {
	held, used := map[*port]float64{}, map[*buffer]float64{}
	var ingresses []*port // in a repeatable order
	for _, p := range suspects {
		p.eachQueued(func(ingress *port, bytes float64) {
			if _, seen := held[ingress]; !seen {
				ingresses = append(ingresses, ingress)
			}
			held[ingress] += bytes
		})
	}
	pfc := c.setup.RoCE.PFC
	excess := func(p *port) float64 { return max(0, held[p]-float64(pfc.Reserve)) }
	pooled := func(p *port) float64 { return min(p.pooled, excess(p)) }
	for _, p := range ingresses {
		used[p.buffer] += pooled(p)
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(p *port) bool {
		free := p.buffer.size - used[p.buffer] + pooled(p)
		return excess(p) <= max(crumbBytes, p.threshold(free, float64(pfc.ResumeOffset)))
	})
}

// eachQueued visits what is left of every parcel in the queue.
func (b *backlog) eachQueued(visit func(ingress *port, bytes float64)) {
	for _, batch := range b.batches.items() {
		for _, in := range batch.parcels {
			visit(in.ingress, in.bytes*batch.left/batch.bytes)
		}
	}
}

// nameCycle follows each stuck link to the one at which most of its data waits, until one comes up again.
func nameCycle(stuck []*port) *engine.Deadlock {
	waitsFor, most := map[*port]*port{}, map[*port]float64{}
	for _, p := range stuck {
		waiting := map[*port]float64{}
		p.eachQueued(func(ingress *port, bytes float64) {
			if waiting[ingress] += bytes; waiting[ingress] > most[ingress] {
				waitsFor[ingress], most[ingress] = p, waiting[ingress]
			}
		})
	}
	var walk []*port
	p := stuck[0]
	for ; !slices.Contains(walk, p); p = waitsFor[p] {
		walk = append(walk, p)
	}
	deadlock := &engine.Deadlock{}
	for _, p := range walk[slices.Index(walk, p):] {
		deadlock.Cycle = append(deadlock.Cycle, p.link)
		deadlock.At = max(deadlock.At, fabric.Seconds(p.pausedAt))
	}
	return deadlock
}
