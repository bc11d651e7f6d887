package packet

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
)

// searchInterval is how many events pass between searches while traffic moves.
// A search may visit every port and packet, so this keeps its cost to a small part of theirs.
func (c *carrier) searchInterval() int { return 64 * (len(c.ports) + len(c.queued.all)) }

// searchForDeadlock records the first deadlock. It is exact, and needs no timeout.
func (c *carrier) searchForDeadlock() {
	if c.sinceSearch = 0; c.deadlock != nil {
		return
	}
	stuck, waitsFor := c.stuckLinks()
	if len(stuck) == 0 {
		return
	}
	// Every stuck link waits for another, so a walk from any of them ends in a cycle.
	link := stuck[0]
	for range stuck {
		link = waitsFor[link]
	}
	cycle := []fabric.LinkID{link}
	for next := waitsFor[link]; next != link; next = waitsFor[next] {
		cycle = append(cycle, next)
	}
	var closedAt ticks
	for _, member := range cycle {
		closedAt = max(closedAt, c.ports[member].pausedSince)
	}
	first := slices.Index(cycle, slices.Min(cycle))
	c.deadlock = &engine.Deadlock{At: closedAt.seconds(), Cycle: slices.Concat(cycle[first:], cycle[:first])}
}

// stuckLinks finds the links between switches that can never resume, and for each one that it waits for.
// A link resumes only when one of its packets leaves the next switch. So the stuck links are
// the largest set of paused ones whose packets have all arrived and wait for links in the set.
func (c *carrier) stuckLinks() ([]fabric.LinkID, map[fabric.LinkID]fabric.LinkID) {
	var suspects []fabric.LinkID
	idle := c.agenda.idle() // otherwise data that lands in this very tick may still be to come
	for link := range c.ports {
		if p := &c.ports[link]; p.paused && !p.atNIC && p.frames == 0 && (idle || p.dataLandsAt < c.now) {
			suspects = append(suspects, fabric.LinkID(link))
		}
	}
	for len(suspects) > 0 {
		blocked, waitsFor := map[fabric.LinkID]int64{}, map[fabric.LinkID]fabric.LinkID{}
		for _, out := range suspects {
			for id := c.ports[out].waiting.head; id != none; id = c.queued.all[id].next {
				packet := &c.queued.all[id]
				blocked[packet.link] += int64(c.wireBytes(packet))
				waitsFor[packet.link] = out
			}
		}
		before := len(suspects)
		suspects = slices.DeleteFunc(suspects, func(link fabric.LinkID) bool {
			return blocked[link] < c.accounts[link].held+c.accounts[link].headroom
		})
		if len(suspects) == before {
			return suspects, waitsFor
		}
	}
	return nil, nil
}
