package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/estimation"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/twin"
)

const (
	// A row of demands lasts rowSamples. After a change of routing, settleSamples are left out.
	rowSamples, settleSamples = 8, 2
	// A demand's range is that of so many other matrices that load the links alike, but for the highest and the lowest.
	otherMatrices = 40
)

type demandEstimateOutput struct {
	Src        string      `json:"src"`
	Dst        string      `json:"dst"`
	RateBps    rangeOutput `json:"rate_bps"`
	GravityBps float64     `json:"gravity_bps"`
	CountedBps *float64    `json:"counted_bps"`
}

type peakEstimateOutput struct {
	Measured float64 `json:"measured"`
	ECMP     float64 `json:"ecmp"`
}

// A demandWatcher estimates row after row, as the daemon does, and keeps the last.
type demandWatcher struct {
	tomograph *estimation.Tomograph
	err       error
	start     recording.Sight // of the row under way
	samples   int             // since then

	from, to          recording.Sight
	estimate, gravity fabric.Demands
}

func (d *demandWatcher) add(sight recording.Sight) {
	if len(sight.Jobs.Value) > 0 || d.err != nil {
		return
	}
	if d.tomograph == nil {
		if d.tomograph, d.err = estimation.NewTomograph(sight.Topology); d.err != nil {
			return
		}
	}
	if d.start.Snapshot == nil || !slices.Equal(sight.Capacities(), d.start.Capacities()) || fabric.Diff(d.start.Settings, sight.Settings).Len() > 0 {
		d.start, d.samples = sight, -settleSamples
		return
	}
	if d.samples++; d.samples == rowSamples {
		loads := estimation.LoadsBetween(d.start.Snapshot, sight.Snapshot)
		d.tomograph.Route(sight.Capacities(), sight.Settings)
		if row := d.tomograph.Observe(loads); len(row.Rows) > 0 {
			d.from, d.to, d.estimate, d.gravity = d.start, sight, row, d.tomograph.Gravity(loads)
		}
		d.samples = 0
	}
	if d.samples == 0 {
		d.start = sight
	}
}

func (e *estimator) showDemands() error {
	d, place := &e.demands, input.Place{File: e.source}
	switch {
	case d.err != nil:
		return place.Wrap(d.err)
	case len(d.estimate.Rows) == 0:
		return place.Errorf("no job is listed, and no load between switches was seen for %d samples in a row; give the configuration a `scheduler`, or watch for longer", rowSamples+settleSamples)
	case e.csvPath != "":
		return input.Flag("--csv").Errorf("no job is listed, so there are no periods; leave this flag out")
	}
	topology, row := d.to.Topology, d.estimate.Rows[0]
	measured, counted := twin.NewGauge(twin.Case{Topology: topology}).Measure(d.from.Snapshot, d.to.Snapshot), map[fabric.Pair]*float64{}
	for i, pair := range measured.Demands.Pairs {
		counted[pair] = new(float64(measured.Demands.Rows[0][i]))
	}
	plain, err := twin.Predict(twin.Case{Topology: topology, Capacity: d.to.Capacities(), Settings: d.to.Settings.Bare(), Demands: d.estimate}, twin.Options{})
	if err != nil {
		return err
	}
	out := estimateOutput{Jobs: []jobEstimateOutput{}, PeakUtilization: &peakEstimateOutput{measured.PeakUtilization.Value, plain.PeakUtilization.Mean}}
	doubts := estimation.Doubts(routing.New(topology, d.to.Capacities(), d.to.Settings), d.estimate.Pairs, row, otherMatrices, e.seed)
	for i, pair := range d.estimate.Pairs {
		rate, others := float64(row[i]), make([]float64, len(doubts))
		for other := range others {
			others[other] = rate * doubts[other][i]
		}
		slices.Sort(others)
		out.Demands = append(out.Demands, demandEstimateOutput{
			topology.Nodes[pair.Src].Name, topology.Nodes[pair.Dst].Name, rangeOutput{rate, min(others[1], rate), max(others[len(others)-2], rate)}, float64(d.gravity.Rows[0][i]), counted[pair],
		})
	}
	slices.SortStableFunc(out.Demands, func(a, b demandEstimateOutput) int { return cmp.Compare(b.RateBps.Value, a.RateBps.Value) })
	if e.outputPath != "" {
		e.last = d.to
		if err := e.save(scenario.JobList{}, d.estimate); err != nil {
			return err
		}
	}
	return showPage(e.console, demandsPage(out, len(topology.Hosts) > 0), out)
}

func demandsPage(out estimateOutput, hasHosts bool) (page report.Page) {
	rate := func(bps float64) string { return fabric.BitRate(threeDigits(float64(int64(bps)))).String() }
	rows := [][]string{{"FROM", "TO", "ESTIMATE", "GRAVITY", "TUNNEL'S COUNT"}}
	var total, miss, gravityMiss float64
	for _, demand := range out.Demands {
		count := "-"
		if counted := demand.CountedBps; counted != nil {
			count, total = rate(*counted), total+*counted
			miss, gravityMiss = miss+max(demand.RateBps.Value-*counted, *counted-demand.RateBps.Value), gravityMiss+max(demand.GravityBps-*counted, *counted-demand.GravityBps)
		}
		rows = append(rows, []string{demand.Src, demand.Dst, demand.RateBps.text(rate), rate(demand.GravityBps), count})
	}
	page.Tables, page.Notes = [][][]string{rows}, []string{
		fmt.Sprintf("These demands are estimated from the link loads of the last %d samples. Other matrices load the links alike, and the ranges show some.", rowSamples),
		fmt.Sprintf("Peak utilisation measured %.3g. Without autopilot's routes and tunnels, the estimate would make it %.3g.", out.PeakUtilization.Measured, out.PeakUtilization.ECMP),
	}
	if total > 0 {
		page.Notes = append(page.Notes, fmt.Sprintf("Tunnels' counters were not used. Beside them, the estimate is off by %s of the traffic, and gravity by %s.", percent(miss/total), percent(gravityMiss/total)))
	}
	if hasHosts {
		page.Notes = append(page.Notes, "No job is listed. If jobs run here, give the configuration a `scheduler`: link loads say little of their rings.")
	}
	return page
}
