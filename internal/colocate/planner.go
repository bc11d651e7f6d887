package colocate

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
)

// A Method is the policy or the search, with a test.
type Method struct {
	Policy bool
	Test   TestKind
}

func (m Method) String() string {
	if m.Policy {
		return "policy, " + TestNames()[m.Test] + " test"
	}
	return "search, " + TestNames()[m.Test] + " test"
}

// A Planner holds the models. It is not safe for concurrent use.
type Planner struct {
	player   *learned.Player
	overload *learned.Overload
	seed     uint64
}

// NewPlanner checks that the models can serve.
func NewPlanner(policy, overload *models.File, seed uint64) (p *Planner, err error) {
	p = &Planner{seed: seed}
	if p.player, err = learned.NewPlayer(policy, playerInputs, playerGames); err == nil {
		p.overload, err = learned.NewOverload(overload, overloadInputs)
	}
	return p, err
}

// A Plan is an assignment as its own test sees it.
type Plan struct {
	Assignment
	Loads []float64 // by core
	Cost  float64
}

// Overloaded reports the test's verdict on a core.
func (p Plan) Overloaded(core int) bool { return p.Loads[core] > fullLoad }

// Plan gives every function a core, even if that overloads some.
func (pl *Planner) Plan(p *Problem, goal Goal, m Method) (plan Plan, err error) {
	g := newGame(p, goal, &test{kind: m.Test, model: pl.overload})
	if m.Policy {
		if plan.Assignment, err = g.byPolicy(pl.player, pl.seed); err != nil {
			return plan, err
		}
	} else {
		plan.Assignment = g.search(pl.seed)
	}
	plan.Loads = g.judge(plan.Assignment)
	plan.Cost = g.costAt(plan.Assignment, plan.Loads)
	return plan, g.test.err
}

// A Standing is one method's means over some problems, on simulated cores.
type Standing struct {
	Name        string  `json:"name"`
	Cores       float64 `json:"cores"`
	PacketsPerS float64 `json:"packets_per_s"`
	Served      float64 `json:"served"`
	WorstChain  float64 `json:"worst_chain_served"`
	LatencyS    float64 `json:"latency_s"`
	Gain        *Gain   `json:"gain,omitempty"`
}

// A Gain is in throughput, over whichever heuristic does best on each problem with no more cores than the method used.
type Gain struct {
	Mean     float64 `json:"mean"`
	Interval float64 `json:"interval"` // half of the 95% interval; zero for one problem
}

func (s *Standing) add(p *Problem, a Assignment, on Scheduler, problems int) (packetsPerS float64) {
	service, offered, part := on.Serve(p, a), 0.0, 1/float64(problems)
	for _, chain := range p.Chains {
		offered += chain.PacketsPerS
	}
	s.Cores += part * float64(a.Cores())
	s.PacketsPerS += part * service.PacketsPerS
	s.Served += part * service.PacketsPerS / offered
	s.WorstChain += part * service.WorstChain
	s.LatencyS += part * service.LatencyS
	return service.PacketsPerS
}

func gainOf(ratios []float64) *Gain {
	mean, deviation := stat.MeanStdDev(ratios, nil)
	if len(ratios) == 1 {
		deviation = 0
	}
	return &Gain{mean - 1, 1.96 * deviation / math.Sqrt(float64(len(ratios)))}
}

// Compare gives the standings of the methods. Then come those of the heuristics on as many cores as the first method used, and
// when packing, on all cores. progress may be nil.
func (pl *Planner) Compare(problems []*Problem, goal Goal, methods []Method, on Scheduler, progress func(done, total int)) ([]Standing, error) {
	own, ratios := make([]Standing, len(methods)), make([][]float64, len(methods))
	rules := heuristics()
	onAsMany, onAll := make([]Standing, len(rules)), make([]Standing, len(rules))
	for done, p := range problems {
		for i, method := range methods {
			plan, err := pl.Plan(p, goal, method)
			if err != nil {
				return nil, err
			}
			best := 0.0
			for j, rule := range rules {
				a := rule.assign(p, plan.Cores())
				if best = max(best, on.Serve(p, a).PacketsPerS); i == 0 {
					onAsMany[j].add(p, a, on, len(problems))
					onAll[j].add(p, rule.assign(p, len(p.CPUs)), on, len(problems))
				}
			}
			ratios[i] = append(ratios[i], own[i].add(p, plan.Assignment, on, len(problems))/best)
		}
		if progress != nil {
			progress(done+1, len(problems))
		}
	}
	for i, method := range methods {
		own[i].Name, own[i].Gain = method.String(), gainOf(ratios[i])
	}
	for j, rule := range rules {
		onAsMany[j].Name, onAll[j].Name = rule.name, rule.name+", all cores"
	}
	if goal == Pack {
		onAsMany = append(onAsMany, onAll...)
	}
	return append(own, onAsMany...), nil
}
