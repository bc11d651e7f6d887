// Package twin is the model of a fabric. [Predict] says how a workload will fare under
// any settings, [Trace] shows one run of it in time, and a [Gauge] reads from snapshots
// how it really fares.
//
// The switches' hash functions are unknown to it, so what depends on them is a [Range] over runs.
package twin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/models"
)

// A Case is a fabric, its state, its workload and the settings to try.
type Case struct {
	Topology *fabric.Topology
	Capacity []fabric.BitRate // by link, zero for one that is down; nil for the intact fabric
	Settings fabric.Settings
	RoCE     *fabric.RoCE // nil for the defaults
	Headers  bool         // whether the flow engine counts packet headers too, as the others always do
	// Calibration is what jobs' collectives really cost. Only the flow engine uses it, and so Auto then means that engine.
	Calibration fabric.Calibration
	// Correction, unless it is nil, is a learned model of what the flow engine leaves out of jobs' times. It too is only for that engine.
	Correction *models.File
	// Error is how far the model is off, up to 10: nine outcomes in ten are within this part of its figure. Zero leaves that to the correction, if there is one.
	Error float64

	Jobs    []fabric.Job
	Flows   []fabric.Flow
	Demands fabric.Demands // in place of jobs and flows; each row is one possible matrix
	// Background, by link, is load beside the demands, from traffic whose pairs are unknown. It may be nil.
	Background []fabric.BitRate
}

// maxError is the largest error that a case may state.
const maxError = 10

// Options control a prediction.
type Options struct {
	Engine Engine
	Seed   uint64
	// Runs is how many hash functions, and draws of random marking, to try. Predictions with one seed try the same
	// ones. Zero means one if the hash makes no difference, and otherwise up to 32, as many as take a second or so.
	Runs int
	// AverageMarking makes several runs the default also where only the marking of packets is random.
	AverageMarking bool
	// UnknownPhases starts the jobs at random moments in every second run, and together in the others.
	// RandomPhases does so in every run. Neither moves a job that has a schedule.
	UnknownPhases, RandomPhases bool
	// Iterations is how many the flow engine plays of each job that shares links. Zero means 12, or 48 if any has a schedule.
	Iterations int
	// Progress, if it is set, hears of each finished run. Calls may come from several goroutines, one at a time.
	Progress func(done, total int)
}

// A Range is an estimate with the least and the most that it may be.
type Range[T ~float64] struct{ Mean, Low, High T }

// Clamp returns the value in the range that is nearest to x.
func (r Range[T]) Clamp(x T) T { return min(max(x, r.Low), r.High) }

// gap is the distance between two ranges, and zero if they overlap.
func (r Range[T]) gap(other Range[T]) T { return max(r.Low-other.High, other.Low-r.High, 0) }

func rangeOver[V any, T ~float64](samples []V, value func(V) T) Range[T] {
	r := Range[T]{Low: value(samples[0]), High: value(samples[0])}
	for _, sample := range samples {
		v := value(sample)
		r = Range[T]{r.Mean + v/T(len(samples)), min(r.Low, v), max(r.High, v)}
	}
	r.Mean = r.Clamp(r.Mean) // rounding must not move the mean of equal values
	return r
}

// NoLink stands where no link can be named.
const NoLink fabric.LinkID = -1

// A Forecast is what the twin expects of a case. What never ends, because it is cut off or deadlocked, takes an infinite time.
type Forecast struct {
	Engine Engine // never Auto
	Runs   int
	Exact  bool // nothing in the case is random, so one run was made however many were asked for
	// RunCost is roughly how long one run takes on one core.
	RunCost fabric.Seconds

	Jobs           []JobForecast    // in the case's order
	Completion     []fabric.Seconds // by flow: from its start to its end, as the mean over runs
	MeanCompletion fabric.Seconds
	// Makespan is when the last flow ends or, if there are none, when every job has made one iteration.
	Makespan Range[fabric.Seconds]
	// MakespanInterval and PeakInterval hold nine outcomes in ten, as does a job's Interval.
	MakespanInterval Range[fabric.Seconds]
	PeakInterval     Range[float64]

	Pauses   float64        // PFC pause frames in a run
	Deadlock string         // describes the cycle of pauses, if any run had one
	Ports    []PortForecast // by link; nil in the flow engine

	Load []fabric.BitRate // by link: the mean over time, runs and demand rows
	// PeakUtilization is the busiest link's mean load over its capacity, as a range over runs or demand rows.
	PeakUtilization Range[float64]
	Busiest         fabric.LinkID  // the fullest link, or NoLink
	Undelivered     fabric.BitRate // the mean demand that is black-holed or has no path
}

