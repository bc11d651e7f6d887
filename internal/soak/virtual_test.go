package soak

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/placing"
	"github.com/autopilot/autopilot/internal/policyspec"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

// A virtualLab runs the daemon's loop, arbiter and placer against the lab's world, with one interval to the second.
// Planning and writing take none of its time.
type virtualLab struct {
	t        testing.TB
	scenario *scenario.Scenario
	world    *world.World
	loop     *loop.Loop
	arbiter  *policy.Arbiter
	placer   *placing.Placer // nil for Slurm's best fit
	held     []fabric.Settings
	jobs     []fabric.Job // that run
	counted  []world.Counters

	referee referee
	stays   map[string]*stay // of the running jobs
	ended   []*stay
}

// A stay is one job's time on the cluster.
type stay struct {
	gpus, madeBefore int
	began            fabric.Seconds
	lasted, useful   fabric.Seconds
}

func newVirtualLab(t testing.TB, s *scenario.Scenario, seed uint64, policies []string) *virtualLab {
	v := &virtualLab{t: t, scenario: s, stays: map[string]*stay{}, counted: make([]world.Counters, len(s.Topology.Links))}
	for _, job := range s.Jobs {
		s.Events = append(s.Events, scenario.Event{At: engine.Never, Job: job.Name, Start: true})
	}
	v.world = world.New(s, seed)
	setup := recording.Header{ChangeCost: 0.01, Seed: seed, Loop: loop.Config{
		Topology: s.Topology, Apply: true, Settle: time.Second / 2, Tolerance: 0.03, LatchAfter: 3, Modes: map[string]loop.Mode{}, Abilities: abilitiesOf(t, s.Topology),
	}}
	for node := range s.Topology.Nodes {
		v.held = append(v.held, v.startupOf(fabric.NodeID(node)))
	}
	shipped := map[string]*models.File{models.CorrectionKind: models.Default(models.CorrectionKind)}
	for _, name := range policies {
		if name == placing.Name {
			v.placer = must(placing.New(placing.Options{Seed: seed, Model: models.Default(models.PlacementKind), Pinned: slices.Contains(policies, pinning.Name)}))(t)
			continue
		}
		setup.Loop.Modes[name] = loop.Automatic
		if kind := policyspec.ModelKinds[name]; kind != "" {
			shipped[kind] = models.Default(kind)
		}
	}
	v.loop, v.arbiter = loop.New(setup.Loop), daemon.NewArbiter(setup, shipped)
	return v
}

// abilitiesOf are those of devices in the lab's own dialect.
func abilitiesOf(t testing.TB, topology *fabric.Topology) []fabric.Abilities {
	var devices []fabric.Device
	for id, node := range topology.Nodes {
		device := fabric.Device{Node: fabric.NodeID(id), Address: "127.0.0.1:1", Profile: profile.NIC, Names: map[string]string{profile.Interface: "eth0"}} // never called
		if node.IsSwitch() {
			device.Profile, device.Names = "lab", map[string]string{"ecn_profile": "lossless"}
		}
		devices = append(devices, device)
	}
	a := must(actuator.New(topology, devices))(t)
	defer a.Close()
	return a.Abilities()
}

func (v *virtualLab) startupOf(id fabric.NodeID) fabric.Settings {
	topology, knobs := v.scenario.Topology, map[fabric.Knob]uint64{}
	startup, _ := v.world.Startup()
	for part, kind := range congestion.Kinds {
		if kind.OfNIC() != topology.Nodes[id].IsSwitch() {
			knobs[fabric.Knob{Node: id, Kind: kind}] = startup[part]
		}
	}
	for _, link := range topology.Nodes[id].Out {
		if !topology.Nodes[topology.Links[link].To].IsSwitch() {
			knobs[routing.ClassKnob(topology, link.Reverse())] = 0
		}
	}
	return fabric.Settings{Knobs: knobs}
}

func (v *virtualLab) now() time.Time { return time.Unix(1e9, 0).Add(v.world.Now().Duration()) }

func fresh[T any](value T) fabric.Observed[T] {
	return fabric.Observed[T]{Value: value, Quality: fabric.Fresh}
}

// observe is a tick, which must come a second after the last.
func (v *virtualLab) observe() {
	topology := v.scenario.Topology
	s := &fabric.Snapshot{Time: v.now(), Topology: topology, Jobs: fresh(v.jobs), Reporting: slices.Repeat([]bool{true}, len(topology.Nodes))}
	for id, link := range topology.Links {
		now, then := v.world.Counters(fabric.LinkID(id)), v.counted[id]
		state := fabric.LinkState{
			Up:     fresh(v.world.Table().Capacity()[id] > 0),
			Sent:   fabric.Meter{Rate: fresh(fabric.BitRate(8 * (now.Octets - then.Octets))), Bytes: float64(now.Octets), Span: v.world.Now()},
			Pauses: fresh(float64(now.Pauses - then.Pauses)),
		}
		if topology.Nodes[link.From].IsSwitch() {
			state.Marks, state.QueuePeak = fresh(float64(now.Marks-then.Marks)), fresh(fabric.Bytes(now.QueuePeakBytes))
		} else {
			state.Notices = fresh(float64(now.Notices - then.Notices))
		}
		s.Links, v.counted[id] = append(s.Links, state), now
	}
	v.step(loop.Observed{Snapshot: s, Tick: true})
}

