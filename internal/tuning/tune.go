// Package tuning searches ECN thresholds and DCQCN parameters for a workload in the twin.
package tuning

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/twin"
)

// mouseBytes is the size below which a flow's time counts as latency.
const mouseBytes = 100_000

// A Goal is what [Tune] lowers.
type Goal uint8

// The goals.
const (
	UsualGoal    Goal = iota // LeastTime for jobs, and for flows LeastProduct if some are small
	LeastTime                // Performance.Time
	LeastLatency             // Performance.Latency
	LeastProduct             // of the two
)

// Options control [Tune]. The zero value searches all that common switches and NICs can hold.
type Options struct {
	Goal Goal
	// MaxTime and MaxLatency bound those of a [Performance], unless they are zero, and MaxPauses unless it is nil.
	MaxTime, MaxLatency fabric.Seconds
	MaxPauses           *float64
	// Knobs says what may be turned, and to which values.
	Knobs map[fabric.KnobKind]fabric.Bounds
	// Evaluations is the most runs of the packet engine, and Screenings the settings that the fluid engine tries
	// before. Zero is as many as take a minute or two, up to 60 and 300. Screenings below zero is none.
	Evaluations, Screenings int
	Seed                    uint64
	Progress                func(done, total int) // may be nil
}

// A Performance is how a workload fares under some settings, as means over runs.
type Performance struct {
	// Time is the jobs' mean iteration time or, without jobs, the flows' makespan. It is infinite after a deadlock.
	Time fabric.Seconds
	// Latency is the mean completion time of flows under 100 kB or, if there are none, the time that a packet waits in queues.
	Latency fabric.Seconds
	Pauses  float64
}

// A Trial is one setting that was tried.
type Trial struct {
	RoCE *fabric.RoCE
	Performance
	Screened bool // in the fluid engine, and perhaps on a shortened workload
}

// A Result is the result of [Tune].
type Result struct {
	// Before and After were measured on the same fresh seeds. They are equal if nothing better was found.
	Before, After Trial
	Goal          Goal // never UsualGoal
	Met           bool // whether After keeps the bounds
	Trials        []Trial
	// The packet engine made Evaluations runs, Runs of them for After.
	Evaluations, Runs int
	// Shortened is the factor by which sizes and times were divided for that engine.
	Shortened float64
}

// ErrNothingToTune says that a case has no congestion control, or nothing for it to act on.
var ErrNothingToTune = errors.New("there is nothing to tune")

// Tune searches switches' ECN thresholds and NICs' DCQCN parameters together, by Bayesian optimisation. It screens
// in the fluid engine, goes on in the packet engine, and confirms the best few there on fresh seeds.
func Tune(ctx context.Context, c twin.Case, options Options) (Result, error) {
	t, err := newTuner(ctx, c, options)
	if err != nil {
		return Result{}, err
	}
	for _, stage := range []func() error{t.screen, t.search, t.confirm} {
		if err := stage(); err != nil {
			return Result{}, err
		}
	}
	return t.result, nil
}

func usualGoal(c twin.Case) Goal {
	if len(c.Jobs) == 0 && countMice(c.Flows) > 0 {
		return LeastProduct
	}
	return LeastTime
}

func countMice(flows []fabric.Flow) (count int) {
	for _, flow := range flows {
		if flow.Size < mouseBytes {
			count++
		}
	}
	return count
}

// Cost is the figure that a goal lowers, in seconds or their square.
func (p Performance) Cost(goal Goal) float64 {
	switch goal {
	case LeastLatency:
		return float64(p.Latency)
	case LeastProduct:
		return float64(p.Time * p.Latency)
	}
	return float64(p.Time)
}

// PerformanceOf reads a forecast of the fluid or the packet engine.
func PerformanceOf(c twin.Case, f twin.Forecast) Performance {
	p := Performance{Pauses: f.Pauses}
	for _, job := range f.Jobs {
		p.Time += job.Iteration.Mean / fabric.Seconds(len(f.Jobs))
	}
	p.Time = cmp.Or(p.Time, f.Makespan.Mean)
	mice := countMice(c.Flows)
	for i, flow := range c.Flows {
		if flow.Size < mouseBytes {
			p.Latency += f.Completion[i] / fabric.Seconds(mice)
		}
	}
	if mice == 0 {
		p.Latency = queueing(c, f)
	}
	if f.Deadlock != "" {
		p.Time = fabric.Seconds(math.Inf(1))
	}
	return p
}

// queueing is, by Little's law, all that waits over all that enters. One packet's time on the wire keeps it above zero.
func queueing(c twin.Case, f twin.Forecast) fabric.Seconds {
	var waiting, entering float64
	for id, port := range f.Ports {
		if waiting += port.MeanQueueBytes; !c.Topology.Nodes[c.Topology.Links[id].From].IsSwitch() {
			entering += port.Sent.BytesPerSecond()
		}
	}
	packet := float64(cmp.Or(c.RoCE, new(fabric.DefaultRoCE())).Packet.Payload)
	return fabric.Seconds(waiting/max(entering, 1) + packet/congestion.Rates(c.Topology)[0].BytesPerSecond())
}
