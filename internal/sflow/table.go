package sflow

import (
	"maps"
	"net/netip"
	"time"

	"github.com/autopilot/autopilot/fabric"
)

const (
	// windowSlots is how many steps the window slides by in its own length.
	windowSlots = 10
	// maxSlotViews bounds the memory. A pair takes one view for each switch and direction that samples it.
	maxSlotViews = 1 << 16
	maxAgents    = 1 << 14
	// agentPatience is how long an agent may be silent before it is forgotten.
	agentPatience = 10 * time.Minute
)

// A Table holds the samples of a sliding window. It is not safe for concurrent use.
type Table struct {
	owners   owners
	slotSpan time.Duration
	start    time.Time     // of the first datagram
	elapsed  time.Duration // since then; it never goes back
	slots    [windowSlots]map[view]tally
	agents   map[subAgent]*sequence
	stats    Stats
}

// An agent is a switch. The sender tells apart those that give the same address, or none.
type agent struct{ sender, address netip.Addr }

type subAgent struct {
	agent
	id uint32
}

// newTable makes an empty table. A window under a millisecond is taken for one.
func newTable(topology *fabric.Topology, window time.Duration) *Table {
	t := &Table{owners: newOwners(topology), slotSpan: max(window, time.Millisecond) / windowSlots, agents: map[subAgent]*sequence{}}
	t.stats.Rejected = map[Cause]uint64{}
	for i := range t.slots {
		t.slots[i] = map[view]tally{}
	}
	return t
}

// Add takes a datagram that has just come from a sender, and keeps none of its bytes.
func (t *Table) Add(now time.Time, sender netip.Addr, datagram []byte) {
	if t.stats.Datagrams++; t.stats.Datagrams == 1 {
		t.start = now
	}
	t.slide(now)
	x := xdr{rest: datagram}
	p, cause := x.preamble()
	from := agent{sender, p.agent}
	if cause == "" {
		cause = t.admit(now, subAgent{from, p.subAgent}, p)
	}
	for ; cause == "" && p.samples > 0; p.samples-- {
		if format, body := x.tagged(); x.short {
			cause = Malformed
		} else if format == flowSample || format == expandedFlowSample {
			t.reject(t.count(from, &body, format == expandedFlowSample))
		}
	}
	t.reject(cause)
}

func (t *Table) reject(cause Cause) {
	if cause != "" {
		t.stats.Rejected[cause]++
	}
}

func (t *Table) admit(now time.Time, from subAgent, p preamble) Cause {
	if known := t.agents[from]; known != nil {
		known.heard = now
		return known.admit(p, &t.stats)
	}
	if len(t.agents) >= maxAgents {
		return TooManyAgents
	}
	t.agents[from] = &sequence{heard: now}
	t.agents[from].restart(p)
	return ""
}

func (t *Table) count(from agent, body *xdr, expanded bool) Cause {
	s, cause := body.sample(expanded)
	if cause != "" {
		return cause
	}
	src, fromNIC := t.owners.nic(s.src)
	dst, toNIC := t.owners.nic(s.dst)
	if !fromNIC || !toNIC || src == dst {
		return NotNICs
	}
	key := view{segment{hop{fabric.Pair{Src: src, Dst: dst}, s.ttl}, s.macs}, from, s.sourceClass, s.egress}
	slot := t.slots[t.elapsed/t.slotSpan%windowSlots]
	before, known := slot[key]
	if !known && len(slot) >= maxSlotViews {
		return TooManyPairs
	}
	slot[key] = before.plus(tally{float64(s.lengthBytes) * float64(s.oneIn), 1})
	t.stats.Samples++
	return ""
}

// slide drops what has left the window.
func (t *Table) slide(now time.Time) {
	before := t.elapsed / t.slotSpan
	t.elapsed = max(t.elapsed, now.Sub(t.start))
	steps := min(t.elapsed/t.slotSpan-before, windowSlots)
	for step := range steps {
		clear(t.slots[(before+1+step)%windowSlots])
	}
	if steps > 0 {
		maps.DeleteFunc(t.agents, func(_ subAgent, s *sequence) bool { return now.Sub(s.heard) > agentPatience })
	}
}

// Stats returns a copy of the counts.
func (t *Table) Stats() Stats {
	stats := t.stats
	stats.Agents, stats.Rejected = len(t.agents), maps.Clone(stats.Rejected)
	return stats
}
