// Package aggregators compares the ways in which the network could sum a job's gradients.
package aggregators

import (
	"errors"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/twin"
)

// An Alternative is one way for a job to sum its gradients.
type Alternative struct {
	Name string
	// Refusal, unless it is nil, is the limit that keeps the job to its plain collective.
	Refusal  error
	Case     twin.Case
	Forecast twin.Forecast
}

// Compare forecasts a case with one of its jobs summing in each of several ways: first as the job is written but with no help
// from the network, then by aggregation and multicast apart and together, and then by each published system on its own static tree.
// The other jobs get no trees. All use the flow engine, under the same hash functions.
func Compare(c twin.Case, job int, options twin.Options) ([]Alternative, error) {
	if c.Topology == nil || job < 0 || job >= len(c.Jobs) {
		return nil, fmt.Errorf("the case has no topology, or no job %d; give one of its jobs", job)
	}
	for i := range c.Jobs {
		if err := c.Jobs[i].Check(c.Topology); err != nil {
			return nil, err
		}
	}
	all := alternatives(outage.Fallback(c), job)
	progress := options.Progress
	options.Engine, options.Progress = twin.Flow, nil
	for i := range all {
		var err error
		if all[i].Refusal != nil {
			all[i].Forecast = all[0].Forecast
		} else if all[i].Forecast, err = twin.Predict(all[i].Case, options); err != nil {
			return nil, err
		}
		if i == 0 && !all[0].Forecast.Exact {
			options.Runs = all[0].Forecast.Runs
		}
		if progress != nil {
			progress(i+1, len(all))
		}
	}
	return all, nil
}

func alternatives(c twin.Case, job int) []Alternative {
	declared := c.Topology
	c.Settings.Trees, c.Topology = nil, equipped(declared, nil, nil)
	for i := range c.Jobs {
		c = asking(c, i, aggregation.Mechanisms{})
	}
	all, hasServer := []Alternative{{Name: "plain", Case: c}}, slices.ContainsFunc(c.Jobs[job].Ops, func(op fabric.Op) bool { return op.Kind == fabric.ParameterServer })
	if hasServer {
		all = append(all, Alternative{Name: "plain ring", Case: withOps(c, job, func(op *fabric.Op) {
			if op.Kind == fabric.ParameterServer {
				op.Kind, op.Pattern, op.Peers = fabric.AllReduce, fabric.Ring, nil
			}
		})})
	}
	both := aggregation.Mechanisms{Aggregate: true, Multicast: true}
	for i, m := range []aggregation.Mechanisms{{Aggregate: true}, {Multicast: true}, both} {
		name := []string{"aggregation alone", "multicast alone", "aggregation and multicast"}[i]
		if declared.HasAggregators() {
			all = append(all, onStaticTree("declared: "+name, c, declared, job, m))
		} else if hasServer {
			all = append(all, Alternative{Name: "ideal: " + name, Case: asking(c, job, m)})
		}
	}
	for _, preset := range aggregation.Presets() {
		sites, err := sitesFor(&preset, c)
		if err != nil {
			all = append(all, Alternative{Name: preset.Name, Case: c, Refusal: err})
			continue
		}
		all = append(all, onStaticTree(preset.Name, c, equipped(declared, &preset, sites), job, both))
	}
	return all
}

func withOps(c twin.Case, job int, change func(*fabric.Op)) twin.Case {
	c.Jobs = slices.Clone(c.Jobs)
	c.Jobs[job].Ops = slices.Clone(c.Jobs[job].Ops)
	for i := range c.Jobs[job].Ops {
		change(&c.Jobs[job].Ops[i])
	}
	return c
}

func asking(c twin.Case, job int, m aggregation.Mechanisms) twin.Case {
	return withOps(c, job, func(op *fabric.Op) { op.Aggregate, op.Multicast = m.Aggregate, m.Multicast })
}

// equipped returns the topology with an aggregator at some nodes, and none elsewhere.
func equipped(topology *fabric.Topology, a *fabric.Aggregator, sites []fabric.NodeID) *fabric.Topology {
	other := *topology
	other.Nodes = slices.Clone(topology.Nodes)
	for i := range other.Nodes {
		other.Nodes[i].Aggregator = nil
	}
	for _, site := range sites {
		other.Nodes[site].Aggregator = a
	}
	return &other
}

func onStaticTree(name string, c twin.Case, topology *fabric.Topology, job int, m aggregation.Mechanisms) Alternative {
	c = asking(c, job, m)
	trees, refusals := aggregation.Static(routing.New(topology, c.Capacity, c.Settings), c.Jobs, aggregation.Asked)
	c.Topology, c.Settings.Trees = topology, trees
	return Alternative{Name: name, Refusal: refusals[job], Case: c}
}

// sitesFor gives every switch, or for software the last idle host of every switch.
func sitesFor(preset *fabric.Aggregator, c twin.Case) (sites []fabric.NodeID, err error) {
	busy, nodes := map[fabric.HostID]bool{}, c.Topology.Nodes
	for _, job := range c.Jobs {
		for _, rank := range job.Ranks {
			busy[rank.Host] = true
		}
	}
	for id, node := range nodes {
		if !node.IsSwitch() {
			continue
		}
		hosts, idle := 0, fabric.NoNode
		for _, link := range node.Out {
			if to := c.Topology.Links[link].To; !nodes[to].IsSwitch() {
				if hosts++; !busy[nodes[to].Host] {
					idle = to
				}
			}
		}
		switch {
		case aggregation.InRouters(preset) && hosts != 1:
			return nil, errors.New("it needs servers that are cabled to one another, as in a torus")
		case !aggregation.InHosts(preset):
			sites = append(sites, fabric.NodeID(id))
		case idle != fabric.NoNode:
			sites = append(sites, idle)
		}
	}
	if sites == nil {
		return nil, errors.New("it needs a host that no job uses")
	}
	return sites, nil
}
