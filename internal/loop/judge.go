package loop

import (
	"fmt"
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

// A trial lasts at least minTrialIntervals, unless it fails sooner, and at most maxTrialIntervals.
const (
	minTrialIntervals = 2
	maxTrialIntervals = 20
)

const (
	// saturated is the utilisation from which a port's counter may be hiding more.
	saturated = 0.99
	// clearHarm is the loss that counts towards a latch. Smaller ones come from demands that surprise.
	clearHarm = 0.1
	// starved is the part of its speed below which one job outweighs what all others gain.
	starved = 1.0 / 3
)

// An outcome is how much better the workload fares with a change than without, as a fraction.
type outcome struct {
	gain, margin float64
	text         string
}

func (l *Loop) judge() {
	if o := l.owed; o.id > l.planning.verdict.Change && o.policy != "" { // it never came to trial, as after a write that failed
		l.planning.verdict = policy.Verdict{Change: o.id, Policy: o.policy}
	}
	t, intervals := l.trial, l.view.intervals()
	if t == nil || intervals == 0 {
		return
	}
	o, known := l.outcomeOf(t)
	switch {
	case known && o.gain+o.margin < -l.config.Tolerance:
		p := &l.planning
		p.harmful = append(p.harmful[max(len(p.harmful)+1-maxHarmful, 0):], t.change)
		l.reject(o.text)
		if o.gain+o.margin < -clearHarm {
			p.strikes[t.policy]++
		}
		if count := p.strikes[t.policy]; count > 0 && count == l.config.LatchAfter && t.policy != Manual {
			l.latch(t.policy, "its last "+english.Count(count, "change")+" did clear harm")
		}
	case known && intervals >= minTrialIntervals && o.gain-o.margin >= -l.config.Tolerance && (!t.isExperiment() || o.margin <= l.config.Tolerance):
		delete(l.planning.strikes, t.policy)
		l.keep(o.text)
	case intervals < maxTrialIntervals:
	case known:
		l.keep("no harm was measurable: " + o.text)
	default:
		l.reject("the counters that would show its effect are silent")
	}
}

func (l *Loop) keep(evidence string) {
	t := l.trial
	l.trial, l.planning.restIntervals, l.planning.verdict = nil, 0, l.verdictOn(t, true)
	l.conclude(string(Kept), Report{Kind: Kept, ID: t.id, Policy: t.policy, Text: evidence})
}

// cutShort ends a trial that can have no verdict. The twin vouches for most changes, so they stay. Advice that only
// its own policy has scored does not, or a busy fabric would keep all of it, however bad.
func (l *Loop) cutShort(cause string) {
	if l.trial.isAdvice() {
		rest := l.planning
		l.reject("it cannot be judged, as " + cause + ", and the twin cannot vouch for it")
		l.planning.restIntervals, l.planning.restUntil = rest.restIntervals, rest.restUntil
	} else {
		l.keep("not judged, because " + cause)
	}
	l.planning.verdict.CutShort = true
}

func (l *Loop) reject(evidence string) {
	t := l.trial
	l.trial, l.planning.verdict = nil, l.verdictOn(t, false)
	rest := l.planning
	if l.owe(t, evidence); t.isExperiment() { // its policy has a budget for that
		l.planning.restIntervals, l.planning.restUntil = rest.restIntervals, rest.restUntil
	}
	l.conclude(string(Regressed), Report{Kind: Regressed, ID: t.id, Policy: t.policy, Text: evidence})
}

func (w *write) isAdvice() bool {
	return w.decision != nil && w.decision.OwnGain > 0 && !w.decision.Experiment
}

func (w *write) isExperiment() bool { return w.decision != nil && w.decision.Experiment }

func (l *Loop) verdictOn(t *write, kept bool) policy.Verdict {
	v := policy.Verdict{Change: t.id, Policy: t.policy, Kept: kept}
	if l.view.intervals() > 0 && len(l.view.jobs) > 0 {
		v.Measured, v.LatencyWeight = l.view.measure(), l.latencyWeight(t.baseline)
		v.Case = l.twinCase(v.Measured)
	}
	return v
}

func (l *Loop) outcomeOf(t *write) (outcome, bool) {
	measured := l.view.measure()
	if len(l.view.jobs) > 0 && l.tunesCongestion() && onlyCongestion(t.change) {
		if measured.Readings == nil && l.view.intervals() < maxTrialIntervals {
			return outcome{}, false // the queues' counters still show the time before
		}
		if o, known := l.congestionOutcome(t, measured); known {
			return o, true
		}
	}
	if len(l.view.jobs) > 0 {
		return jobOutcome(l.view.jobs, t.baseline.Jobs, measured.Jobs)
	}
	// Demands move by themselves, so the comparison is with what the old settings would have made of the same ones.
	peak, known := measured.PeakUtilization.Get()
	demands := "measured"
	if measured.Estimated && l.view.tomograph != nil {
		measured.Demands, demands = l.view.tomograph.Hindsight(l.view.window.loads()), "estimated"
	}
	c := l.twinCase(measured)
	present, presentErr := twin.Predict(c, twin.Options{})
	before := t.before // with whatever has been drained or turned since
	before.Knobs = c.Settings.With(fabric.Change{Knobs: t.change.Knobs}.Inverse().Pending(c.Settings)).Knobs
	c.Settings = before.With(policy.Withdraw(c.Topology, c.Capacity, before))
	old, oldErr := twin.Predict(c, twin.Options{})
	if !known || len(measured.Demands.Rows) == 0 || presentErr != nil || oldErr != nil {
		return outcome{}, false
	}
	evidence := "peak utilisation measured %.3g"
	if peak >= saturated {
		peak, evidence = max(peak, present.PeakUtilization.Mean), "a link is full, and the "+demands+" demands offer it %.3g"
	}
	o := outcome{text: fmt.Sprintf(evidence+", where the old settings would have had %.3g", peak, old.PeakUtilization.Mean)}
	if measured.Estimated {
		o.text += " by the estimated demands"
	}
	if old.PeakUtilization.Mean > 0 {
		o.gain = 1 - peak/old.PeakUtilization.Mean
	}
	return o, true
}

// jobOutcome is the mean change in the jobs' speed, each weighted by its GPUs. Each count of iterations is off by
// less than one, and independently for each job, which gives the margin.
func jobOutcome(jobs []fabric.Job, before, after []twin.JobMeasurement) (outcome, bool) {
	var ratios, squares, count, moving float64
	mayStarve := false
	for i := range before {
		if before[i].Known && after[i].Known {
			count++
		}
		if before[i].Known && after[i].Known && before[i].Iterations >= 1 {
			expected := before[i].Iterations * float64(after[i].Span/before[i].Span)
			ratio := after[i].Iterations / expected
			if most := (after[i].Iterations + 1) / (expected * (1 - 1/before[i].Iterations)); most < starved {
				return outcome{gain: most - 1, text: fmt.Sprintf("the counters show job %q at under %.0f%% of its speed", jobs[i].Name, math.Ceil(100*most))}, true
			}
			mayStarve = mayStarve || ratio < starved && expected >= 2
			gpus := float64(len(jobs[i].Ranks))
			doubt := gpus * (ratio/before[i].Iterations + 1/expected)
			ratios, squares, moving = ratios+gpus*ratio, squares+doubt*doubt, moving+gpus
		}
	}
	if moving == 0 {
		return outcome{margin: math.Inf(1), text: "no job finishes an iteration within the time measured"}, count > 0
	}
	o := outcome{gain: ratios/moving - 1, margin: math.Sqrt(squares) / moving}
	direction := "faster"
	if o.gain < 0 {
		direction = "slower"
	}
	o.text = fmt.Sprintf("the counters show the jobs %.0f%% %s, give or take %.0f%%", 100*math.Abs(o.gain), direction, 100*o.margin)
	if mayStarve && o.gain > 0 { // so the trial goes on
		o.margin = math.Inf(1)
	}
	return o, true
}
