package experiments

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/rewiring"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/policy/trees"
	"github.com/autopilot/autopilot/twin"
)

const (
	// sampledRows is how many rows stand for a series of demands. Each costs one solve.
	sampledRows = 24
	// historyRows is how many earlier rows the policy sees of each.
	historyRows = 12
)

// rowsOf picks evenly spaced rows of a series, the last among them.
func rowsOf(series fabric.Demands) (rows []int) {
	count := min(len(series.Rows), sampledRows)
	for i := range count {
		rows = append(rows, (i+1)*len(series.Rows)/count-1)
	}
	return rows
}

func sampled(c twin.Case) twin.Case {
	series := c.Demands
	c.Demands.Rows = nil
	for _, row := range rowsOf(series) {
		c.Demands.Rows = append(c.Demands.Rows, series.Rows[row])
	}
	return c
}

// repair runs the policies for the case's workload. It returns nil if there is none, or they propose nothing.
func repair(c twin.Case, options twin.Options) (*Outcome, error) {
	if len(c.Demands.Rows) > 0 {
		return repairDemands(c, options)
	}
	edits := 0
	for _, p := range []policy.Policy{
		rewiring.New(rewiring.Options{Seed: options.Seed}), trees.New(trees.Options{Seed: options.Seed}), pinning.New(pinning.Options{Seed: options.Seed}),
	} {
		proposal, err := p.Propose(offline.Situation(c))
		if err != nil {
			return nil, err
		}
		if edits += proposal.Change.Len(); proposal.Change.Rewires() {
			_, c = outage.Rewired(c, proposal.Change)
		} else {
			c.Settings = c.Settings.With(proposal.Change)
		}
	}
	if edits == 0 {
		return nil, nil
	}
	forecast, err := twin.Predict(c, options)
	return &Outcome{Case: c, Forecast: forecast}, err
}

// repairDemands plans for each sampled row from the rows before it, as the daemon would have to. The first row is planned from itself.
func repairDemands(c twin.Case, options twin.Options) (*Outcome, error) {
	series, rows := c.Demands, rowsOf(c.Demands)
	outcome := &Outcome{Case: sampled(c)}
	for i, row := range rows {
		steered := c
		steered.Demands.Rows = series.Rows[max(row-historyRows, 0):max(row, 1)]
		proposal, err := te.New(te.Options{Seed: options.Seed, Model: models.Shipped(models.ForecasterKind), MaxEdits: math.MaxInt}).Propose(offline.Situation(steered))
		if err != nil {
			return nil, err
		}
		steered.Settings, steered.Demands.Rows = c.Settings.With(proposal.Change), series.Rows[row:row+1]
		forecast, err := twin.Predict(steered, options)
		if err != nil {
			return nil, err
		}
		outcome.Case.Settings = steered.Settings
		outcome.Forecast = averaged(outcome.Forecast, forecast, i)
	}
	return outcome, nil
}

// averaged adds one row's forecast to the mean of some others. The busiest link is that of the worst row.
func averaged(mean, next twin.Forecast, count int) twin.Forecast {
	if count == 0 {
		return next
	}
	part, peak := 1/float64(count+1), next.PeakUtilization.Mean
	for link := range mean.Load {
		mean.Load[link] += fabric.BitRate(part) * (next.Load[link] - mean.Load[link])
	}
	if peak > mean.PeakUtilization.High {
		mean.Busiest = next.Busiest
	}
	mean.Undelivered += fabric.BitRate(part) * (next.Undelivered - mean.Undelivered)
	r := mean.PeakUtilization
	mean.PeakUtilization = twin.Range[float64]{Mean: r.Mean + part*(peak-r.Mean), Low: min(r.Low, peak), High: max(r.High, peak)}
	return mean
}
