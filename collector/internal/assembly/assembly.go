// Package assembly gathers readings into snapshots. It has no clock: the time comes with each call.
package assembly

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/autopilot/autopilot/collector/internal/reading"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/profile"
)

// port is what a switch says of the port from which one link leaves.
type port struct {
	up        heard[bool]
	speed     heard[fabric.BitRate]
	neighbour heard[string]
	out, in   counter
	sent      meter // from out, or while that is silent, from the far end's in
}

type tunnel struct {
	counter counter
	sent    meter
}

// An Assembler holds the latest of everything. It is not safe for concurrent use.
type Assembler struct {
	topology                   *fabric.Topology
	staleAfter, slowStaleAfter time.Duration
	nodeAt                     map[netip.Addr]fabric.NodeID

	watched []bool        // by node: whether it is a device that we subscribe to
	alive   []heard[bool] // by node
	ports   []port        // by link
	tunnels map[fabric.Pair]*tunnel
	jobs    heard[[]fabric.Job]
}

// New returns an assembler for the given devices, which are sampled at the given interval.
func New(topology *fabric.Topology, devices []fabric.NodeID, sample time.Duration) *Assembler {
	// A value is stale once it has missed three heartbeats. Below a second, a busy machine looks like a silent switch.
	staleAfter := max(3*profile.HeartbeatSamples*sample, time.Second)
	a := &Assembler{
		topology: topology, staleAfter: staleAfter, slowStaleAfter: staleAfter + 2*profile.SlowSamples*sample,
		nodeAt: topology.NodesByAddress(), tunnels: map[fabric.Pair]*tunnel{},
		watched: make([]bool, len(topology.Nodes)), alive: make([]heard[bool], len(topology.Nodes)), ports: make([]port, len(topology.Links)),
	}
	for _, device := range devices {
		a.watched[device] = true
	}
	return a
}

// SetJobs records the scheduler's list.
func (a *Assembler) SetJobs(jobs []fabric.Job, now time.Time) { a.jobs.set(jobs, false, now) }

// Add takes in a batch and reports whether a port went down or came back, or the device did.
// Devices, ports and tunnel ends that are not in the topology are ignored.
func (a *Assembler) Add(batch *reading.Batch, now time.Time) (statusChanged bool) {
	node, known := a.topology.NodeNamed(batch.Device)
	if !known || !a.watched[node] {
		return false
	}
	wasAlive, fresh := a.alive[node].observed(now, a.staleAfter).Get()
	statusChanged = (wasAlive && fresh) == batch.Lost
	a.alive[node].set(!batch.Lost, false, now)
	for i := range batch.Readings {
		switch r := &batch.Readings[i]; {
		case r.Metric == profile.TunnelOctets:
			a.addTunnel(node, r, now)
		case r.Subject == "" && r.Unknown:
			for _, link := range a.topology.Nodes[node].Out {
				a.addPort(link, r, now)
			}
		default:
			if link, cabled := a.topology.LinkAt(node, r.Subject); cabled && a.addPort(link, r, now) {
				statusChanged = true
			}
		}
	}
	return statusChanged
}

func (a *Assembler) addPort(link fabric.LinkID, r *reading.Reading, now time.Time) (statusChanged bool) {
	switch p, far := &a.ports[link], &a.ports[link.Reverse()]; r.Metric {
	case profile.OutOctets:
		if measured, isNew := p.out.add(r, now); isNew {
			p.sent.add(measured, now)
		}
	case profile.InOctets:
		if measured, isNew := p.in.add(r, now); isNew && now.Sub(far.out.heardAt) > a.staleAfter/2 {
			far.sent.add(measured, now)
		}
	case profile.SpeedBps:
		p.speed.set(fabric.BitRate(r.Number), r.Unknown, now)
	case profile.Neighbour:
		p.neighbour.set(r.Text, r.Unknown, now)
	case profile.Up:
		wasUp := p.up.value || p.up.at.IsZero()
		p.up.set(r.Number != 0, r.Unknown, now)
		return !r.Unknown && p.up.value != wasUp
	}
	return false
}

func (a *Assembler) addTunnel(src fabric.NodeID, r *reading.Reading, now time.Time) {
	endpoint, _ := netip.ParseAddr(r.Subject) // what does not parse is no node's address either
	dst, known := a.nodeAt[endpoint]
	switch pair := (fabric.Pair{Src: src, Dst: dst}); {
	case r.Unknown:
		maps.DeleteFunc(a.tunnels, func(p fabric.Pair, _ *tunnel) bool { return known && p == pair || r.Subject == "" && p.Src == src })
	case known && dst != src:
		if a.tunnels[pair] == nil {
			a.tunnels[pair] = &tunnel{}
		}
		if measured, isNew := a.tunnels[pair].counter.add(r, now); isNew {
			a.tunnels[pair].sent.add(measured, now)
		}
	}
}

// Snapshot returns the state of the fabric as of now.
func (a *Assembler) Snapshot(now time.Time) *fabric.Snapshot {
	s := &fabric.Snapshot{
		Time: now, Topology: a.topology, Jobs: a.jobs.observed(now, a.staleAfter),
		Reporting: make([]bool, len(a.alive)), Links: make([]fabric.LinkState, len(a.ports)),
	}
	for node := range a.alive {
		alive, fresh := a.alive[node].observed(now, a.staleAfter).Get()
		s.Reporting[node] = alive && fresh
	}
	for link := range a.ports {
		s.Links[link] = a.linkState(fabric.LinkID(link), now)
	}
	for _, pair := range slices.SortedFunc(maps.Keys(a.tunnels), fabric.Pair.Compare) {
		s.Tunnels = append(s.Tunnels, fabric.TunnelState{Pair: pair, Sent: a.tunnels[pair].sent.observed(now, a.staleAfter)})
	}
	return s
}

func (a *Assembler) linkState(link fabric.LinkID, now time.Time) fabric.LinkState {
	near, far := &a.ports[link], &a.ports[link.Reverse()]
	speed := near.speed
	if !a.watched[a.topology.Links[link].From] { // a NIC is seen from its switch
		speed = far.speed
	}
	// The end with the better information decides. Between equals, down wins.
	up, other := near.up.observed(now, a.staleAfter), far.up.observed(now, a.staleAfter)
	if other.Quality > up.Quality || other.Quality == up.Quality && !other.Value {
		up = other
	}
	return fabric.LinkState{
		Up: up, Sent: near.sent.observed(now, a.staleAfter),
		Speed: speed.observed(now, a.slowStaleAfter), Neighbour: near.neighbour.observed(now, a.slowStaleAfter),
	}
}
