package carriertest

import (
	"math"
	"slices"
	"testing"
	"time"
)

// Seeds is how many runs the reference results are the mean of, and so are ours.
const Seeds = 8

// A Comparison is a reference case with the mean of our runs of it.
type Comparison struct {
	Reference
	Ours Result
}

// Compare runs every reference case and logs it beside ns-3.
func Compare(t testing.TB, newCarrier New) []Comparison {
	t.Helper()
	var comparisons []Comparison
	for _, reference := range References(t) {
		run, mean := Prepare(reference.Scenario), Result{FCTUS: make([]float64, len(reference.FCTUS))}
		for seed := range uint64(Seeds) {
			result := run.Play(newCarrier, seed+1)
			mean.MakespanUS += result.MakespanUS / Seeds
			mean.MeanFCTUS += result.MeanFCTUS / Seeds
			mean.Pauses += result.Pauses / Seeds
			for i, fct := range result.FCTUS {
				mean.FCTUS[i] += fct / Seeds
			}
		}
		t.Logf("%-26s makespan %+6.2f%%  mean FCT %+6.2f%%  pauses %7.1f against %7.1f", reference.Name,
			100*(mean.MakespanUS/reference.MakespanUS-1), 100*(mean.MeanFCTUS/reference.MeanFCTUS-1), mean.Pauses, reference.Pauses)
		comparisons = append(comparisons, Comparison{reference, mean})
	}
	return comparisons
}

// CheckErrors fails if the relative error in makespan or mean completion time is past a bound, in the median or at the 90th percentile.
func CheckErrors(t *testing.T, comparisons []Comparison, median, ninetieth float64) {
	t.Helper()
	for name, ratio := range map[string]func(Comparison) float64{
		"makespan": func(c Comparison) float64 { return c.Ours.MakespanUS / c.MakespanUS },
		"mean FCT": func(c Comparison) float64 { return c.Ours.MeanFCTUS / c.MeanFCTUS },
	} {
		var errs []float64
		for _, c := range comparisons {
			errs = append(errs, math.Abs(ratio(c)-1))
		}
		slices.Sort(errs)
		at := func(quantile float64) float64 { return errs[int(math.Ceil(quantile*float64(len(errs)-1)))] }
		t.Logf("error in %s: median %.2f%%, 90th percentile %.2f%%, worst %.2f%%", name, 100*at(0.5), 100*at(0.9), 100*at(1))
		if !(at(0.5) <= median && at(0.9) <= ninetieth) {
			t.Errorf("the error in %s is past %v in the median or %v at the 90th percentile", name, median, ninetieth)
		}
	}
}

// BenchmarkReferences times one seed of all the cases, without parsing, and reports how many
// times less that is than the CPU time recorded for ns-3. Carriers use one core.
func BenchmarkReferences(b *testing.B, newCarrier New) {
	var runs []*Run
	recorded := 0.0
	for _, reference := range References(b) {
		runs, recorded = append(runs, Prepare(reference.Scenario)), recorded+reference.CPUS
	}
	for b.Loop() {
		for _, run := range runs {
			run.Play(newCarrier, 1)
		}
	}
	b.ReportMetric(recorded/(b.Elapsed()/time.Duration(b.N)).Seconds(), "times-less-than-ns3")
}
