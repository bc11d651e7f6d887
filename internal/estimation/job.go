package estimation

import (
	"github.com/autopilot/autopilot/fabric"
)

const (
	minSamples, minBursts = 24, 4
	// An interval with less than idlePart of the mean rate is idle.
	idlePart = 0.002
	// The part of its time that a job is taken to rest, at least, if its rests cannot be found.
	leastRest = 0.1
	// widestGap, as a part of the period, is the most that may lie between the phases of slow samples.
	widestGap = 0.2
	// sizeError is what headers and other traffic may add to a size.
	sizeError = 0.005
)

// tolerances are tried in turn, as parts of the counter's swing: for exact counters, and for those with other traffic in them.
var tolerances = []float64{1e-5, 3e-3}

// A Method is how a job's volume was found.
type Method string

// The methods, from the surest.
const (
	Steps  Method = "steps"  // the counter rests at whole multiples of it
	Bursts Method = "bursts" // samples show each burst, but their sizes vary
	Swing  Method = "swing"  // the counter's fluctuation about its mean rate bounds it
)

// A Range is an estimate, with the least and the most that is plausible.
type Range struct{ Value, Low, High float64 }

// Clamp gives the plausible value that is nearest to x.
func (r Range) Clamp(x float64) float64 { return min(max(x, r.Low), r.High) }

func (r Range) times(factor float64) Range {
	return Range{r.Value * factor, r.Low * factor, r.High * factor}
}

// A Job is what the counters say of one in the list.
type Job struct {
	Listed        fabric.Job
	ListedCompute fabric.Seconds
	ListedVolume  float64 // the bytes in and out of one of its busiest NICs in an iteration

	Samples  int
	Interval fabric.Seconds
	// SinceChange, unless it is zero, is how long before the end its pace last changed. All else is about that time.
	SinceChange fabric.Seconds
	// Counted is the period if the list's sizes are right, which is all that a plain count of bytes gives.
	Counted fabric.Seconds

	Method Method // empty if there is no estimate
	Lack   string // why there is none, or only a wide one
	// Needs, unless it is zero, is a sample interval that would tell more.
	Needs fabric.Seconds
	// Scale is the true volume over the listed one. The others are in seconds, and Rest is how long the NIC is idle in an iteration.
	Scale, Period, Compute, Rest Range
}

// IsSure reports whether the counters show the iterations, and do not just bound them.
func (e *Job) IsSure() bool { return e.Method == Steps || e.Method == Bursts }

// A reading is a trace as it is being worked out.
type reading struct {
	*trace
	shape
	rate, lineRate float64 // bytes per second; the second is the most that the job's bursts can have
}

// A finding is an iteration's bytes, and the part of its time in which the NIC rests.
type finding struct{ volume, rest Range }

// read keeps to the time since the job's pace last changed.
func (e *Job) read(topology *fabric.Topology, t *trace) {
	listed, s := *e, shapeOf(topology, &e.Listed, t.nic)
	e.readSteady(s, t)
	volume := t.likelyVolume()
	if e.IsSure() {
		volume = e.Scale.High * t.volume
	}
	if steady := t.sincePaceChanged(volume); len(steady.at) < len(t.at) {
		*e = listed
		e.readSteady(s, steady)
		e.SinceChange = fabric.Seconds(steady.at[len(steady.at)-1] - steady.at[0])
	}
}

func (e *Job) readSteady(s shape, t *trace) {
	r, n := reading{trace: t, shape: s}, len(t.at)
	if e.ListedVolume, e.Samples = t.volume, n; n < 2 {
		e.Lack = "the ports of its NICs gave no counters"
		return
	}
	span, bytes := t.at[n-1]-t.at[0], t.bytes[n-1]-t.bytes[0]
	if e.Interval = fabric.Seconds(span / float64(n-1)); bytes <= 0 {
		e.Lack = "its NIC carried nothing"
		return
	}
	r.rate, r.lineRate = bytes/span, t.volume/max(r.period-r.rest, r.period/shapeSteps)
	e.Counted = fabric.Seconds(t.volume / r.rate)
	f := e.find(r)
	if !e.IsSure() && e.Samples >= minSamples && e.Listed.Ops[0].Kind != fabric.PairAverage {
		if e.Needs = min(max(e.ListedCompute, fabric.Seconds(r.period/16))/3, e.Interval/2); e.Method == Swing {
			e.Needs = min(fabric.Seconds(f.volume.Value/r.rate*f.rest.Value/3), e.Needs)
		}
	}
	if e.Method == "" {
		return
	}
	edge := min(f.volume.Value/bytes, 0.5) // the span starts and ends anywhere within an iteration
	e.Scale, e.Period = f.volume.times(1/t.volume), Range{f.volume.Value, f.volume.Low * (1 - edge), f.volume.High * (1 + edge)}.times(1/r.rate)
	e.Rest = Range{f.rest.Value * e.Period.Value, max(f.rest.Low, 0) * e.Period.Low, min(f.rest.High, 1) * e.Period.High}
	// Compute that overlaps communication leaves no trace, so it is taken to scale with the rest.
	if e.Compute = e.Rest; r.overlaps(&e.Listed) {
		value := min(float64(e.ListedCompute)*e.Rest.Value/max(r.rest, r.period/shapeSteps), e.Period.Value)
		e.Compute = Range{value, min(e.Rest.Low, value), e.Period.High}
	}
}

func (e *Job) find(r reading) (f finding) {
	idle := make([]bool, len(r.at)) // by sample: whether the interval before it was
	var starts []int                // of the rests that last a whole interval
	for i := 1; i < len(idle); i++ {
		if idle[i] = r.bytes[i]-r.bytes[i-1] < idlePart*r.rate*(r.at[i]-r.at[i-1]); idle[i] && !idle[i-1] {
			starts = append(starts, i-1)
		}
	}
	const clearRest, longBurst = 2, 12 // intervals
	rests, idles := len(starts), count(idle)
	clearRests, longBursts := idles >= clearRest*rests && 20*idles > len(idle), rests > minBursts && len(idle) > longBurst*rests
	var found bool
	switch {
	case e.Listed.Ops[0].Kind == fabric.PairAverage:
		e.Lack = "its ranks pull from random peers, each at its own pace"
		return f
	case len(r.at) < minSamples || clearRests && rests <= minBursts:
		e.Lack = "there are too few samples or iterations; watch for longer"
		return f
	case clearRests:
		f, e.Method = r.byBursts(idle, starts)
		return f
	case len(r.rests) == 0 && rests == 0:
		e.Lack = "by the list its NICs never rest, so nothing marks an iteration"
		return f
	}
	swing := r.swing()
	for _, tolerance := range tolerances {
		if f, found = r.bySteps(idle, swing, tolerance); found {
			e.Method = Steps
			return f
		}
	}
	if longBursts && 20*idles > len(idle) {
		f, e.Method = r.byBursts(idle, starts)
		return f
	}
	if f, found = r.bySwing(); found {
		e.Method, e.Lack = Swing, "samples are slower than its rests, and the counter shows no steps"
	} else {
		e.Lack = "the counter hardly fluctuates, or samples keep step with the iterations"
	}
	return f
}
