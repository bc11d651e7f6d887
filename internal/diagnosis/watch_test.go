package diagnosis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/telemetry/assembly"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
	"github.com/autopilot/autopilot/twin"
)

// flaws are those of the telemetry. The zero value has none.
type flaws struct {
	stampNoise  float64 // seconds, either way
	lostBatches float64 // the part of them
	missing     float64 // the part of the ports' counters that are never sent
	mute        bool    // whether one switch sends nothing
}

const sampleSeconds = 0.5 // and an interval is two samples

// A watcher samples a world's switches, each at a moment of its own, and assembles snapshots as the daemon does.
type watcher struct {
	flaws
	world     *world.World
	scenario  *scenario.Scenario
	known     twin.Case
	random    *rand.Rand
	assembler *assembly.Assembler
	history   History

	switches []fabric.NodeID
	phases   map[fabric.NodeID]float64
	absent   map[[2]int]bool // by link and metric
	samples  int
}

var epoch = time.Unix(1_700_000_000, 0)

func watch(s *scenario.Scenario, w *world.World, f flaws, seed uint64) *watcher {
	v := &watcher{flaws: f, world: w, scenario: s, random: rand.New(rand.NewPCG(seed, 1)), phases: map[fabric.NodeID]float64{}, absent: map[[2]int]bool{}}
	for id := range s.Topology.Nodes {
		if node := fabric.NodeID(id); s.Topology.Nodes[id].IsSwitch() {
			v.switches, v.phases[node] = append(v.switches, node), sampleSeconds*v.random.Float64()
		}
	}
	v.assembler = assembly.New(s.Topology, v.switches, sampleSeconds*1000*time.Millisecond)
	slices.SortFunc(v.switches, func(a, b fabric.NodeID) int { return cmp.Compare(v.phases[a], v.phases[b]) })
	if f.mute {
		v.switches = v.switches[1:]
	}
	return v
}

func (v *watcher) stepTo(seconds float64) time.Time {
	for arrived := false; !arrived; {
		arrived = v.world.Step(fabric.Seconds(seconds))
	}
	v.world.Resample()
	return epoch.Add(fabric.Seconds(seconds).Duration())
}

func (v *watcher) run(intervals int) Past {
	for range 2 * intervals {
		for _, node := range v.switches {
			now := v.stepTo(float64(v.samples)*sampleSeconds + v.phases[node])
			if v.random.Float64() >= v.lostBatches && v.assembler.Add(v.batch(node, now), now) {
				v.observe(now, false)
			}
		}
		if v.samples++; v.samples%2 == 0 {
			v.observe(v.stepTo(float64(v.samples)*sampleSeconds), true)
		}
	}
	return v.history.Past()
}

func (v *watcher) observe(now time.Time, tick bool) {
	var jobs []fabric.Job
	for i, job := range v.scenario.Jobs {
		if v.world.Running().Is[i] && job.Name != "unlisted" {
			jobs = append(jobs, job)
		}
	}
	v.assembler.SetJobs(jobs, now)
	v.known.Settings = v.world.Settings()
	v.history.Observe(v.assembler.Snapshot(now), tick, v.known)
}

func (v *watcher) batch(node fabric.NodeID, now time.Time) *reading.Batch {
	topology := v.world.Topology
	b := &reading.Batch{Device: topology.Nodes[node].Name}
	stamp := now.UnixNano() + int64(1e9*v.stampNoise*(2*v.random.Float64()-1))
	for _, link := range topology.Nodes[node].Out {
		port, _ := topology.PortOf(link)
		if topology.Dark(link, v.world.Settings()) {
			continue
		}
		add := func(metric profile.Metric, number uint64) {
			key := [2]int{int(link), int(metric)}
			if _, drawn := v.absent[key]; !drawn {
				v.absent[key] = metric != profile.Up && v.random.Float64() < v.missing
			}
			if !v.absent[key] {
				b.Readings = append(b.Readings, reading.Reading{Metric: metric, Subject: port, StampNS: stamp, Number: number})
			}
		}
		out, in := v.world.Counters(link), v.world.Counters(link.Reverse())
		add(profile.Up, uint64(min(v.world.Table().Capacity()[link], 1)))
		add(profile.SpeedBps, uint64(v.world.Speed(link)))
		add(profile.OutOctets, out.Octets)
		add(profile.InOctets, in.Octets)
		add(profile.OutDiscards, out.Drops)
		add(profile.InErrors, in.Errors)
		add(profile.ECNMarks, out.Marks)
		add(profile.PausesReceived, out.Pauses)
		add(profile.PausesSent, in.Pauses)
		add(profile.Flaps, v.world.Transitions(link))
	}
	return b
}

// truePath is the lab's own.
func truePath(w *world.World, q *inquiry, f *hashed) []fabric.LinkID {
	return w.Path(slices.Index(q.jobs, f.job), f.pair, f.key, slices.Index(f.flows, f))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
