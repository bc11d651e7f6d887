package packet

const (
	preloadItems = 64   // how many events are read ahead at a time; what they touch fits the first cache
	largeLinks   = 1000 // below this, a fabric stays in the cache and reading ahead only costs time
)

// preload reads what some coming events will use, and changes nothing that matters. In a large fabric
// most of an event's time goes on waiting for memory. Here those waits overlap; in the handlers they cannot.
func (c *carrier) preload(items []item) {
	if len(items) == 0 {
		return
	}
	var sum int64
	for i := range items {
		switch it := &items[i]; it.kind {
		case dataPacket, ackAtSwitch:
			sum += int64(c.flows[it.flow].route[it.place])
		case portTurn:
			p := &c.ports[it.link]
			if sum += p.peakQueued; p.waiting.head != none {
				sum += int64(c.queued.all[p.waiting.head].link)
			}
		case streamTurn:
			sum += c.ports[it.link].touch() + c.flows[it.flow].touch()
		default:
		}
	}
	for i := range items {
		switch it := &items[i]; it.kind {
		case dataPacket:
			route := c.flows[it.flow].route
			if in, out := route[it.place], route[it.place+1]; out != endOfPath {
				sum += c.ports[out].touch() + c.accounts[in].held
			} else {
				sum += int64(c.ports[in.Reverse()].freeAt)
			}
		case ackAtSwitch:
			sum += int64(c.ports[c.flows[it.flow].route[it.place].Reverse()].freeAt)
		case portTurn:
			if p := &c.ports[it.link]; p.waiting.head != none {
				if first := &c.queued.all[p.waiting.head]; p.atNIC {
					sum += c.flows[first.flow].touch()
				} else {
					sum += c.accounts[first.link].held
				}
			}
		default:
		}
	}
	c.preloaded = sum // so that the compiler keeps the reads
}

func (p *port) touch() int64 { return int64(p.freeAt) + p.peakQueued }

func (f *flow) touch() int64 { return int64(f.cutAt) + int64(f.streams[0].paths[0].start) }
