package colocate

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/models"
)

func tasksOf(demands ...float64) (tasks []Task) {
	for _, demand := range demands {
		tasks = append(tasks, Task{1e6, demand / 1e6})
	}
	return tasks
}

// problemOf has a chain of a million packets a second for each demand.
func problemOf(cores int, demands ...float64) *Problem {
	p := &Problem{CPUs: upTo(cores), Sockets: 1, CyclesPerS: 1e9}
	for i, demand := range demands {
		p.Chains, p.Functions = append(p.Chains, Chain{PacketsPerS: 1e6}), append(p.Functions, Function{Chain: i, CyclesPerPacket: 1000 * demand})
	}
	return p
}

func shipped(t testing.TB) *Planner {
	planner, err := NewPlanner(models.Shipped(models.ColocationKind), models.Shipped(models.OverloadKind), 1)
	if err != nil {
		t.Fatal(err)
	}
	return planner
}

func TestEachTestsVerdicts(t *testing.T) {
	overload := shipped(t).overload
	for _, c := range []struct {
		demands []float64
		want    [testKinds]bool
	}{
		{[]float64{0.6, 0.1}, [...]bool{false, true, false}},
		{[]float64{0.1, 0.2, 0.7}, [...]bool{false, true, true}},
		{[]float64{0.33, 0.33, 0.33}, [...]bool{false, false, true}},
		{[]float64{0.9, 0.2}, [...]bool{true, true, true}},
		{[]float64{1}, [...]bool{false, false, false}},
	} {
		for kind := range testKinds {
			if load := (&test{kind: kind, model: overload}).loads(crowdOf(tasksOf(c.demands...)))[0]; load > fullLoad != c.want[kind] {
				t.Errorf("the %s test gives %v a load of %g", TestNames()[kind], c.demands, load)
			}
		}
	}
}

func TestASimulatedCoreSettlesAtThePublishedPoint(t *testing.T) {
	periodS, served := Scheduler{}.settle(tasksOf(0.9, 0.2))
	testenv.Near(t, "the period", periodS, 0.625e-3, 1e-6)
	testenv.Near(t, "the larger's share", 0.9*served[0], 0.8, 1e-6)
	testenv.Near(t, "the smaller's share", 0.2*served[1], 0.2, 1e-6)
	// Two switches of 5 us fill the fifth of a period that the tasks leave.
	periodS, _ = Scheduler{TurnS: 5e-6}.settle(tasksOf(0.6, 0.2))
	testenv.Near(t, "the period with switching", periodS, 50e-6, 1e-6)
	testenv.Near(t, "the load", Scheduler{CachePenalty: 0.1}.load(tasksOf(0.6, 0.2)), 0.88, 1e-3)
}

func TestAChainRunsAtItsSlowestFunctionsRate(t *testing.T) {
	p := problemOf(2, 0.9, 0.2, 0.5)
	p.Chains, p.Functions[2].Chain = p.Chains[:2], 0
	service := Scheduler{}.Serve(p, Assignment{0, 0, 1})
	testenv.Near(t, "the throughput", service.PacketsPerS, 1e6*(0.8/0.9+1), 1e-6)
	testenv.Near(t, "the worst chain", service.WorstChain, 0.8/0.9, 1e-6)
	slow, fast := 312.5e-6+1.4e-6+queuePackets/(1e6*0.8/0.9), 312.5e-6+0.2e-6
	testenv.Near(t, "the latency", service.LatencyS, (slow*0.8/0.9+fast)/(0.8/0.9+1), 1e-5)
}

func TestTheHeuristics(t *testing.T) {
	for i, want := range []Assignment{{0, 1, 2, 0}, {2, 0, 1, 2}, {0, 0, 1, 1}} {
		if got := heuristics()[i].assign(problemOf(3, 0.25, 0.7, 0.5, 0.4), 3); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", heuristics()[i].name, got, want)
		}
	}
}

func TestThePolicyIsNearExhaustiveSearch(t *testing.T) {
	planner, random := shipped(t), rand.New(rand.NewPCG(77, heldOutStream))
	var own, least float64
	for i := range 20 {
		p, goal := draw(random, 4), Goal(i)%goals
		p.Functions = p.Functions[:6]
		plan, err := planner.Plan(p, goal, Method{Policy: true, Test: Learned})
		if err != nil {
			t.Fatal(err)
		}
		g, a, best := newGame(p, goal, &test{kind: Learned, model: planner.overload}), make(Assignment, 6), plan.Cost
		for code := range 1 << 12 {
			for function := range a {
				a[function] = code >> (2 * function) & 3
			}
			best = min(best, g.cost(a))
		}
		own, least = own+plan.Cost, least+best
	}
	if own > 1.02*least {
		t.Errorf("the policy pays %g, and the least is %g", own, least)
	}
}

