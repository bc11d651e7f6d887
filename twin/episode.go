package twin

import (
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

const (
	maxEpisodes = 24
	// A fit makes about runsPerFit runs of each episode. Only as many are remembered as it can afford, in nominal seconds.
	runsPerFit, fitBudget = 150, 3
	// fewRuns cannot show what the hash may do.
	fewRuns = 4
)

// An episode is one state of a fabric with jobs, and what was measured of it.
type episode struct {
	Case         // with nothing learned
	epoch        uint64
	first, jobs  []JobForecast // when it began, and by the present knowledge
	cost         fabric.Seconds
	vague        bool // the forecast had too few runs
	timed        []timed
	observations int
	counted      bool
}

type timed struct {
	job        int
	measured   Range[fabric.Seconds]
	iterations float64
}

// margin is the most that the logarithm of the measured time may be off.
func (t timed) margin() float64 { return math.Log1p(1 / t.iterations) }

// episodeOf gives the latest episode with the latest forecast, and begins one if the fabric has moved on.
func (l *Learner) episodeOf(epoch uint64, c Case, forecast Forecast) *episode {
	if last := len(l.episodes) - 1; last < 0 || epoch == 0 || l.episodes[last].epoch != epoch {
		if last >= 0 {
			l.forgetJobs(l.episodes[last].Jobs, c.Jobs)
		}
		c.Flows, c.Demands = nil, fabric.Demands{}
		l.episodes = slices.DeleteFunc(l.episodes, func(e *episode) bool { return !e.ripe() })
		l.episodes = append(l.episodes, &episode{Case: c, epoch: epoch, first: forecast.Jobs, cost: runsPerFit * forecast.RunCost})
		for len(l.episodes) > maxEpisodes || len(l.episodes) > 1 && costOf(l.episodes) > fitBudget {
			l.episodes = slices.Delete(l.episodes, 0, 1)
		}
	}
	e := l.episodes[len(l.episodes)-1]
	e.jobs, e.vague, l.standing.Jobs = forecast.Jobs, !forecast.Exact && forecast.Runs < fewRuns, map[string]Range[fabric.Seconds]{}
	for _, job := range forecast.Jobs {
		if l.standing.Jobs[job.Name] = job.Interval; e.vague {
			l.standing.Jobs[job.Name] = Range[fabric.Seconds]{Mean: job.Interval.Mean}
		}
	}
	return e
}

func costOf(episodes []*episode) (total fabric.Seconds) {
	for _, e := range episodes {
		total += e.cost
	}
	return total
}

// forgetJobs drops the factors of jobs that have ended, or whose name another now has.
func (l *Learner) forgetJobs(before, now []fabric.Job) {
	named := func(jobs []fabric.Job, name string) []fabric.Op {
		if at := slices.IndexFunc(jobs, func(job fabric.Job) bool { return job.Name == name }); at >= 0 {
			return jobs[at].Ops
		}
		return nil
	}
	kept := maps.Clone(l.standing.Compute)
	maps.DeleteFunc(kept, func(name string, _ float64) bool { return !reflect.DeepEqual(named(before, name), named(now, name)) })
	if len(kept) < len(l.standing.Compute) {
		l.standing.Compute, l.standing.Revision = kept, l.standing.Revision+1
	}
}

func (e *episode) measure(m Measurement) {
	e.timed, e.observations = nil, e.observations+1
	for job := range min(len(m.Jobs), len(e.jobs)) {
		if measured, known := m.Jobs[job].Iteration(); known && !math.IsInf(float64(e.jobs[job].Iteration.High), 1) {
			e.timed = append(e.timed, timed{job, measured, m.Jobs[job].Iterations})
		}
	}
}

func (e *episode) ripe() bool {
	return len(e.timed) > 0 && (e.observations >= ripeObservations || !slices.ContainsFunc(e.timed, func(t timed) bool { return t.iterations < ripeIterations }))
}

// possible is all that a job's time may be, if the model is right.
func (e *episode) possible(job JobForecast) Range[fabric.Seconds] {
	r := job.Iteration
	if e.vague {
		r.Low, r.High = min(r.Low, job.Ideal), 2*r.High
	}
	return r
}

// misses are the distances of the measurements from what is possible, in order. They may allow for the model's own error.
func (e *episode) misses(allowing bool) (misses []float64) {
	for _, t := range e.timed {
		r := e.possible(e.jobs[t.job])
		if interval := e.jobs[t.job].Interval; allowing {
			r.Low, r.High = min(r.Low, interval.Low), max(r.High, interval.High)
		}
		misses = append(misses, float64(t.measured.gap(r)/t.measured.Mean))
	}
	slices.Sort(misses)
	return misses
}

// residual is the logarithm of the factor by which some forecasts miss a time, without what the counters' own margin explains.
func (e *episode) residual(t timed, forecasts []JobForecast) float64 {
	miss := math.Log(float64(t.measured.Mean / e.possible(forecasts[t.job]).Clamp(t.measured.Mean)))
	return math.Sqrt(max(miss*miss-t.margin()*t.margin(), 0))
}
