// Package rewiring chooses the circuits of a fabric's circuit switches for its jobs. Matchings that serve the jobs' traffic
// are drawn up, and the twin judges each over a horizon that begins with its outage.
package rewiring

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/internal/memo"
	"github.com/autopilot/autopilot/twin"
)

// Name is the policy's.
const Name = "circuits"

const (
	defaultHorizon fabric.Seconds = 600
	defaultRollout fabric.Seconds = 10
	// leastGain is what a plan must bring over the present circuits, or over a plan that changes fewer.
	leastGain = 0.005
	// One proposal may take so many of the twin's nominal seconds, in runs of which half start the jobs together.
	judgingSeconds fabric.Seconds = 2
	judgedRuns     int            = 8
)

// Options vary the policy. The zero value is the defaults.
type Options struct {
	Seed uint64
	// Horizon is the time within which a change must repay its outage.
	Horizon fabric.Seconds
	// Rollout is how long draining, verifying and restoring keep a circuit out of service, beyond its switch's own time.
	Rollout fabric.Seconds
}

type rewiring struct {
	Options
	proposal memo.Proposal
}

// New returns the policy. It owns the cross-connects.
func New(options Options) policy.Policy {
	options.Horizon, options.Rollout = cmp.Or(options.Horizon, defaultHorizon), cmp.Or(options.Rollout, defaultRollout)
	return &rewiring{Options: options}
}

func (*rewiring) Name() string { return Name }

func (r *rewiring) Propose(s policy.Situation) (policy.Proposal, error) {
	return r.proposal.For(s, r.plan)
}

func (r *rewiring) plan(s policy.Situation) (policy.Proposal, error) {
	topology := s.Case.Topology
	drainable := func(at *fabric.CircuitSwitch) bool {
		return slices.ContainsFunc(at.Ports, func(p fabric.CircuitPort) bool {
			return s.Abilities[p.Switch].Knobs[fabric.Metric].Holds(fabric.DrainMetric)
		})
	}
	switch {
	case len(topology.CircuitSwitches) == 0:
		return policy.Proposal{Holding: "the topology has no circuit switches; list them under topology.circuit_switches"}, nil
	case s.Abilities != nil && !slices.ContainsFunc(topology.CircuitSwitches, drainable):
		return policy.Proposal{Holding: "no port on a circuit switch can be drained; that needs a profile with metrics, and `names: {isis: NAME}`"}, nil
	case len(s.Case.Jobs) == 0:
		return policy.Proposal{}, nil
	}
	s.Case = s.Twin.Apply(s.Case)
	if s.Case.Flows, s.Case.Demands = nil, (fabric.Demands{}); s.Case.Capacity == nil {
		s.Case.Capacity = topology.Lit(topology.Capacities(), s.Case.Settings)
	}
	return r.best(s.Case, newProblem(s).changes(r.Seed))
}

// best takes the changes in order, which is the smallest first.
func (r *rewiring) best(c twin.Case, changes []fabric.Change) (best policy.Proposal, _ error) {
	if len(changes) == 0 {
		return best, nil
	}
	budget := judgingSeconds
	predict := func(c twin.Case) (twin.Forecast, error) {
		forecast, err := twin.Predict(c, twin.Options{Engine: twin.Flow, Seed: r.Seed, Runs: judgedRuns, UnknownPhases: true})
		budget -= forecast.RunCost * fabric.Seconds(forecast.Runs)
		return forecast, err
	}
	present, err := predict(c)
	if err != nil {
		return best, err
	}
	least := outage.MeanSlowdown(c.Jobs, present)
	for i, change := range changes {
		if budget <= 0 && i > 0 && i < len(changes)-1 { // the smallest and the largest are always tried
			continue
		}
		duringCase, afterCase := outage.Rewired(c, change)
		after, err := predict(afterCase)
		if err != nil {
			return best, err
		}
		if outage.MeanSlowdown(c.Jobs, after) >= least*(1-leastGain) || cutsOff(present, after) {
			continue
		}
		during, err := predict(duringCase)
		if err != nil {
			return best, err
		}
		dark := r.outage(c.Topology, change)
		part := min(float64(dark/r.Horizon), 1)
		if cost := part*outage.MeanSlowdown(c.Jobs, during) + (1-part)*outage.MeanSlowdown(c.Jobs, after); cost < least*(1-leastGain) && !cutsOff(present, during) {
			least, best = cost, policy.Proposal{Change: change, OutagePart: part, Reason: r.reason(c.Topology, change, dark)}
		}
	}
	return best, nil
}

func cutsOff(before, after twin.Forecast) bool {
	for i, job := range after.Jobs {
		if job.CutOff && !before.Jobs[i].CutOff {
			return true
		}
	}
	return false
}

func (r *rewiring) outage(topology *fabric.Topology, change fabric.Change) (slowest fabric.Seconds) {
	for _, node := range change.Devices() {
		slowest = max(slowest, topology.CircuitSwitch(node).Reconfiguration)
	}
	return slowest + r.Rollout
}

func (r *rewiring) reason(topology *fabric.Topology, change fabric.Change, outage fabric.Seconds) string {
	const maxNamed = 4
	var made []string
	gone := 0
	for _, turn := range change.Knobs {
		c, _ := topology.Circuit(turn.Link)
		if number := uint64(c.From.Number); turn.After > number {
			made = append(made, topology.Nodes[c.From.Switch].Name+"--"+topology.Nodes[c.Switch.Port(turn.After).Switch].Name)
		}
		if turn.Before > uint64(c.From.Number) {
			gone++
		}
	}
	what := "removing " + english.Count(gone, "circuit")
	if joining := "joining " + english.List(made, maxNamed); len(made) > 0 && gone > 0 {
		what = joining + " in place of " + english.Count(gone, "circuit")
	} else if len(made) > 0 {
		what = joining
	}
	return fmt.Sprintf("%s repays an outage of %v within %v", what, outage, r.Horizon)
}