func TestTheShippedPolicyBeatsTheHeuristicsOnAsManyCores(t *testing.T) {
	for goal := range goals {
		all, err := shipped(t).Compare(HeldOut(40, 77), goal, []Method{{true, Learned}, {true, Sum}}, UsualScheduler(), nil)
		if err != nil || all[0].Gain.Mean <= 0 || all[0].PacketsPerS <= all[1].PacketsPerS || goal == Pack && all[0].Cores > 14 {
			t.Fatalf("%s: got %+v, %v", GoalNames()[goal], all, err)
		}
		for _, rule := range all[2:5] {
			if rule.PacketsPerS >= all[0].PacketsPerS || rule.Cores > all[0].Cores+1e-9 {
				t.Errorf("%s: %+v against %+v", GoalNames()[goal], rule, all[0])
			}
		}
	}
}

func TestPractiseTeachesAPlayer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, trainingStream))
	costAfter := func(rounds int) (cost float64) {
		model, err := learned.TrainPlayer(playerInputs, playerGames, rounds, "", 1, func(player *learned.Player, _ int) ([]learned.Move, error) {
			return newGame(draw(random, 6), Balance, &test{kind: Sum}).practise(player, random)
		})
		if err != nil {
			t.Fatal(err)
		}
		player, _ := learned.NewPlayer(model, playerInputs, playerGames)
		for _, p := range HeldOut(10, 1) {
			g := newGame(p, Balance, &test{kind: Sum})
			a, _ := g.play(player, byChance(random), nil)
			cost += g.cost(a)
		}
		return cost
	}
	if untrained, trained := costAfter(0), costAfter(150); trained > untrained/4 {
		t.Errorf("the cost went from %g to %g", untrained, trained)
	}
}

func TestTheLearnedTestErrsLeast(t *testing.T) {
	training, heldOut := simulatedTrials(300, 77, trainingStream), simulatedTrials(300, 77, heldOutStream)
	fresh, err := FitOverload(training, "", 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, model := range []*models.File{fresh, models.Shipped(models.OverloadKind)} {
		if all, score, err := CheckOverload(model, training, heldOut, ""); err != nil || score.Value > score.BaselineValue/2 || all[0].FalseAlarms > 0 {
			t.Errorf("got %+v, %v", all, err)
		}
	}
}

func TestBadChainsAreRefusedByLine(t *testing.T) {
	chain := func(functions string) string {
		return "{cpus: 0, clock_ghz: 2, chains: [{name: c, packets_per_second: 1e6, functions: [" + functions + "]}]}"
	}
	for want, text := range map[string]string{
		`"f" is short of 0.25 cores (0.5 GHz)`:     chain("{name: f, cycles_per_packet: 2500}"),
		"the host is short of 0.4 cores (0.8 GHz)": chain("{name: f, cycles_per_packet: 1800}, {name: g, cycles_per_packet: 1000}"),
		"used twice":              chain("{name: f, cycles_per_packet: 1}, {name: f, cycles_per_packet: 1}"),
		"cannot be a name":        chain(`{name: "a\tb", cycles_per_packet: 1}`),
		"has 0 cycles_per_packet": chain("{name: f}"),
		"has 0 `functions`":       chain(""),
		`cpus is "3-1"`:           "{cpus: 3-1}",
		"cannot be divided":       "{cpus: 0-2, sockets: 2}",
		"clock_ghz is 2200":       "{cpus: 0, clock_ghz: 2200}",
	} {
		_, err := Load(testenv.File(t, "c.yaml", "\n{version: 1, "+text[1:]))
		if fault, ok := errors.AsType[*input.Error](err); !ok || fault.Place.Line != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q on line 2", err, want)
		}
	}
}

// BenchmarkAgainstSearch shows what the learning itself earns in the game, with and without the revision.
func BenchmarkAgainstSearch(b *testing.B) {
	planner, problems := shipped(b), HeldOut(500, 202)
	for goal := range goals {
		var costs [3][]float64
		var took [3]time.Duration
		for _, p := range problems {
			g := newGame(p, goal, &test{kind: Learned, model: planner.overload})
			played := func() Assignment { all, _ := g.plays(planner.player, 1); return all[0] }
			revised := func() Assignment { a, _ := g.byPolicy(planner.player, 1); return a }
			for i, plan := range []func() Assignment{func() Assignment { return g.search(1) }, played, revised} {
				start := time.Now()
				costs[i] = append(costs[i], g.cost(plan()))
				took[i] += time.Since(start)
			}
		}
		for i, name := range []string{"plays alone", "plays, revised"} {
			ratios := slices.Clone(costs[i+1])
			for j := range ratios {
				ratios[j] /= costs[0][j]
			}
			excess := gainOf(ratios)
			b.Logf("%s, %s: %+.2f%% ±%.2f on the search's cost, in %.2f of its time", GoalNames()[goal], name, 100*excess.Mean, 100*excess.Interval, took[i+1].Seconds()/took[0].Seconds())
		}
	}
}
