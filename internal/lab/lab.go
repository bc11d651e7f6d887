// Package lab emulates a fabric. Each switch, and under congestion each NIC, is a gNMI target on a port
// of its own, and the job list is served as a scheduler would. What really happens (hashes, events,
// iteration times) reaches a daemon only through those protocols.
package lab

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/scenario"
)

const (
	// tick is how often lab time moves on when nobody is asking.
	tick = 2 * time.Millisecond
	// maxCatchUp is how long the lab computes at a stretch. If that is not enough, lab time runs slower than was asked.
	maxCatchUp = 50 * time.Millisecond
	// maxSwitches bounds the listeners, and likewise those of NICs.
	maxSwitches = 2048
)

// Options vary a lab.
type Options struct {
	Seed  uint64  // for the switches' hash
	Speed float64 // lab seconds per second
	// FirstPort, unless it is zero, gives the switches consecutive ports, so that they are the same at every start.
	FirstPort int
	// End, unless it is zero, is the lab time at which time stands still.
	End fabric.Seconds
	// Switches says how each switch behaves, and what Fault a NIC has. One that is missing is the zero value.
	Switches map[fabric.NodeID]Switch
}

// A Switch is what kind of device a switch is.
type Switch struct {
	Dialect string // one of Dialects; empty for "lab"
	GRIBI   bool   // whether the daemon is told to write its routes by gRIBI, which every switch speaks
	Fault   Fault
}

// A Lab is safe for concurrent use.
type Lab struct {
	scenario *scenario.Scenario
	options  Options
	targets  Targets
	devices  []*device
	nics     []*nic
	sampling sync.Mutex // taken before the other
	stop     chan struct{}
	workers  sync.WaitGroup

	mutex       sync.Mutex
	world       *world.World
	started     time.Time      // what devices stamp lab time zero as
	origin      time.Time      // when lab time would have been zero, had it never fallen behind
	end         fabric.Seconds // lab time stops here
	ended       chan struct{}  // and then this is closed
	isEnded     bool
	schedules   map[string]fabric.Schedule // by job: those that the launcher has taken up
	sets        int
	illegalSets int
	rebooted    []*device // whose gRIBI servers have yet to forget
	flushedAt   fabric.Seconds
	latches     []*latch // none, unless a switch is SONiC
	changedNS   int64    // when the version last changed
	version     uint64
	watches     []watch // by node
}

// A watch is how the subscriptions of one device learn that it has something new to show.
type watch struct {
	version uint64
	changed chan struct{}
}

// Start runs the scenario, with every switch listening on a loopback port.
func Start(s *scenario.Scenario, options Options) (*Lab, error) {
	var switches, nics []fabric.NodeID
	for id := range s.Topology.Nodes {
		if s.Topology.Nodes[id].IsSwitch() {
			switches = append(switches, fabric.NodeID(id))
		} else if s.Congestion && len(s.Topology.Nodes[id].Out) > 0 {
			nics = append(nics, fabric.NodeID(id))
		}
	}
	if len(nics) > maxSwitches {
		return nil, s.Place.Errorf("the topology has %d NICs, and the lab models congestion for up to %d; use fewer, or remove `ecn` and `dcqcn` from `roce`", len(nics), maxSwitches)
	}
	if len(switches) == 0 || len(switches) > maxSwitches {
		return nil, s.Place.Errorf("the topology has %d switches; the lab emulates 1 to %d", len(switches), maxSwitches)
	}
	if s.StatePlace != (input.Place{}) {
		return nil, s.StatePlace.Errorf("the lab starts intact and under plain ECMP; remove this key, or fail the element in `events`")
	}
	if err := checkSpeeds(s); err != nil {
		return nil, err
	}
	deaf := slices.DeleteFunc(slices.Clone(nics), func(nic fabric.NodeID) bool { return options.Switches[nic].Fault != NoDCQCN })
	l := &Lab{scenario: s, options: options, stop: make(chan struct{}), end: cmp.Or(options.End, engine.Never), ended: make(chan struct{}), world: world.New(s, options.Seed, deaf...)}
	if kmax := l.startupValue(fabric.ECNMaxBytes); kmax > bufferBytes {
		return nil, s.Place.Errorf("kmax is %v at the NICs' rate, and the lab's switches hold up to %v; give less", fabric.Bytes(kmax), fabric.Bytes(bufferBytes))
	}
	for _, node := range nics {
		l.nics = append(l.nics, newNIC(l, node, options.Switches[node].Fault))
	}
	for node := range s.Topology.Nodes {
		l.watches = append(l.watches, watch{l.world.VersionOf(fabric.NodeID(node)), make(chan struct{})})
	}
	l.started, l.schedules = time.Now(), map[string]fabric.Schedule{}
	l.origin, l.changedNS = l.started, l.started.UnixNano()
	nodeAt := s.Topology.NodesByAddress()
	l.targets = Targets{FirstPort: options.FirstPort, Count: len(switches) + len(nics)}
	for _, node := range switches {
		l.devices = append(l.devices, newDevice(l, node, nodeAt, options.Switches[node]))
	}
	for i, d := range l.devices {
		if err := l.targets.Serve(s.Topology, d.node, d.server(), d.gribi.Register); err != nil {
			l.Close()
			return nil, err
		}
		d.describe(&l.targets.Devices[i])
	}
	for _, n := range l.nics {
		if err := l.targets.Serve(s.Topology, n.node, n.server()); err != nil {
			l.Close()
			return nil, err
		}
		l.targets.Devices[len(l.targets.Devices)-1].Profile = profile.NIC
	}
	l.workers.Go(l.keepTime)
	return l, nil
}

