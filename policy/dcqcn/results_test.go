package dcqcn

import (
	"cmp"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/tuning"
	"github.com/autopilot/autopilot/models"
)

// stepped follows a rule like those that products have, for ten steps: it doubles or halves both thresholds. For time, it raises
// them while there are marks, and settles below the first that brings pauses. For latency, it lowers them until that costs 5% of the traffic.
func stepped(l *lesson, latencyCounts bool) (congestion.Setting, error) {
	setting := l.usual
	first, err := l.play(setting, 1)
	raising := !latencyCounts && first.pauses == 0
	for last, step := first, 0; step < 10 && err == nil && last.marks > 0; step++ {
		next := setting
		for _, part := range []int{congestion.Kmin, congestion.Kmax} {
			next[part] = map[bool]uint64{true: 2 * next[part], false: next[part] / 2}[raising]
		}
		next = anyDevices.Fit(next, setting)
		if !raising && !latencyCounts && last.pauses == 0 {
			break
		}
		if last, err = l.play(next, 1); raising && last.pauses > 0 || !raising && last.enteringBps < 0.95*first.enteringBps {
			break
		}
		setting = next
	}
	return setting, err
}

// BenchmarkAgainstTune judges each method in the packet engine, on fresh seeds and on 40 workloads that neither training nor its score has seen.
// The goal is iteration time in half of them, and its product with the mice's time in the others.
func BenchmarkAgainstTune(b *testing.B) {
	const workloads, runs = 40, 6
	methods := []string{"learned", "tune", "fixed for each goal", "one fixed, for time", "one fixed, for the product", "step rule"}
	critic, err := learned.NewCritic(models.Shipped(models.CriticKind), inputs)
	if err != nil {
		b.Fatal(err)
	}
	gains, err := parallel.Map(workloads, nil, func(i int) (gains []float64, _ error) {
		goal := i % 2
		l, err := newLesson(stream(2027, scoringStream+1, i), goal > 0)
		if err != nil {
			return nil, err
		}
		seen, err := l.play(l.usual, 1)
		learned, adviceErr := l.advice(critic, seen, float64(goal))
		ruled, ruleErr := stepped(l, goal > 0)
		tuning, tuneErr := tuning.Tune(b.Context(), l.Case, tuning.Options{Seed: 1, Goal: []tuning.Goal{tuning.LeastTime, tuning.LeastProduct}[goal]})
		if err = cmp.Or(err, adviceErr, ruleErr, tuneErr); err != nil {
			return nil, err
		}
		l.seed++
		usual, err := l.play(l.usual, runs)
		for _, setting := range []congestion.Setting{
			learned, congestion.Of(tuning.After.RoCE, l.rate), l.setting(fixedDials[goal]), l.setting(fixedDials[0]), l.setting(fixedDials[1]), ruled,
		} {
			r, playErr := l.play(setting, runs)
			gains, err = append(gains, usual.cost(float64(goal))-r.cost(float64(goal))), cmp.Or(err, playErr)
		}
		return gains, err
	})
	if err != nil {
		b.Fatal(err)
	}
	for method, name := range methods {
		var byGoal [2][]float64
		var own, tuned, behind []float64
		for i, all := range gains {
			byGoal[i%2], own, tuned, behind = append(byGoal[i%2], all[method]), append(own, all[method]), append(tuned, all[1]), append(behind, all[0]-all[method])
		}
		gap, deviation := stat.MeanStdDev(behind, nil)
		b.Logf("%-27s of the defaults' time %.3f and product %.3f; %3.0f%% of tune's gain; behind the learned by %+.3f ± %.3f", name,
			math.Exp(-stat.Mean(byGoal[0], nil)), math.Exp(-stat.Mean(byGoal[1], nil)), 100*stat.Mean(own, nil)/stat.Mean(tuned, nil), gap, 1.96*stat.StdErr(deviation, workloads))
	}
}