// A JobForecast is what the twin expects of one job.
type JobForecast struct {
	Name      string
	Iteration Range[fabric.Seconds] // over runs
	// Interval holds nine outcomes in ten, whatever the hash, and with the model's own error as far as the case tells of that.
	Interval Range[fabric.Seconds]
	Ideal    fabric.Seconds // in the flow engine, on the intact fabric with no contention
	CutOff   bool           // some of its traffic does not arrive
	// Bottleneck is the fullest of the job's links, or NoLink if it uses none or is cut off. A link between
	// switches is named only where it is fuller than the job's NICs.
	Bottleneck fabric.LinkID
	// Collides means that the fabric would have room if flows were spread evenly, and it is hash collisions
	// that slow the job. Bottleneck is then just the link where they happen most often.
	Collides bool
}

// Predict forecasts iteration times, completion times and link loads. The same case and options give the same forecast.
func Predict(c Case, options Options) (Forecast, error) {
	if err := c.check(); err != nil {
		return Forecast{}, err
	}
	if len(c.Jobs)+len(c.Flows) > 0 {
		forecast, _, err := newModel(c, options).play()
		return forecast, err
	}
	if options.Engine == Fluid || options.Engine == Packet {
		return Forecast{}, &LimitError{options.Engine, "it needs jobs or flows, and demands have no packets", Flow}
	}
	return predictDemands(c), nil
}

func (c *Case) table() *routing.Table {
	if c.Capacity == nil {
		return routing.New(c.Topology, c.Topology.Capacities(), c.Settings)
	}
	return routing.New(c.Topology, c.Capacity, c.Settings)
}

func (c *Case) check() error {
	switch {
	case c.Topology == nil:
		return errors.New("the case has no topology; set Case.Topology")
	case c.Capacity != nil && len(c.Capacity) != len(c.Topology.Links):
		return fmt.Errorf("the case has %d capacities for %d links; start from Topology.Capacities", len(c.Capacity), len(c.Topology.Links))
	case len(c.Jobs)+len(c.Flows) > 0 && len(c.Demands.Rows) > 0:
		return errors.New("the case has demands as well as jobs or flows; give one kind of workload")
	case !(c.Error >= 0 && c.Error <= maxError):
		return fmt.Errorf("the case's error is %v; give 0 to %v", c.Error, maxError)
	}
	if slices.ContainsFunc(c.Calibration, func(r fabric.Regime) bool {
		return !(r.Efficiency > 0 && r.Efficiency <= 1 && r.Latency >= 0 && r.PerMessage >= 0)
	}) {
		return errors.New("a regime of the calibration is out of range; give an efficiency above 0 and up to 1, and no negative time")
	}
	for i := range c.Jobs {
		if err := c.Jobs[i].Check(c.Topology); err != nil {
			return err
		}
	}
	isNIC := func(node fabric.NodeID) bool {
		return node >= 0 && int(node) < len(c.Topology.Nodes) && !c.Topology.Nodes[node].IsSwitch()
	}
	for i, flow := range c.Flows {
		if !isNIC(flow.Src) || !isNIC(flow.Dst) || flow.Src == flow.Dst || flow.Size < 1 || !(flow.Start >= 0) {
			return fmt.Errorf("flow %d is not a message between two NICs; give it different ends, a size and a start of zero or more", i)
		}
	}
	for i, row := range c.Demands.Rows {
		if len(row) != len(c.Demands.Pairs) {
			return fmt.Errorf("demand row %d has %d rates for %d pairs; give one for each", i, len(row), len(c.Demands.Pairs))
		}
	}
	return nil
}