// Devices says where each switch listens, and then each NIC.
func (l *Lab) Devices() []fabric.Device { return l.targets.Devices }

// Close stops all switches.
func (l *Lab) Close() {
	close(l.stop)
	l.targets.Close()
	l.workers.Wait()
}

func (l *Lab) keepTime() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	const stillFor, longestUnsampled = 100 * time.Millisecond, 2 * time.Second
	var version uint64
	var changedAt, sampledAt time.Time
	for {
		select {
		case <-l.stop:
			return
		case <-ticker.C:
			var rebooted []*device
			l.now(func() {
				if rebooted, l.rebooted = l.rebooted, nil; version != l.version {
					version, changedAt = l.version, time.Now()
				}
			})
			for _, d := range rebooted {
				d.gribi.Reboot() // apart from the lab's mutex, which gRIBI takes while it holds its own
			}
			// In real time a burst of writes gets one sample, or samples would take a core from the devices all the while.
			if isStill := time.Since(changedAt) >= stillFor; isStill || l.options.Speed > 1 || time.Since(sampledAt) >= longestUnsampled {
				l.resample()
				sampledAt = time.Now()
			}
		}
	}
}

// awaitEffect holds back the answer to a write of ECN or DCQCN until its sample is in force, if the lab is sped up. Otherwise
// many of the daemon's intervals could pass meanwhile. In real time a device answers at once, as a real one does.
func (l *Lab) awaitEffect() {
	if l.options.Speed > 1 {
		l.resample()
	}
}

// resample brings the effect of congestion up to date, while lab time goes on.
func (l *Lab) resample() {
	if !l.scenario.Congestion {
		return
	}
	var wanted uint64
	l.now(func() { wanted, _ = l.world.Samples() })
	l.sampling.Lock()
	defer l.sampling.Unlock()
	var sample *world.Sample
	l.now(func() {
		if _, inForce := l.world.Samples(); inForce < wanted { // later writes wait for their own
			sample = l.world.DueSample()
		}
	})
	if sample != nil {
		sample.Play()
		l.now(func() { l.world.Adopt(sample) })
	}
}

// now runs do with the lab to itself and its time brought up to the clock.
func (l *Lab) now(do func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	began := time.Now()
	for due := min(fabric.Seconds(began.Sub(l.origin).Seconds()*l.options.Speed), l.end); !l.step(due); {
		if time.Since(began) > maxCatchUp {
			l.origin = time.Now().Add(-(l.world.Now() / fabric.Seconds(l.options.Speed)).Duration())
			break
		}
	}
	if !l.isEnded && l.world.Now() >= l.end {
		close(l.ended)
		l.isEnded = true
	}
	l.playMishaps()
	l.announce()
	do()
	l.playMishaps()
	l.announce()
}

// announce wakes the subscriptions of the devices that a change of the world concerns.
func (l *Lab) announce() {
	if l.version == l.world.Version() {
		return
	}
	l.version, l.changedNS = l.world.Version(), l.stampNS()
	for node, w := range l.watches {
		if version := l.world.VersionOf(fabric.NodeID(node)); version != w.version {
			close(w.changed)
			l.watches[node] = watch{version, make(chan struct{})}
		}
	}
}

func (l *Lab) stampNS() int64 { return l.started.Add(l.world.Now().Duration()).UnixNano() }

// Play makes an event happen now.
func (l *Lab) Play(event scenario.Event) {
	l.now(func() { l.world.Play(event) })
	l.resample()
}

// Time is the lab time.
func (l *Lab) Time() (t fabric.Seconds) {
	l.now(func() { t = l.world.Now() })
	return t
}

// Ended is closed when lab time stands still.
func (l *Lab) Ended() <-chan struct{} { return l.ended }

// Freeze stops lab time for good, and times the jobs under the forwarding that is in force.
func (l *Lab) Freeze() {
	l.sampling.Lock()
	defer l.sampling.Unlock()
	l.now(func() {
		l.end = l.world.Now()
		l.world.Settle()
	})
}
