// Package diagnosis says why a job is slow. It infers the paths of hashed flows from counters, plays the job on them in the
// twin with one cause after another taken away, and holds what is left against the counters of faults. It has no clock and no socket.
package diagnosis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/routing"
)

const (
	// twinError is the part of an iteration that the twin may miss with nothing wrong. A cause that costs under leastCost is left out.
	twinError = 0.05
	leastCost = 0.02
	// A window must have room for minIterations of the job at its best.
	minIterations = 3
	// maxLegs bounds the messages in one iteration of all jobs, and maxPlayedLegs those of the neighbours that play beside the job.
	maxLegs       = 1 << 19
	maxPlayedLegs = 1 << 14
	// boundlessRate is that of a link that holds nothing back.
	boundlessRate = 1e18
)

// The errors of Explain, which it wraps.
var (
	ErrNoSuchJob = errors.New("there is no job")
	ErrTooEarly  = errors.New("too little has been measured")
)

// Options vary a diagnosis.
type Options struct {
	Seed  uint64
	Paths bool // whether the report lists the job's flows
}

// Explain says why a job has been slow in the latest steady stretch of the past. The same past and options give the same report.
func Explain(ctx context.Context, past Past, name string, options Options) (Report, error) {
	q, err := newInquiry(ctx, past, name, options.Seed)
	if err != nil {
		return Report{}, err
	}
	if err := q.explain(); err != nil || ctx.Err() != nil {
		return Report{}, cmp.Or(ctx.Err(), err)
	}
	if options.Paths {
		if q.report.Paths = q.describeFlows(q.job); len(q.report.Paths) < len(q.job.connections) {
			q.note("flows that are sprayed, cut off or too many to tell apart have no path of their own")
		}
	}
	return q.report, nil
}

func (q *inquiry) explain() error {
	q.observe()
	p, r := q.job.pace, &q.report
	intact := newSpreader(routing.New(q.Topology, q.Topology.Lit(q.Topology.Capacities(), q.Settings), fabric.Settings{}))
	r.IdealS, r.WindowS = q.time(supposition{job: q.job, spread: q.boundless(), ideal: true}).mean, p.span
	if len(q.Calibration) > 0 {
		if plain := q.time(supposition{job: q.newJob(q.job.Job), spread: q.boundless(), ideal: true}).mean; r.IdealS > (1+2*twinError)*plain {
			q.note("the ideal has the cost of collectives that the twin has learned; at line rate it is %s, and a fault that is older than the window may hide in the difference", seconds(plain))
		}
	}
	if cause, cutOff := q.cutOff(intact); cutOff {
		r.Verdict, r.Causes = Stalled, []Cause{cause.complete()}
		return nil
	}
	if p.measured && p.span < minIterations*r.IdealS {
		return fmt.Errorf("%w: an iteration takes at least %s, and the fabric has been steady for %s; ask about a later time, or give the daemon a longer `interval`",
			ErrTooEarly, seconds(r.IdealS), seconds(p.span))
	}
	if q.leaveUnexplained() {
		q.judge(r.IdealS)
		return nil
	}
	actual := supposition{job: q.job, others: q.others, spread: q.spread}
	expected := q.time(actual)
	measured := q.judge(expected.mean)
	if r.Verdict == NotSlow {
		return nil
	}
	// What the twin does not expect goes to the faults, and the rest to the causes that it knows.
	var faults []Cause
	if r.Verdict != Unmeasured {
		faults = q.faults(actual, expected, measured)
	}
	rest := measured - r.IdealS
	for _, fault := range faults {
		rest -= fault.CostS
	}
	causes := q.contention(actual, expected.mean, intact)
	reconcile(causes, expected.mean-r.IdealS, max(rest, 0))
	if len(faults) == 0 && measured-expected.low > q.doubt(expected) {
		doubtContention(causes)
	}
	for _, cause := range append(faults, causes...) {
		if cause.CostS >= max(leastCost*measured, r.MarginS/2) {
			r.Causes = append(r.Causes, cause.complete())
		}
	}
	slices.SortStableFunc(r.Causes, func(a, b Cause) int { return cmp.Compare(b.CostS, a.CostS) })
	if len(r.Causes) == 0 && r.Verdict == Slow {
		r.Verdict = NotSlow
	} else if len(q.Topology.CircuitSwitches) > 0 {
		q.note("the ideal is with every circuit at once, and the causes are on the circuits that are made; the policy `circuits` says whether others would help")
	}
	return nil
}

