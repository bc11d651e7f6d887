package diagnosis

import (
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine/flow"
)

const (
	// Bursts are compared if an interval is no longer than maxIterationsPerInterval, and the two explanations differ by leastContrast.
	maxIterationsPerInterval = 2.5
	leastContrast            = 0.06
	// libraryStretch is how much longer than line rate allows transfers may take on a sound fabric, unless the twin is calibrated.
	libraryStretch = 1.3
)

// A burstiness is how much the job's traffic varies from one interval to the next: as it was
// seen, and as it would if compute or transfers had taken the time.
type burstiness struct {
	link                 fabric.LinkID
	seen, compute, send  float64
	sendFactor, interval float64
}

// unseen explains time that no counter of faults does. Longer compute leaves the job's bursts as high as ever, and slower transfers flatten them.
func (q *inquiry) unseen(actual supposition, expected, measured float64, used []fabric.LinkID, alone bool) Cause {
	c := Cause{
		Kind: NotTheNetwork, CostS: measured - expected,
		Evidence: []string{fmt.Sprintf("on its paths and beside the other jobs the twin expects %s, and no errors, pauses, marks or flaps explain %s more", seconds(expected), seconds(measured-expected))},
		Remedy:   "profile the job: its data loading, its GPUs' clocks, and whether the job list has its compute right",
		Rivals:   []Rival{{SlowHost, "compare the ranks' own step times or GPU clocks, since all wait for the slowest"}},
	}
	var b burstiness
	if alone && q.report.Verdict == Slow {
		b = q.compareBursts(actual, expected, measured)
	}
	bursts := fmt.Sprintf("its traffic on %s varies by %.0f%% between intervals; longer compute would give %.0f%%, and slower transfers %.0f%%",
		q.Topology.LinkName(b.link), 100*b.seen, 100*b.compute, 100*b.send)
	test := "run nccl-tests on its hosts, and `autopilot calibrate` if they are sound"
	switch contrast := b.compute - b.send; {
	case contrast >= leastContrast && b.seen > b.compute-contrast/3:
		c.Evidence = append(c.Evidence, bursts)
	case contrast >= leastContrast && b.seen < b.send+contrast/3 && (b.sendFactor > libraryStretch || len(q.Calibration) > 0):
		c.Kind, c.Evidence = DegradedLink, append(c.Evidence, bursts, fmt.Sprintf("so its transfers take %.2g times as long as they should", b.sendFactor))
		_, c.Where = q.cables(q.neverQuick(used, b.sendFactor))
		c.Remedy = "no counter names the link; test each of " + list(c.Where) + " with ib_write_bw, and drain the slow one"
		c.Rivals = []Rival{{SlowHost, "run ib_write_bw between hosts under one switch, which is slow only if a host or its cable is"}}
	default:
		if b.interval == 0 || b.interval > expected/2 {
			test += "; or give the daemon an `interval` under " + seconds(expected/2) + ", so that its bursts show"
		}
		c.Rivals = append(c.Rivals, Rival{DegradedLink, test})
	}
	// Among many flows of one rate, every fit may miss the collision that really happens.
	if slices.ContainsFunc(q.flows, func(f *hashed) bool { return f.job == q.job && len(f.likely) > 1 }) {
		c.Rivals = append(c.Rivals, Rival{HashCollision, "pin its flows and ask again, since the counters leave their paths in doubt"})
	}
	q.addBlindSpots(&c, used)
	return c
}

