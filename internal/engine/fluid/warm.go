package fluid

const (
	cachedPorts = 512 // a tier of up to this many ports stays in the processor's cache between steps
	warmedPorts = 32
)

// warm reads what serving some ports will read. In a large fabric nearly all of that
// misses the cache, and here the misses overlap, because no branch waits for a value.
func (c *carrier) warm(ports []*port) {
	sum := 0.0
	for _, p := range ports {
		sum += p.reverse.rate + p.held + p.queue + p.totals.DataBytes + float64(p.frames.len())
		for _, h := range p.hops {
			sum += h.bytes
		}
	}
	for _, p := range ports {
		for _, h := range p.hops {
			sum += h.onward.bytes
			if p.atNIC {
				sum += h.route.flow.allowed + h.route.flow.unacked + h.route.rate
			} else if p.queue > 0 {
				sum += h.ingress.held
			}
		}
		if p.batches.len() > 0 {
			if b := p.batches.first(); len(b.parcels) > 0 {
				sum += b.parcels[0].bytes + b.parcels[len(b.parcels)-1].bytes
			}
		}
	}
	c.warmed = sum
}