func (v *virtualLab) step(event loop.Event) {
	for queue := []loop.Event{event}; len(queue) > 0; queue = queue[1:] {
		for _, effect := range v.loop.Step(v.now(), queue[0]) {
			switch e := effect.(type) {
			case loop.Report:
				if *narrate {
					v.t.Logf("%4.0fs %s %s: %.260s", float64(v.world.Now()), e.Kind, e.Policy, e.Text)
				}
				if e.Kind == loop.Changed {
					v.referee.hear(e.Policy, e.Change)
				}
			case loop.Persist:
				queue = append(queue, loop.Persisted{Entry: e.Entry})
			case loop.Read:
				queue = append(queue, loop.WasRead{State: actuator.State{Node: e.Node, Known: true, Settings: v.held[e.Node]}})
			case loop.Apply:
				node := e.Change.Devices()[0]
				v.held[node] = v.held[node].With(e.Change)
				v.world.Configure(node, v.held[node], nil)
				queue = append(queue, loop.Applied{State: actuator.State{Node: node, Known: true, Written: true, Settings: v.held[node]}})
			case loop.Plan:
				decision, err := v.arbiter.Decide(e.Situation)
				queue = append(queue, loop.Planned{Epoch: e.Situation.Epoch, Decision: decision, Err: err})
			}
		}
	}
}

// place gives a job its hosts, among those that no running job has.
func (v *virtualLab) place(job *fabric.Job) {
	topology := v.scenario.Topology
	c := twin.Case{Topology: topology, Capacity: v.world.Table().Capacity(), Settings: v.world.Settings(), Jobs: v.jobs}
	if v.placer != nil {
		*job = must(v.placer.Place(c, placing.Request{Job: *job}))(v.t)
		return
	}
	free := placing.UpHosts(c)
	for _, other := range v.jobs {
		free = slices.DeleteFunc(free, func(host fabric.HostID) bool { return slices.Contains(other.Ranks, fabric.Rank{Host: host}) })
	}
	job.Ranks = placing.OnHosts(topology, placing.NewTree(topology).BestFit(free, len(job.Ranks)))
}

func (v *virtualLab) play(event scenario.Event) {
	v.referee.fabricChanged()
	isIt := func(job fabric.Job) bool { return job.Name == event.Job }
	switch {
	case event.Start:
		v.scenario.Jobs = slices.Clone(v.scenario.Jobs)
		job := &v.scenario.Jobs[slices.IndexFunc(v.scenario.Jobs, isIt)]
		v.place(job)
		v.jobs = append(slices.Clip(v.jobs), *job)
		v.world.Reseat(v.scenario)
	case event.Job != "":
		v.jobs, v.ended = slices.DeleteFunc(slices.Clone(v.jobs), isIt), append(v.ended, v.stays[event.Job])
		delete(v.stays, event.Job)
	}
	v.world.Play(event)
	v.count()
}

// count brings the running jobs' stays up to date.
func (v *virtualLab) count() {
	for _, job := range v.world.Jobs() {
		s := v.stays[job.Name]
		if s == nil {
			gpus := len(v.jobs[slices.IndexFunc(v.jobs, func(j fabric.Job) bool { return j.Name == job.Name })].Ranks)
			s = &stay{gpus: gpus, madeBefore: job.Made, began: v.world.Now()}
			v.stays[job.Name] = s
		}
		s.lasted, s.useful = v.world.Now()-s.began, fabric.Seconds(job.Made-s.madeBefore)*job.Ideal
	}
}

// run plays a cluster under some policies. The slowdown is the mean over the jobs' stays of their time, over what their
// iterations would have taken alone and without aggregation. Stays too short to count iterations in are left out.
func run(t testing.TB, c cluster, seed uint64, policies ...string) (slowdown float64, quarrels []string) {
	const shortestStay = 20
	s := c.scenario(t, seed)
	first, events := s.RunningAtFirst(), takeEvents(s, func(scenario.Event) bool { return true })
	v := newVirtualLab(t, s, seed, policies)
	for i, job := range slices.Clone(s.Jobs) {
		if first.Is[i] {
			v.play(scenario.Event{Job: job.Name, Start: true})
		}
	}
	for second := fabric.Seconds(1); second <= fabric.Seconds(c.lastingS); second++ {
		v.world.Resample()
		for arrived := false; !arrived; {
			arrived = v.world.Step(second)
		}
		for v.count(); len(events) > 0 && events[0].At <= second; events = events[1:] {
			v.play(events[0])
		}
		v.observe()
	}
	stays := slices.DeleteFunc(slices.AppendSeq(v.ended, maps.Values(v.stays)), func(s *stay) bool { return s.lasted < shortestStay })
	for _, s := range stays {
		slowdown += float64(s.lasted/s.useful) / float64(len(stays))
	}
	return slowdown, v.referee.quarrels
}
