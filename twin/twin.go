// Package twin is the model of a fabric. [Predict] says how a workload will fare
// under any settings, and a [Gauge] reads from snapshots how it really fares.
//
// The switches' hash functions are unknown to it, so what depends on them is a [Range].
package twin

import (
	"errors"
	"fmt"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

// A Case is a fabric, its state, its workload and the settings to try.
type Case struct {
	Topology *fabric.Topology
	Capacity []fabric.BitRate // by link, zero for one that is down; nil for the intact fabric
	Settings fabric.Settings
	Jobs     []fabric.Job
	Demands  fabric.Demands // each row is one possible matrix
}

// Options control how much a prediction explores. The zero value is a single run.
type Options struct {
	Seed uint64
	// Hashes is how many hash functions to try. Predictions with equal options try the same ones.
	Hashes int
	// UnknownPhases starts the jobs at random moments in every second run, and together in the others.
	UnknownPhases bool
}

// A Range is an estimate with the least and the most that it may be.
type Range[T ~float64] struct{ Mean, Low, High T }

// Clamp returns the value in the range that is nearest to x.
func (r Range[T]) Clamp(x T) T { return min(max(x, r.Low), r.High) }

// Gap is the distance between two ranges, and zero if they overlap.
func (r Range[T]) Gap(other Range[T]) T { return max(r.Low-other.High, other.Low-r.High, 0) }

func rangeOf[T ~float64](values []T) Range[T] {
	r := Range[T]{Low: values[0], High: values[0]}
	for _, value := range values {
		r = Range[T]{r.Mean + value/T(len(values)), min(r.Low, value), max(r.High, value)}
	}
	return r
}

// A Forecast is what the twin expects of a case.
type Forecast struct {
	Jobs []JobForecast    // in the case's order
	Load []fabric.BitRate // by link: the mean over time, hashes and demand rows
	// PeakUtilization is the busiest link's load over its capacity, as a range over demand rows.
	PeakUtilization Range[float64]
	Busiest         fabric.LinkID  // the link with the highest mean utilisation
	Undelivered     fabric.BitRate // the mean demand that is black-holed or has no path
}

// A JobForecast is what the twin expects of one job.
type JobForecast struct {
	Name      string
	Iteration Range[fabric.Seconds] // over hashes; infinite if the job is cut off
	Ideal     fabric.Seconds        // on the intact fabric with no contention
	CutOff    bool                  // some of its traffic does not arrive
}

// Predict forecasts iteration times and link loads. The same case and options give the same forecast.
func Predict(c Case, options Options) (Forecast, error) {
	if err := c.check(); err != nil {
		return Forecast{}, err
	}
	table := c.table()
	forecast := Forecast{Load: make([]fabric.BitRate, len(c.Topology.Links))}
	if len(c.Jobs) > 0 {
		predictJobs(&forecast, table, c.Jobs, options)
	} else if len(c.Demands.Rows) > 0 {
		predictDemands(&forecast, table, c.Demands)
	}
	peak, busiest := routing.PeakUtilization(forecast.Load, table.Capacity())
	if forecast.Busiest = busiest; len(c.Jobs) > 0 {
		forecast.PeakUtilization = Range[float64]{peak, peak, peak}
	}
	return forecast, nil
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
	case len(c.Jobs) > 0 && len(c.Demands.Rows) > 0:
		return errors.New("the case has both jobs and demands; give one kind of workload")
	}
	for i := range c.Jobs {
		if err := c.Jobs[i].Check(c.Topology); err != nil {
			return err
		}
	}
	for i, row := range c.Demands.Rows {
		if len(row) != len(c.Demands.Pairs) {
			return fmt.Errorf("demand row %d has %d rates for %d pairs; give one for each", i, len(row), len(c.Demands.Pairs))
		}
	}
	return nil
}

func predictDemands(forecast *Forecast, table *routing.Table, demands fabric.Demands) {
	spreads, rows := table.Spreads(demands.Pairs), fabric.BitRate(len(demands.Rows))
	load, peaks := make([]fabric.BitRate, len(forecast.Load)), make([]float64, len(demands.Rows))
	for i, row := range demands.Rows {
		spreads.Load(load, row)
		peaks[i], _ = routing.PeakUtilization(load, table.Capacity())
		for link := range load {
			forecast.Load[link] += load[link] / rows
		}
		for pair := range row {
			forecast.Undelivered += row[pair] * fabric.BitRate(spreads[pair].Lost) / rows
		}
	}
	forecast.PeakUtilization = rangeOf(peaks)
}
