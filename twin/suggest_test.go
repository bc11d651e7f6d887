package twin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/testenv"
)

// A mystery is six jobs on a fabric whose costs are hidden.
type mystery struct {
	testing.TB
	Case
	random *rand.Rand
	hidden fabric.Calibration
	truth  Forecast
}

func newMystery(t testing.TB, seed uint64) *mystery {
	m := &mystery{TB: t, random: rand.New(rand.NewPCG(seed, 0))}
	between := func(least, most float64) float64 { return least * math.Pow(most/least, m.random.Float64()) }
	text := "topology: {leaf_spine: {leaves: 1, hosts_per_leaf: 48, host_rate: 100G}}\njobs:\n"
	for job := range 6 {
		size, kind := between(1e5, 2e9), []string{"allreduce", "all_gather", "all_to_all"}[m.random.IntN(3)]
		text += fmt.Sprintf("- {name: j%d, workers: %d, steps: [{compute: %.0fus}, {%s: %.0fB}]}\n", job, 2<<m.random.IntN(3), size/12500*between(0.2, 2), kind, size)
	}
	s := testenv.Scenario(t, text)
	m.Case = Case{Topology: s.Topology, Jobs: s.Jobs}
	for regime, from := 0, 0.0; regime <= int(seed%3); regime++ {
		m.hidden = append(m.hidden, fabric.Regime{From: fabric.Bytes(from), Efficiency: between(0.3, 0.95), Latency: fabric.Seconds(between(1e-6, 4e-5)), PerMessage: fabric.Seconds(between(2e-6, 5e-4))})
		from = max(from, 1e4) * between(8, 300)
	}
	m.truth = m.under(m.Case, m.hidden)
	return m
}

func (m *mystery) under(c Case, calibration fabric.Calibration) Forecast {
	c.Calibration = calibration
	f, err := Predict(c, Options{Engine: Flow})
	if err != nil {
		m.Fatal(err)
	}
	return f
}

// measure is off by 2%.
func (m *mystery) measure(trials ...fabric.Job) (timings []Timing) {
	for _, trial := range trials {
		c := &Case{Topology: m.Topology, Jobs: []fabric.Job{trial}}
		timings = append(timings, Timing{Case: c, Iteration: m.under(*c, m.hidden).Jobs[0].Iteration.Mean * fabric.Seconds(1+0.02*m.random.NormFloat64())})
	}
	return timings
}

func (m *mystery) suggest(measured []Timing, count int) Suggestion {
	s, err := Suggest(m.Case, measured, count, Options{})
	if err != nil {
		m.Fatal(err)
	}
	return s
}

// miss is the mean and the worst error of the jobs' forecasts. A fit counts even if it names a contradiction.
func (m *mystery) miss(timings []Timing) (mean, worst float64) {
	fit, err := Calibrate(timings, Options{})
	if err != nil && fit.After == nil {
		m.Fatal(err)
	}
	for i, job := range m.under(m.Case, fit.Calibration).Jobs {
		miss := math.Abs(float64(job.Iteration.Mean/m.truth.Jobs[i].Iteration.Mean) - 1)
		mean, worst = mean+miss/float64(len(m.Jobs)), max(worst, miss)
	}
	return mean, worst
}

var trialCounts = []int{2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40, 48, 64}

// needs gives the first of those counts at which the mean error is within 3%, and the first at which every job's is. Either is at most the last.
func (m *mystery) needs(measured func(count int) []Timing) [2]float64 {
	needs := [2]float64{64, 64}
	for _, count := range trialCounts {
		mean, worst := m.miss(measured(count))
		if mean <= 0.03 {
			needs[0] = min(needs[0], float64(count))
		}
		if worst <= 0.03 {
			return [2]float64{needs[0], float64(count)}
		}
	}
	return needs
}

var choosers = []string{"suggested", "suggested in fours", "random", "sweep"}

