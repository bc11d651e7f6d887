// Package te is traffic engineering for a fabric with demands. It forecasts the next traffic matrix with its
// uncertainty, and moves traffic so that the peak utilisation is low across the matrices that may come.
package te

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/hedge"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
)

// Name is the policy's.
const Name = "traffic_engineering"

// DefaultPathsPerPair is enough on most networks.
const DefaultPathsPerPair = 4

// A Lever is the kind of setting that moves the traffic.
type Lever string

// The levers. Each touches more of the fabric than the one before.
const (
	Tunnels Lever = "tunnels" // weighted paths for each pair
	Weights Lever = "weights" // weighted next hops for each destination, all nearer to it, so that no mixture loops
	Metrics Lever = "metrics" // of the routing protocol, on one switch at a time
)

// Options vary the policy. The zero value is the one that does not learn.
type Options struct {
	Seed uint64
	// Model is the forecaster to start from, such as [models.Shipped] gives. Without one, only moving averages forecast.
	Model *models.File
	// OnTrouble, if it is set, hears why the model was set aside.
	OnTrouble func(error)
	// Lever is by default the first that any switch has.
	Lever Lever
	// MaxEdits is the most entries that one proposal changes; by default 16, or a tenth of the pairs if that is more.
	MaxEdits int
	// WeightSum is the most that the weights of one entry add up to; by default 64.
	WeightSum uint32
	// Failures gives the worst failure of one cable as much weight as the intact fabric.
	Failures bool
	// Caution is the order of the mean over scenarios, by default 3. A higher one gives up more on most rows to do better on the worst.
	Caution float64
	// PathsPerPair is how many of its shortest paths a tunnel may take; by default [DefaultPathsPerPair]. With detours, it has at most twice as many.
	PathsPerPair int
	// Paths, if it is not nil, has the only ones that tunnels may take.
	Paths map[fabric.Pair][][]fabric.LinkID
}

const (
	minScenarios, maxScenarios = 10, 1024
	// scenarioCells bounds scenarios times pairs.
	scenarioCells = 100_000
	// maxPairs keeps one plan within seconds.
	maxPairs = 20_000
	// One scenario in heldOutStride is kept from the solver, for the arbiter to judge by.
	heldOutStride = 5
	// As many failures are hedged as make failureCells, times the pairs.
	failureCells, minFailures, maxFailures = 40_000, 3, 32
)

type trafficEngineering struct {
	Options
	forecaster *models.Forecaster
	paths      pathCache
}

// New returns the policy. It owns the tunnels, the routes towards switches, and the metrics.
func New(options Options) policy.Policy {
	te := &trafficEngineering{Options: options}
	var err error
	if te.forecaster, err = models.NewForecaster(options.Model, options.Seed); err != nil {
		te.setAside(err)
		te.forecaster = &models.Forecaster{}
	}
	return te
}

func (*trafficEngineering) Name() string { return Name }

func (te *trafficEngineering) setAside(err error) {
	if err != nil && te.OnTrouble != nil {
		te.OnTrouble(err)
	}
}

func (te *trafficEngineering) Propose(s policy.Situation) (policy.Proposal, error) {
	history, capacity, lever := s.Case.Demands, s.Case.Capacity, cmp.Or(te.Lever, gentlest(s.Abilities))
	if len(history.Rows) == 0 || len(s.Case.Jobs) > 0 {
		return policy.Proposal{}, nil
	}
	if len(history.Pairs) > maxPairs {
		return policy.Proposal{}, fmt.Errorf("there are %d pairs, past the limit of %d; give each region a daemon of its own", len(history.Pairs), maxPairs)
	}
	if capacity == nil {
		capacity = s.Case.Topology.Capacities()
	}
	te.setAside(te.forecaster.Observe(history, s.Rows))
	problem := hedge.Problem{Table: routing.New(s.Case.Topology, capacity, s.Case.Settings), Pairs: history.Pairs, Background: s.Case.Background, Caution: te.Caution}
	proposal := policy.Proposal{Outlook: fabric.Demands{Pairs: history.Pairs}}
	problem.Scenarios, proposal.Outlook.Rows = te.scenarios(len(history.Pairs))
	if s.Measured.Estimated {
		te.doubt(&problem, &proposal.Outlook)
	}
	problem.Groups = te.groups(s, &problem, lever)
	if te.Failures {
		problem.Failures = likelyWorst(&problem)
	}
	if lever == Tunnels && te.Paths == nil {
		te.offerDetours(s, &problem)
	}
	if lever == Metrics {
		problem.Scenarios = problem.Scenarios[:min(len(problem.Scenarios), metricScenarios)]
		proposal.Change = turnMetrics(s, problem)
	} else {
		proposal.Change = te.edits(s, &problem, hedge.Solve(problem, cmp.Or(te.MaxEdits, max(16, len(history.Pairs)/10))))
	}
	proposal.Failures, proposal.FailurePart = problem.Failures, hedge.FailurePart
	proposal.Reason = fmt.Sprintf("%s hedged over %s of the next matrix, from %s", lever, english.Count(len(problem.Scenarios), "draw"), te.forecaster.Method())
	if s.Measured.Estimated {
		proposal.Reason += " (demands are estimated from link loads)"
	}
	if te.Failures {
		proposal.Reason += ", and over " + english.Count(len(problem.Failures), "failure")
	}
	return proposal, nil
}

func gentlest(abilities []fabric.Abilities) Lever {
	anySwitch := func(has func(fabric.Abilities) bool) bool { return slices.ContainsFunc(abilities, has) }
	switch {
	case abilities == nil || anySwitch(func(a fabric.Abilities) bool { return a.Tunnels.Ways > 0 }):
		return Tunnels
	case !anySwitch(func(a fabric.Abilities) bool { return a.Routes.Ways > 1 }) && anySwitch(func(a fabric.Abilities) bool { return a.Knobs[fabric.Metric].Max > 0 }):
		return Metrics
	}
	return Weights
}

func (te *trafficEngineering) scenarios(pairs int) (fitted, heldOut [][]fabric.BitRate) {
	for i, scenario := range te.forecaster.Scenarios(min(max(scenarioCells/pairs, minScenarios), maxScenarios)) {
		if i%heldOutStride != 1 {
			fitted = append(fitted, scenario)
		}
		if i%heldOutStride == 1 || i == 0 {
			heldOut = append(heldOut, scenario)
		}
	}
	return fitted, heldOut
}

// likelyWorst picks the cables that carry most, but for those whose loss cuts a switch off, which nothing can hedge.
func likelyWorst(p *hedge.Problem) (cables []fabric.LinkID) {
	topology, capacity := p.Table.Topology(), p.Table.Capacity()
	load, all := make([]fabric.BitRate, len(capacity)), make([]fabric.LinkID, len(capacity)/2)
	p.Table.With(p.Table.Settings().Bare()).Spreads(p.Pairs).Load(load, p.Scenarios[0]) // under ECMP, so that our own changes do not move the choice
	for i := range all {
		all[i] = fabric.LinkID(2 * i)
	}
	slices.SortStableFunc(all, func(a, b fabric.LinkID) int { return cmp.Compare(max(load[b], load[b+1]), max(load[a], load[a+1])) })
	for _, cable := range all {
		rest, link := slices.Clone(capacity), &topology.Links[cable]
		if rest[cable], rest[cable+1] = 0, 0; capacity[cable] > 0 && routing.New(topology, rest, fabric.Settings{}).Reachable(link.From, link.To) {
			cables = append(cables, cable)
		}
		if len(cables) == min(max(failureCells/len(p.Pairs), minFailures), maxFailures) {
			break
		}
	}
	return cables
}
