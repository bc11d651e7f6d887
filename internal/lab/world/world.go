// Package world is what really happens in the lab's fabric, in lab time. It has no clock
// and no socket, and only the lab and tests may know what it knows.
package world

import (
	"math"
	"slices"
	"strconv"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
)

// traffic is a scenario's jobs or its demands.
type traffic interface {
	// advance returns the time reached, which falls short if there was much to do.
	advance(to fabric.Seconds) fabric.Seconds
	reroute(table *routing.Table)
	// carried gives each link's bytes so far, in the given slice if it is large enough.
	carried(bytes []float64) []float64
	// dropped counts the flows that the present routes do not deliver, and of those, the ones that have no path at all.
	dropped() (all, cutOff int)
}

// A World is not safe for concurrent use.
type World struct {
	Topology *fabric.Topology

	now     fabric.Seconds
	events  []scenario.Event // still to come
	traffic traffic
	jobs    *jobs    // nil if the traffic is demands
	demands *demands // and the reverse

	congested *congested // nil unless the scenario calls for it
	incidents incidents
	mirrors   mirrors

	failed   map[string]fabric.Element // by identity
	disabled []bool                    // by link: whether the port that it leaves is shut
	nodeDown []bool
	settings fabric.Settings
	table    *routing.Table
	versions versions
	flips    []uint64 // by link: how often it has gone down or up

	carried   []float64
	octets    []uint64
	countedAt fabric.Seconds

	blackHoledSince fabric.Seconds
	longestHole     fabric.Seconds
}

// versions count the changes to anything but a counter: all of them, those that every switch may show, and those that only one device does.
type versions struct {
	all, shared uint64
	byNode      []uint64
}

// New returns the world of a scenario at time zero, with its jobs already under way. The deaf NICs run no DCQCN.
func New(s *scenario.Scenario, seed uint64, deaf ...fabric.NodeID) *World {
	w := &World{
		Topology: s.Topology, events: s.Events, failed: map[string]fabric.Element{}, countedAt: -1, blackHoledSince: -1,
		disabled: make([]bool, len(s.Topology.Links)), nodeDown: make([]bool, len(s.Topology.Nodes)), octets: make([]uint64, len(s.Topology.Links)),
		settings: fabric.Settings{Knobs: s.Settings.Knobs}, mirrors: mirrors{settleAt: map[fabric.LinkID]fabric.Seconds{}}, flips: make([]uint64, len(s.Topology.Links)),
	}
	w.table = routing.New(s.Topology, w.lit(), w.settings)
	w.incidents, w.versions.byNode = newIncidents(s.Topology), make([]uint64, len(s.Topology.Nodes))
	if len(s.Demands.Rows) > 0 {
		w.demands = newDemands(s, w.table)
		w.traffic = w.demands
	} else {
		const labSalt = 0x6c6162 // keeps the lab's hash from being one that a twin with the same seed tries
		w.jobs = newJobs(s, w.table, routing.Mix(labSalt, seed))
		w.traffic = w.jobs
		flows := s.Flows
		if s.Congestion {
			var small mice
			small, flows = splitMice(s.Topology, flows)
			w.congested = newCongested(s, small)
			for _, nic := range deaf {
				w.congested.deaf[nic] = true
			}
			w.Resample()
		}
		w.jobs.begin(flows)
		w.countedAt = -1
	}
	return w
}

// Now is the lab time.
func (w *World) Now() fabric.Seconds { return w.now }

// Version changes whenever anything but a counter does.
func (w *World) Version() uint64 { return w.versions.all }

// VersionOf changes whenever anything but a counter does that a node may show.
func (w *World) VersionOf(node fabric.NodeID) uint64 {
	if w.Topology.Nodes[node].IsSwitch() {
		return w.versions.shared + w.versions.byNode[node]
	}
	return w.versions.byNode[node]
}

// Table is how the fabric forwards now.
func (w *World) Table() *routing.Table { return w.table }

// NodeDown reports whether a node has failed as a whole.
func (w *World) NodeDown(node fabric.NodeID) bool { return w.nodeDown[node] }

// Step moves towards a time and plays the events on the way. It does a bounded
// amount of work, and reports whether it has arrived.
func (w *World) Step(to fabric.Seconds) bool {
	stop := min(to, w.incidents.nextFlip(), w.mirrors.nextSettling())
	if len(w.events) > 0 {
		stop = min(stop, w.events[0].At)
	}
	if stop > w.now {
		w.now = w.traffic.advance(stop)
	}
	if w.incidents.flip(w.now) || w.mirrors.nextSettling() <= w.now {
		w.converge()
	}
	for len(w.events) > 0 && w.events[0].At <= w.now {
		w.Play(w.events[0])
		w.events = w.events[1:]
	}
	return w.now >= to
}

