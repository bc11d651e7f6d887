package tuning

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

// doubt is how many standard errors inside its bounds a finalist must be to win by its cost alone.
const doubt = 2

// A finalist is a setting with its runs on fresh seeds.
type finalist struct {
	Trial
	runs []Performance
}

// excess is above zero if a bound is broken, once it is tightened by some slack.
func (t *tuner) excess(p Performance, slack float64) (worst float64) {
	for _, excess := range t.excesses(p) {
		worst = max(worst, excess+slack)
	}
	return worst
}

// likelyExcess allows for the chance that a finalist's few runs flatter it.
func (t *tuner) likelyExcess(f finalist) (worst float64) {
	for bound, excess := range t.excesses(f.Performance) {
		var runs []float64
		for _, p := range f.runs {
			runs = append(runs, t.excesses(p)[bound])
		}
		if len(runs) > 1 {
			excess += doubt * stat.StdErr(stat.StdDev(runs, nil), float64(len(runs)))
		}
		worst = max(worst, excess)
	}
	return worst
}

// rank puts those that finish first, then those that keep the bounds, and then the cheap ones.
func (t *tuner) rank(a, b Performance, excessA, excessB float64) int {
	if !a.finishes() || !b.finishes() {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Or(cmp.Compare(excessA, excessB), cmp.Compare(a.Cost(t.Goal), b.Cost(t.Goal)))
}

// shortlist gives the best trials under ever tighter bounds, since the very best has mostly been lucky to keep them.
func (t *tuner) shortlist(count int) (settings []*fabric.RoCE) {
	trials := slices.DeleteFunc(slices.Clone(t.result.Trials), func(trial Trial) bool { return trial.Screened && t.result.Evaluations > 0 })
	for i := range min(count, len(trials)) {
		slack := margin * float64(1+i)
		slices.SortStableFunc(trials, func(a, b Trial) int {
			return t.rank(a.Performance, b.Performance, t.excess(a.Performance, slack), t.excess(b.Performance, slack))
		})
		settings, trials = append(settings, trials[0].RoCE), trials[1:]
	}
	return settings
}

// confirm races the best trials and the present settings on the same fresh seeds.
func (t *tuner) confirm() error {
	left := t.Evaluations - t.result.Evaluations
	runs := min(max(int(math.Sqrt(float64(left))+0.6), 1), max(left/2, 1), 8)
	settings := append([]*fabric.RoCE{t.real.RoCE}, t.shortlist(left/runs-1)...)
	finalists := make([]finalist, len(settings))
	for run := range runs {
		results, err := t.measure(t.real, settings, routing.Mix(t.Seed, confirmStream+uint64(run)), 1)
		if err != nil {
			return err
		}
		for i, p := range results {
			f, part := &finalists[i], 1/fabric.Seconds(runs)
			f.RoCE, f.runs = settings[i], append(f.runs, p)
			f.Performance = Performance{f.Time + part*p.Time, f.Latency + part*p.Latency, f.Pauses + float64(part)*p.Pauses}
		}
	}
	best := slices.MinFunc(finalists, func(a, b finalist) int {
		if missA, missB := t.excess(a.Performance, 0), t.excess(b.Performance, 0); missA != missB {
			return t.rank(a.Performance, b.Performance, missA, missB)
		}
		return t.rank(a.Performance, b.Performance, t.likelyExcess(a), t.likelyExcess(b))
	})
	if !best.finishes() {
		return errors.New("pauses deadlock the fabric under every setting that was tried; see `autopilot simulate` for the cycle")
	}
	t.result.Before, t.result.After, t.result.Runs, t.result.Met = finalists[0].Trial, best.Trial, runs, t.excess(best.Performance, 0) == 0
	return nil
}