// observe reads the paths and the jobs' paces from the counters. Paths are those of the time when no link of the job's was down.
func (q *inquiry) observe() {
	w, pieces := q.window, 1
	if calm := w.calm(slices.Collect(maps.Keys(q.flaps))); len(q.flaps) > 0 && len(calm) >= minIntervals/2 {
		for i := range len(calm) - 1 {
			if w[slices.Index(w, calm[i])+1] != calm[i+1] {
				pieces++
			}
		}
		w = calm
	}
	q.measure(w)
	q.inferPaths(q.ctx, w, pieces, q.seed)
	q.measure(q.window)
	q.findNeighbours()
}

// findNeighbours takes the jobs that may share links with the job, those that put most on them first.
func (q *inquiry) findNeighbours() {
	load := map[*job]float64{}
	for _, j := range q.jobs {
		for _, c := range j.connections {
			for _, share := range q.spread.of(c.pair).Shares {
				if j != q.job && q.reach[share.Link] {
					load[j] += c.bytes * j.pace.rate * share.Part
				}
			}
		}
	}
	near := slices.DeleteFunc(slices.Clone(q.jobs), func(j *job) bool { return load[j] == 0 })
	slices.SortStableFunc(near, func(a, b *job) int { return cmp.Compare(load[b], load[a]) })
	legs := 0
	for _, j := range near {
		if legs+len(j.connections) <= maxPlayedLegs {
			q.others, legs = append(q.others, j), legs+len(j.connections)
		}
	}
	if left := len(near) - len(q.others); left > 0 {
		q.note("to bound the effort, %s that may share its links did not play in the twin", english.Count(left, "job"))
	}
	if legs += len(q.job.connections); legs > maxPlayedLegs/16 {
		q.runs = 2
	}
}

// judge gives the verdict, and returns the iteration time that the causes must add up to.
func (q *inquiry) judge(expected float64) float64 {
	p, r := q.job.pace, &q.report
	iterations := p.rate * p.span
	switch {
	case len(q.job.probes) == 0:
		r.Verdict = Unmeasured
		q.note("it sends nothing over the fabric, so the network cannot slow it")
		return expected
	case !p.measured:
		r.Verdict = Unmeasured
		q.note("its NICs' ports are silent or all shared with other jobs, so these are only the causes that the twin expects; the job's own log has its iteration time")
		return expected
	case iterations < 1:
		r.Verdict = Stalled
		return p.span
	}
	measured := 1 / p.rate
	if r.Verdict, r.IterationS, r.MarginS = Slow, &measured, measured/iterations; measured-r.MarginS <= r.IdealS*(1+twinError) {
		r.Verdict = NotSlow
	}
	if measured+r.MarginS < r.IdealS*(1-2*twinError) && len(q.job.carried) == 0 {
		q.note("it seems quicker than it can be, so the job list has the wrong compute or sizes, or other traffic uses its NICs")
	}
	return measured
}

// boundless is the intact fabric with links between switches that hold nothing back.
func (q *inquiry) boundless() spreader {
	capacity := q.Topology.Capacities()
	for id := range capacity {
		if q.isTrunk(fabric.LinkID(id)) {
			capacity[id] = boundlessRate
		}
	}
	return newSpreader(routing.New(q.Topology, capacity, fabric.Settings{}))
}

func (t *traffic) isTrunk(id fabric.LinkID) bool {
	link := &t.Topology.Links[id]
	return t.Topology.Nodes[link.From].IsSwitch() && t.Topology.Nodes[link.To].IsSwitch()
}

// complete makes the lists empty and not null, and bounds them.
func (c Cause) complete() Cause {
	const maxWhere = 64
	c.Where, c.Rivals = append([]string{}, c.Where[:min(len(c.Where), maxWhere)]...), append([]Rival{}, c.Rivals...)
	return c
}