// Play makes an event happen now.
func (w *World) Play(event scenario.Event) {
	if event.Job != "" {
		w.startOrStop(event)
		return
	}
	w.playIncident(event)
	// A node is restored under its own name; a cable under any that it goes by.
	switch element := event.Element; {
	case event.Incident.Kind != "":
	case element.Nodes != nil:
		w.setFailed(element.Name, element, !event.Restore)
	default:
		for _, link := range element.Links {
			w.setFailed("\x00"+strconv.Itoa(int(link)), fabric.Element{Links: []fabric.LinkID{link}}, !event.Restore)
		}
	}
	w.converge()
}

func (w *World) startOrStop(event scenario.Event) {
	if job, changed := w.Running().Play(event); changed {
		w.jobs.follow(job)
		w.reroute()
	}
}

func (w *World) setFailed(identity string, element fabric.Element, failed bool) {
	if w.failed[identity] = element; !failed {
		delete(w.failed, identity)
	}
}

// Configure replaces one device's settings and the list of links whose ports it has shut.
func (w *World) Configure(node fabric.NodeID, settings fabric.Settings, shut []fabric.LinkID) {
	before, isSwitch := w.settings, w.Topology.Nodes[node].IsSwitch()
	w.settings = before.Holding(node, settings)
	showsElsewhere := w.Topology.CircuitSwitch(node) != nil ||
		isSwitch && !slices.Equal(routing.Metrics(w.Topology, before), routing.Metrics(w.Topology, w.settings))
	for _, link := range w.Topology.Nodes[node].Out {
		showsElsewhere = showsElsewhere || w.disabled[link] != slices.Contains(shut, link)
		w.disabled[link] = slices.Contains(shut, link)
	}
	w.versions.byNode[node]++
	switch w.turnMirrors(node); {
	case showsElsewhere:
		w.converge()
	case isSwitch:
		w.table = w.table.With(w.settings)
		w.reroute()
	default: // a NIC's knobs move no traffic
		w.wantSample()
		w.versions.all++
	}
}

// Settings are what all the switches hold.
func (w *World) Settings() fabric.Settings { return w.settings }

// converge recomputes forwarding. ECMP adapts at once. Configured entries stay in force
// even over a dead link, which is harsher than most switches and makes every missed withdrawal show.
func (w *World) converge() {
	capacity := w.lit()
	clear(w.nodeDown)
	for _, element := range w.failed {
		for _, link := range element.Links {
			capacity[link] = 0
		}
		for _, node := range element.Nodes {
			w.nodeDown[node] = true
			w.versions.byNode[node]++ // its links may have been down already
		}
	}
	for link, shut := range w.disabled {
		if shut {
			capacity[link], capacity[fabric.LinkID(link).Reverse()] = 0, 0
		}
	}
	w.incidents.show(capacity)
	if slices.Equal(capacity, w.table.Capacity()) {
		w.table = w.table.With(w.settings)
	} else {
		for link, before := range w.table.Capacity() {
			if (before > 0) != (capacity[link] > 0) {
				w.flips[link]++
			}
			if before != capacity[link] {
				w.versions.byNode[w.Topology.Links[link].From]++
			}
		}
		w.table = routing.New(w.Topology, capacity, w.settings)
	}
	w.versions.shared++
	w.reroute()
}

// reroute puts the traffic on the present table.
func (w *World) reroute() {
	w.traffic.reroute(w.table)
	w.impair()
	w.wantSample()
	w.versions.all++

	w.longestHole = w.LongestBlackHole()
	if all, cutOff := w.traffic.dropped(); all == cutOff {
		w.blackHoledSince = -1
	} else if w.blackHoledSince < 0 {
		w.blackHoledSince = w.now
	}
}

// BlackHoled counts the flows that do not arrive although there is a path, and those for which there is none.
func (w *World) BlackHoled() (blackHoled, cutOff int) {
	all, cutOff := w.traffic.dropped()
	return all - cutOff, cutOff
}

// LongestBlackHole is the longest time so far for which some flow was black-holed without a break.
func (w *World) LongestBlackHole() fabric.Seconds {
	if w.blackHoledSince < 0 {
		return w.longestHole
	}
	return max(w.longestHole, w.now-w.blackHoledSince)
}

// Transitions counts how often a link has gone down or come up.
func (w *World) Transitions(link fabric.LinkID) uint64 { return w.flips[link] }

// Octets is the counter of a link's sending port.
func (w *World) Octets(link fabric.LinkID) uint64 {
	if w.countedAt != w.now {
		w.carried, w.countedAt = w.traffic.carried(w.carried), w.now
		for i, bytes := range w.carried {
			if w.congested != nil {
				bytes += w.congested.miceOctets(i, w.now)
			}
			w.octets[i] = max(w.octets[i], uint64(math.Round(bytes))) // rounding must never turn a counter back
		}
	}
	return w.octets[link]
}
