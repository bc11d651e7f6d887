package pinning

import (
	"cmp"
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/learned"
)

// modelWork is what one answer of the model costs, in links looked at.
const modelWork = 300

// An estimator guesses the jobs' slowdowns, thousands of times faster than the twin forecasts them.
type estimator struct {
	*search
	model   *learned.Shortlist // corrects the rule, if there is one
	trouble error              // why the model was given up

	// What survey found, and its scratch.
	crowded  []fabric.LinkID
	equals   []float64 // the load of its class on each
	rivals   []int32
	harm     []float64 // by job: the most that it adds to the load that holds the surveyed one back
	onLink   []float64 // by job
	surveyed []int     // by link: a stamp
	inputs   []float64
}

func newEstimator(s *search, model *learned.Shortlist) *estimator {
	return &estimator{search: s, model: model, harm: make([]float64, len(s.jobs)), onLink: make([]float64, len(s.jobs)), surveyed: make([]int, len(s.links))}
}

// slowdown is a job's iteration time over its uncontended one, and a little more for each overloaded link, which makes it a gain to clear one of several.
func (e *estimator) slowdown(job int32) float64 {
	const perLink = 0.05
	c, correction := e.contention(job), 0.0
	if e.model != nil && c.links > 0 {
		e.inputs, e.work = c.appendInputs(e.inputs[:0]), e.work+modelWork
		if correction, e.trouble = e.model.Score(e.inputs); e.trouble != nil {
			e.model = nil
		}
	}
	return max(c.rule()*math.Exp(correction), 1) + perLink*c.duty*math.Log1p(c.links)
}

// survey finds a job's overloaded links and the rivals that it meets there.
func (e *estimator) survey(job int32) contention {
	for _, rival := range e.rivals {
		e.harm[rival] = 0
	}
	e.crowded, e.rivals = e.crowded[:0], e.rivals[:0]
	c := contention{duty: e.jobs[job].duty(), own: 1, equals: 1, worst: 1, mean: 1}
	e.stamp++
	for _, index := range e.flowsOf[job] {
		for _, u := range e.paths[index] {
			if e.links[u.link].position > 0 && e.surveyed[u.link] != e.stamp {
				e.surveyed[u.link], e.crowded = e.stamp, append(e.crowded, u.link)
			}
		}
		e.work += useWork * len(e.paths[index]) / 2
	}
	e.equals = e.equals[:0]
	for _, link := range e.crowded {
		own, equals, mean, l := 0.0, 0.0, 0.0, &e.links[link]
		for _, u := range e.users[link] {
			load, standing := u.rate*l.perRate, e.standing(u.job, job)
			if standing == equal {
				equals += load
			}
			if u.job == job {
				own += load
			} else if standing != below {
				mean += load * e.jobs[u.job].duty()
			}
		}
		c.own, c.equals, c.worst, c.mean = max(c.own, own), max(c.equals, equals), max(c.worst, l.utilization), max(c.mean, own+mean)
		c.links, e.equals, e.work = c.links+1, append(e.equals, equals), e.work+useWork*len(e.users[link])
	}
	for i, link := range e.crowded {
		e.findRivals(job, link, e.equals[i]-c.own)
	}
	return c
}

func (e *estimator) standing(rival, job int32) int {
	return equal + cmp.Compare(e.classes.of[rival], e.classes.of[job])
}

// findRivals notes the harm on one link. That of an equal is at most its class's excess over what holds the job back anyway.
func (e *estimator) findRivals(job int32, link fabric.LinkID, excess float64) {
	for _, u := range e.users[link] {
		e.onLink[u.job] += u.rate * e.links[link].perRate
	}
	for _, u := range e.users[link] {
		most := 1.0
		if e.standing(u.job, job) == equal {
			most = max(excess, rounding)
		}
		if harm := min(e.onLink[u.job], most); u.job != job && harm > e.harm[u.job] {
			if e.harm[u.job] == 0 {
				e.rivals = append(e.rivals, u.job)
			}
			e.harm[u.job] = harm
		}
		e.onLink[u.job] = 0
	}
}

func (e *estimator) contention(job int32) contention {
	const (
		rivalWork = 20
		maxRatio  = 3 // of times, as a logarithm
	)
	ratio := func(a, b float64) float64 { return min(max(math.Log(a/b), -maxRatio), maxRatio) }
	c, own, total := e.survey(job), e.jobs[job], rounding
	for _, index := range e.rivals {
		if e.harm[index] <= rounding {
			continue
		}
		rival, standing := e.jobs[index], e.standing(index, job)
		pressure := e.harm[index] * rival.duty()
		switch standing {
		case equal:
			c.meeting += (1 - c.meeting) * pressure / (c.equals - c.own)
		case above:
			c.stopped, c.wait = c.stopped+(1-c.stopped)*pressure, c.wait+pressure*rival.sending/(2*own.sending)
		}
		c.pressure[standing], c.rivals[standing] = c.pressure[standing]+pressure, c.rivals[standing]+1
		if e.work += rivalWork; standing != below {
			periods := ratio(rival.computing+rival.sending, own.computing+own.sending)
			c.periods, c.likeness = c.periods+pressure*periods, c.likeness+pressure/(1+16*periods*periods)
			c.bursts, c.strongest, total = c.bursts+pressure*ratio(rival.sending, own.sending), max(c.strongest, pressure), total+pressure
		}
	}
	c.periods, c.likeness, c.bursts = c.periods/total, c.likeness/total, c.bursts/total
	return c
}