func (m *mystery) race() [][2]float64 {
	s := m.suggest(nil, 64)
	suggested, drawn := m.measure(s.Trials...), []Timing{}
	for range 64 {
		drawn = append(drawn, m.measure(s.candidates[m.random.IntN(len(s.candidates))])...)
	}
	var inFours []Timing
	// The sweep is what people run: all-reduce on the most ranks, over evenly spread sizes.
	sweep := slices.DeleteFunc(slices.Clone(s.candidates), func(job fabric.Job) bool {
		return job.Ops[0].Kind != fabric.AllReduce || len(job.Ranks) < len(s.candidates[0].Ranks)
	})
	return [][2]float64{
		m.needs(func(count int) []Timing { return suggested[:count] }),
		m.needs(func(count int) []Timing {
			for len(inFours) < count {
				next, err := Suggest(m.Case, inFours, 4, Options{})
				if err != nil { // it has named a contradiction
					next.Trials = s.Trials[len(inFours):][:4]
				}
				inFours = append(inFours, m.measure(next.Trials...)...)
			}
			return inFours[:count]
		}),
		m.needs(func(count int) []Timing { return drawn[:count] }),
		m.needs(func(count int) (timings []Timing) {
			for i := range count {
				timings = append(timings, m.measure(sweep[(2*i+1)*len(sweep)/(2*count)])...)
			}
			return timings
		}),
	}
}

// narrow measures twelve suggestions, and counts the jobs whose intervals then hold their times.
func (m *mystery) narrow() (first, then Suggestion, covered int) {
	first = m.suggest(nil, 12)
	then = m.suggest(m.measure(first.Trials...), 1)
	for i, job := range m.truth.Jobs {
		if then.Before[i].Clamp(job.Iteration.Mean) == job.Iteration.Mean {
			covered++
		}
	}
	return first, then, covered
}

func TestSuggestedTrialsNarrowTheForecastsAsExpected(t *testing.T) {
	width := func(r Range[fabric.Seconds]) float64 { return float64((r.High - r.Low) / r.Mean) }
	held := 0
	for seed := range uint64(3) {
		m := newMystery(t, seed)
		first, then, covered := m.narrow()
		for i, job := range m.Jobs {
			if before, expected := width(first.Before[i]), width(first.After[11][i]); expected > before/4 || width(then.Before[i]) > 0.15 {
				t.Errorf("seed %d: the interval of %s was %.2f wide, was to become %.2f and became %.2f", seed, job.Name, before, expected, width(then.Before[i]))
			}
		}
		held += covered
		if miss, _ := m.miss(m.measure(first.Trials...)); miss > 0.03 {
			t.Errorf("seed %d: the fit misses by %.3f", seed, miss)
		}
	}
	if held < 12 {
		t.Errorf("%d of 18 intervals hold", held)
	}
}

// BenchmarkSuggestions logs how many measurements each way of choosing needs, on seeds that nothing was tuned on.
func BenchmarkSuggestions(b *testing.B) {
	const firstSeed, seeds = 1000, 45
	held := 0
	needs := make([][2][]float64, len(choosers))
	for seed := range uint64(seeds) {
		_, _, covered := newMystery(b, firstSeed+seed).narrow()
		held += covered
		for i, counts := range newMystery(b, firstSeed+seed).race() {
			needs[i] = [2][]float64{append(needs[i][0], counts[0]), append(needs[i][1], counts[1])}
		}
	}
	b.Logf("after 12 measurements, %d of %d intervals hold", held, 6*seeds)
	for goal, name := range []string{"the mean job", "every job"} {
		for i, chooser := range choosers {
			counts := slices.Sorted(slices.Values(needs[i][goal]))
			b.Logf("%s within 3%%, %-18s: mean %.1f, median %v; %d of %d needed 64 or more", name, chooser, stat.Mean(counts, nil), counts[seeds/2], seeds-sort.SearchFloat64s(counts, 64), seeds)
		}
	}
}