// addBlindSpots names the faults that would not have shown, for want of a counter.
func (q *inquiry) addBlindSpots(c *Cause, used []fabric.LinkID) {
	for _, counter := range []struct {
		kind Kind
		name string
		pick func(*sample) float32
	}{
		{DegradedLink, "errors", func(s *sample) float32 { return s.errors }}, {PauseStorm, "pauses", pausesOf}, {BadECN, "marks", func(s *sample) float32 { return s.marks }},
	} {
		blind := slices.DeleteFunc(slices.Clone(used), func(link fabric.LinkID) bool {
			ends := &q.Topology.Links[link] // no NIC counts errors or marks for us
			return counter.kind == DegradedLink && !q.Topology.Nodes[ends.To].IsSwitch() || counter.kind == BadECN && !q.Topology.Nodes[ends.From].IsSwitch() ||
				q.window.statistic(link, counter.pick).count > 0
		})
		if len(blind) > 0 && counter.kind != c.Kind && !slices.ContainsFunc(c.Rivals, func(r Rival) bool { return r.Kind == counter.kind }) {
			c.Rivals = append(c.Rivals, Rival{counter.kind, fmt.Sprintf("read the counters of %s of %s, which the telemetry lacks", counter.name, list(q.linkNames(blind)))})
		}
	}
}

// neverQuick keeps the links that have never been seen to carry more than a link that slows transfers by a factor could.
func (q *inquiry) neverQuick(links []fabric.LinkID, factor float64) []fabric.LinkID {
	slow := slices.DeleteFunc(slices.Clone(links), func(link fabric.LinkID) bool {
		return slices.ContainsFunc(q.window, func(at *frame) bool {
			return float64(at.links[link].octets) > q.Capacity[link].BytesPerSecond()*min(1.15/factor, 0.95)
		})
	})
	if len(slow) == 0 {
		return links
	}
	return slow
}

func (q *inquiry) compareBursts(actual supposition, expected, measured float64) (b burstiness) {
	link, _, found := q.gaugeLink(q.job, q.window)
	var rates, spans []float64
	for _, at := range q.window {
		if s := at.links[link]; s.span > 0 {
			spans = append(spans, float64(s.span))
		}
	}
	if !found || len(spans) < 2*minIntervals {
		return b
	}
	interval := median(spans)
	for _, at := range q.window {
		if s := at.links[link]; math.Abs(float64(s.span)-interval) < interval/5 {
			rates = append(rates, float64(s.bytes/s.span))
		}
	}
	if interval > maxIterationsPerInterval*measured || len(rates) < 2*minIntervals {
		return b
	}
	compute, send := actual, actual
	compute.computeFactor = q.factorFor(expected, measured, func(factor float64) supposition { compute.computeFactor = factor; return compute })
	send.sendFactor = q.factorFor(expected, measured, func(factor float64) supposition { send.sendFactor = factor; return send })
	return burstiness{link, describe(rates).unevenness(), q.unevenness(compute, link, interval, measured), q.unevenness(send, link, interval, measured), send.sendFactor, interval}
}

// factorFor finds, by secants, the stretch at which the twin gives the measured time.
func (q *inquiry) factorFor(expected, measured float64, stretch func(float64) supposition) float64 {
	const steps, most = 3, 100
	factor := measured / expected
	for range steps {
		gain := q.play(stretch(factor), 0, nil) - expected
		factor = min(1+(factor-1)*min((measured-expected)/max(gain, 1e-12), 4), most)
	}
	return factor
}

// unevenness is that of a link's bytes in the twin, over intervals that begin anywhere.
func (q *inquiry) unevenness(sup supposition, link fabric.LinkID, interval, iteration float64) float64 {
	const iterations, stepsPerIteration = 12, 24
	interval = max(interval, iteration/stepsPerIteration)
	steps := int(math.Ceil(interval / iteration * stepsPerIteration)) // in one interval
	var carried, totals, amounts []float64
	q.play(sup, 0, &tracer{fabric.Seconds(interval / float64(steps)), func(network *flow.Network) bool {
		carried = network.Carried(carried)
		totals = append(totals, carried[link])
		return len(totals) < steps+int(iterations*iteration/interval*float64(steps))
	}})
	for i := steps; i < len(totals); i++ {
		amounts = append(amounts, totals[i]-totals[i-steps])
	}
	return describe(amounts).unevenness()
}
