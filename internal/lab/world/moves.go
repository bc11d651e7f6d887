package world

import "github.com/autopilot/autopilot/internal/scenario"

// resumed is jobs that took over from others, whose bytes the counters still hold.
type resumed struct {
	*jobs
	earlier []float64
}

func (r resumed) carried(bytes []float64) []float64 {
	bytes = r.jobs.carried(bytes)
	for link := range bytes {
		bytes[link] += r.earlier[link]
	}
	return bytes
}

// PlaysFlowsOnce reports whether a scenario has flows other than mice, which Reseat would lose.
func PlaysFlowsOnce(s *scenario.Scenario) bool {
	_, large := splitMice(s.Topology, s.Flows)
	return len(large) > 0 || len(s.Flows) > 0 && !s.Congestion
}

// Reseat carries on with a scenario whose jobs are the same but for their ranks. Each begins a new iteration.
func (w *World) Reseat(s *scenario.Scenario) {
	old, earlier := w.jobs, w.traffic.carried(nil)
	w.jobs = newJobs(s, w.table, old.hashSeed)
	w.jobs.running, w.jobs.origin, w.traffic = old.running, -w.now, resumed{w.jobs, earlier}
	for i := range old.list {
		old.noteBefore(i)
		one := &w.jobs.list[i]
		one.before, one.made, one.last = old.list[i].before, old.list[i].made, old.list[i].last
	}
	if old.slowed != nil {
		copy(w.jobs.slowed.factors, old.slowed.factors)
	}
	w.pace(false)
	for i := range old.list {
		w.jobs.follow(i)
	}
	w.reroute()
}
