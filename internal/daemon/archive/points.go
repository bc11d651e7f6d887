// Package archive says what the history holds. It turns what the daemon knows into points, and points
// back into scenarios and demand series. Its names are a stored format; docs/history.md lists them.
package archive

import (
	"math"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/history"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/policy"
)

// The measurements that are read back, and their keys.
const (
	demands      = "demand"
	sourceTag    = "src"
	targetTag    = "dst"
	rateKey      = "bps"
	intervalKey  = "interval_s"
	pairCountKey = "pairs"

	scenarios = "scenario"
	textKey   = "text"

	coverage        = "coverage"
	scenarioTimeKey = "scenario_time"
)

type numbers []history.Number

func (n *numbers) add(key string, value float64) {
	*n = append(*n, history.Number{Key: key, Value: value})
}

func addFresh[T ~float64 | ~int64](n *numbers, key string, observed fabric.Observed[T]) {
	if value, fresh := observed.Get(); fresh {
		n.add(key, float64(value))
	}
}

func (n *numbers) addForecast(d *policy.Decision) {
	if d != nil && isFinite(d.After) {
		n.add("before", d.Before)
		n.add("after", d.After)
		n.add("gain", d.Gain())
		n.add("hurdle", d.Hurdle)
	}
}

// A sheet gathers the points of one time.
type sheet struct {
	time   time.Time
	points []history.Point
}

// add leaves out a point of which nothing is known.
func (s *sheet) add(measurement string, values numbers, tags ...history.Tag) {
	if len(values) > 0 {
		s.points = append(s.points, history.Point{Time: s.time, Measurement: measurement, Tags: tags, Numbers: values})
	}
}

func tag(key, value string) history.Tag { return history.Tag{Key: key, Value: value} }

// meanRate is over the time since an earlier reading, or else the latest rate.
func meanRate(now, earlier fabric.Meter) fabric.Observed[fabric.BitRate] {
	if rate, span := now.Since(earlier); span > 0 {
		return fabric.Observed[fabric.BitRate]{Value: rate, Quality: fabric.Fresh}
	}
	return now.Rate
}

func (s *sheet) addLinks(now, earlier *fabric.Snapshot) {
	for id := range now.Links {
		state, link := &now.Links[id], &now.Topology.Links[id]
		var values numbers
		if up, fresh := state.Up.Get(); fresh && up {
			values.add("up", 1)
		} else if fresh {
			values.add("up", 0)
		}
		addFresh(&values, "speed_bps", state.Speed)
		addFresh(&values, "sent_bps", meanRate(state.Sent, earlier.Links[id].Sent))
		addFresh(&values, "drops_per_s", state.Drops)
		addFresh(&values, "marks_per_s", state.Marks)
		addFresh(&values, "pauses_per_s", state.Pauses)
		addFresh(&values, "notices_per_s", state.Notices)
		addFresh(&values, "queue_peak_bytes", state.QueuePeak)
		s.add("link", values, tag("device", now.Topology.Nodes[link.From].Name), tag("port", link.Port))
	}
}

func (s *sheet) addDemands(now, earlier *fabric.Snapshot, interval time.Duration) {
	nodes := now.Topology.Nodes
	for _, tunnel := range now.Tunnels {
		before := tunnel.Sent
		if at, found := slices.BinarySearchFunc(earlier.Tunnels, tunnel.Pair, func(t fabric.TunnelState, p fabric.Pair) int { return t.Pair.Compare(p) }); found {
			before = earlier.Tunnels[at].Sent
		}
		if rate, fresh := meanRate(tunnel.Sent, before).Get(); fresh {
			var values numbers
			values.add(rateKey, float64(rate))
			values.add(intervalKey, interval.Seconds())
			values.add(pairCountKey, float64(len(now.Tunnels)))
			s.add(demands, values, tag(sourceTag, nodes[tunnel.Pair.Src].Name), tag(targetTag, nodes[tunnel.Pair.Dst].Name))
		}
	}
}

func (s *sheet) addControl(status *loop.Status) {
	for i, job := range status.Snapshot.Jobs.Value {
		if i >= len(status.Measured.Jobs) {
			break
		}
		if iteration, known := status.Measured.Jobs[i].Iteration(); known {
			s.add("job", numbers{{Key: "iteration_s", Value: float64(iteration.Mean)}}, tag("name", job.Name))
		}
	}
	var whole, forecast numbers
	addFresh(&whole, "mlu", status.Measured.PeakUtilization)
	whole.add("twin_error", status.Twin.Miss)
	s.add("loop", whole)
	if decision := &status.Decision; decision.Change.Len() > 0 {
		forecast.addForecast(decision)
		s.add("forecast", forecast, tag("policy", decision.Policy), tag("objective", string(decision.Objective)))
	}
}

func reportPoint(r *loop.Report, at time.Time) history.Point {
	var values numbers
	if values.addForecast(r.Decision); r.ID != 0 {
		values.add("change", float64(r.ID))
	}
	p := textPoint(at, "report", textKey, r.Text)
	if p.Numbers, p.Tags = values, []history.Tag{tag("kind", string(r.Kind))}; r.Policy != "" {
		p.Tags = append(p.Tags, tag("policy", r.Policy))
	}
	return p
}

func textPoint(at time.Time, measurement, key, text string) history.Point {
	return history.Point{Time: at, Measurement: measurement, Texts: []history.Text{{Key: key, Value: text}}}
}

func isFinite(value float64) bool { return !math.IsInf(value, 0) && !math.IsNaN(value) }

func numberOf(p *history.Point, key string) float64 {
	if at := slices.IndexFunc(p.Numbers, func(n history.Number) bool { return n.Key == key }); at >= 0 {
		return p.Numbers[at].Value
	}
	return 0
}

func textOf(p *history.Point, key string) string {
	if at := slices.IndexFunc(p.Texts, func(t history.Text) bool { return t.Key == key }); at >= 0 {
		return p.Texts[at].Value
	}
	return ""
}

func tagOf(p *history.Point, key string) string {
	if at := slices.IndexFunc(p.Tags, func(t history.Tag) bool { return t.Key == key }); at >= 0 {
		return p.Tags[at].Value
	}
	return ""
}
