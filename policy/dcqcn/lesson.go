package dcqcn

import (
	"math"
	"math/rand/v2"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/trafficgen"
	"github.com/autopilot/autopilot/twin"
)

// anyDevices is what training takes the devices to hold.
var anyDevices, _ = congestion.AnySwitch.And(congestion.MLX5)

// stock is SONiC's lossless profile with mlx5's parameters, as a fabric that nobody has tuned may have.
var stock = congestion.Setting{1 << 20, 2 << 20, 5, 300, 4, 5, 50, 1019}

// A lesson is a generated workload, on which the packet engine tries settings.
type lesson struct {
	twin.Case
	shape
	usual congestion.Setting // the twin's defaults
	seed  uint64
}

func newLesson(random *rand.Rand, mice bool) (*lesson, error) {
	s, err := scenario.Parse("a generated workload", []byte(trafficgen.Congested(random, mice)))
	if err != nil {
		return nil, err
	}
	l := &lesson{Case: twin.Case{Topology: s.Topology, RoCE: s.RoCE, Jobs: s.Jobs, Flows: s.Flows}, shape: shapeOf(s.Topology, s.Jobs, s.RoCE.SwitchBuffer), seed: random.Uint64()}
	l.usual = congestion.Of(s.RoCE, l.rate)
	return l, nil
}

// A result is how a lesson went under one setting.
type result struct {
	dials               congestion.Dials
	logTime, logLatency float64
	symptoms
}

func (r result) cost(latencyWeight float64) float64 { return r.logTime + latencyWeight*r.logLatency }

func (l *lesson) setting(dials congestion.Dials) congestion.Setting {
	return anyDevices.Fit(dials.Setting(l.rate), l.usual)
}

func (l *lesson) play(setting congestion.Setting, runs int) (result, error) {
	c := l.Case
	c.RoCE = anyDevices.Apply(setting, *c.RoCE, []fabric.BitRate{l.rate})
	f, err := twin.Predict(c, twin.Options{Engine: twin.Packet, Seed: l.seed, Runs: runs})
	if err != nil {
		return result{}, err
	}
	var time fabric.Seconds
	for _, job := range f.Jobs {
		time += job.Iteration.Mean / fabric.Seconds(len(f.Jobs))
	}
	r := result{dials: setting.Dials(l.rate), logTime: math.Log(float64(time)), symptoms: l.symptomsOf(c.Topology, readingsOf(c.Topology, f.Ports))}
	if len(c.Flows) > 0 {
		r.logLatency = math.Log(float64(f.MeanCompletion))
	}
	return r, nil
}

// readingsOf is what the switches and the NICs' agents would report of a forecast. No agent counts pauses.
func readingsOf(topology *fabric.Topology, ports []twin.PortForecast) []twin.Reading {
	known := func(value float64) twin.Mean { return twin.Mean{Value: value, Count: 1} }
	readings := make([]twin.Reading, len(ports))
	for id, p := range ports {
		readings[id] = twin.Reading{SentBps: known(float64(p.Sent)), Pauses: known(p.Pauses)}
		if r := &readings[id]; topology.Nodes[topology.Links[id].From].IsSwitch() {
			r.Marks, r.QueuePeakBytes = known(p.Marks), known(p.PeakQueueBytes)
		} else {
			r.Notices = known(p.Notices)
		}
	}
	return readings
}

// advice is the setting that the policy would choose on seeing a result.
func (l *lesson) advice(critic *learned.Critic, seen result, latencyWeight float64) (congestion.Setting, error) {
	dials, err := consult(critic, l.values(seen.symptoms), seen.dials, latencyWeight).best(asTheyAre)
	return l.setting(dials), err
}
