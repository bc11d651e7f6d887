package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

const (
	timelineWidth = 640.0
	laneLeft      = 80.0
	barHeight     = 11.0
	laneHeight    = 2*barHeight + 7
)

var kinds = [...]legendEntry{
	fabric.Compute:         {"#a8b5c7", "compute"},
	fabric.AllReduce:       {"#d55e00", "all-reduce"},
	fabric.ParameterServer: {"#cc79a7", "parameter server"},
	fabric.AllGather:       {"#e69f00", "all-gather"},
	fabric.ReduceScatter:   {"#8c510a", "reduce-scatter"},
	fabric.AllToAll:        {"#009e73", "all-to-all"},
	fabric.Send:            {"#0072b2", "pipeline send"},
	fabric.PairAverage:     {"#7b52ab", "pair averaging"},
}

func kindsIn(trace twin.Timeline) (entries []legendEntry) {
	spans := slices.Concat(trace.Spans...)
	for kind, entry := range kinds {
		if slices.ContainsFunc(spans, func(span twin.Span) bool { return int(span.Kind) == kind }) {
			entries = append(entries, entry)
		}
	}
	return entries
}

type timelineDrawing struct {
	Height, AxisY float64
	Bars          []box
	Lanes, Ticks  []label
}

type box struct {
	X, Y, Width, Height float64
	Colour, Tip         string
}

type label struct {
	point
	Text string
}

// drawTimeline gives each traced rank a lane, with its compute above its communication. It is nil if the job did nothing.
func drawTimeline(trace twin.Timeline, job int) *timelineDrawing {
	if job >= len(trace.Spans) || len(trace.Spans[job]) == 0 {
		return nil
	}
	var ranks []int
	for _, span := range trace.Spans[job] {
		ranks = append(ranks, span.Rank)
	}
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)
	horizon := trace.Times[len(trace.Times)-1]
	x := func(t fabric.Seconds) float64 { return laneLeft + (timelineWidth-laneLeft-30)*float64(t/horizon) }
	d := &timelineDrawing{AxisY: laneHeight * float64(len(ranks)), Height: laneHeight*float64(len(ranks)) + 22}
	for lane, rank := range ranks {
		d.Lanes = append(d.Lanes, label{point{laneLeft - 8, laneHeight*float64(lane) + barHeight}, fmt.Sprint("rank ", rank)})
	}
	for _, span := range trace.Spans[job] {
		y := laneHeight * float64(slices.Index(ranks, span.Rank))
		if span.Kind != fabric.Compute {
			y += barHeight
		}
		tip := fmt.Sprintf("%s: %v from %v", kinds[span.Kind].Label, span.End-span.Start, span.Start)
		d.Bars = append(d.Bars, box{tenth(x(span.Start)), y, tenth(max(x(span.End)-x(span.Start)-0.5, 0.3)), barHeight, kinds[span.Kind].Colour, tip})
	}
	for _, tick := range (plot.DefaultTicks{}).Ticks(0, float64(horizon)) {
		if t := fabric.Seconds(tick.Value); !tick.IsMinor() {
			d.Ticks = append(d.Ticks, label{point{tenth(x(t)), d.AxisY + 12}, t.String()})
		}
	}
	return d
}
