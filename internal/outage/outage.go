// Package outage says what becomes of a case when links go out of service, by failure or for a change of circuits.
package outage

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

// cutOffSlowdown stands for a job that has no path, where circuits could give it one.
const cutOffSlowdown = 100

// Fallback takes the entries off the links that are down, as the daemon does at once.
func Fallback(c twin.Case) twin.Case {
	if c.Topology == nil {
		return c // the twin says what is wrong
	}
	if c.Capacity == nil {
		c.Capacity = c.Topology.Capacities()
	}
	if slices.Contains(c.Capacity, 0) {
		intact := Withdraw(c.Topology, c.Topology.Capacities(), c.Settings) // detours that the user meant
		deliberate := fabric.Diff(c.Settings.With(intact), c.Settings)
		c.Settings = c.Settings.With(Withdraw(c.Topology, c.Capacity, c.Settings))
		deliberate.Routes = slices.DeleteFunc(deliberate.Routes, func(e fabric.Edit[fabric.NextHop]) bool {
			return slices.ContainsFunc(e.After, func(hop fabric.NextHop) bool { return c.Capacity[hop.Link] == 0 })
		})
		c.Settings = c.Settings.With(deliberate)
	}
	return c
}

// Rewired gives a case while a change of cross-connects is under way, and afterwards. Entries that are in its way are withdrawn.
func Rewired(c twin.Case, change fabric.Change) (during, after twin.Case) {
	if c.Capacity == nil {
		c.Capacity = c.Topology.Capacities()
	}
	during, after = c, c
	during.Capacity, after.Capacity = c.Topology.Rewired(c.Capacity, c.Settings, change)
	during.Settings = c.Settings.With(change)
	during.Settings = during.Settings.With(Withdraw(c.Topology, during.Capacity, during.Settings))
	after.Settings = during.Settings.With(Withdraw(c.Topology, after.Capacity, during.Settings))
	return during, after
}

// MeanSlowdown is that of a forecast's jobs, each weighted by its GPUs. One that is cut off counts as a hundred times slower.
func MeanSlowdown(jobs []fabric.Job, forecast twin.Forecast) float64 {
	total, gpus := 0.0, 0.0
	for i, job := range forecast.Jobs {
		if weight := float64(len(jobs[i].Ranks)); job.CutOff {
			total, gpus = total+weight*cutOffSlowdown, gpus+weight
		} else if job.Ideal > 0 {
			total, gpus = total+weight*float64(job.Iteration.Mean/job.Ideal), gpus+weight
		}
	}
	return total / max(gpus, 1)
}
