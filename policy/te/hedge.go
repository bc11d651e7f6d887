package te

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

const (
	hedgeSteps = 150
	stepSize   = 0.25
	// The smoothed peak sharpens from the first value to the second: a link 1/sharpness below the peak counts 1/e as much.
	firstSharpness, lastSharpness = 10, 40
	// detourCost, beside a peak of 1, sends a pair along its shortest path when nothing else decides.
	detourCost = 1e-3
)

// A split is one pair's shares of its options, as softmax logits that Adam descends.
type split struct {
	options        []routing.Spread
	logits, shares []float64
	mean, variance []float64 // Adam's moments of the gradient
	demand         []float64 // by scenario
}

// hedge returns each pair's shares of its options that minimise the mean, over the
// scenarios, of the logarithm of a smoothed peak utilisation. The first option is the preferred one.
func hedge(options [][]routing.Spread, capacity []fabric.BitRate, scenarios [][]fabric.BitRate) [][]float64 {
	splits, shares := make([]split, len(options)), make([][]float64, len(options))
	for i := range splits {
		n := len(options[i])
		shares[i] = slices.Repeat([]float64{1 / float64(n)}, n)
		splits[i] = split{options[i], make([]float64, n), shares[i], make([]float64, n), make([]float64, n), nil}
		for _, row := range scenarios {
			splits[i].demand = append(splits[i].demand, float64(row[i]))
		}
	}
	links := linkMatrix{make([]float64, len(capacity)*len(scenarios)), len(scenarios)}
	var gradient []float64
	for step := range hedgeSteps {
		progress := float64(step) / hedgeSteps
		clear(links.values)
		for i := range splits {
			splits[i].addLoad(links)
		}
		links.loadsToPrices(capacity, firstSharpness+(lastSharpness-firstSharpness)*progress)
		for i := range splits {
			if s := &splits[i]; len(s.options) > 1 {
				gradient = s.optionCosts(gradient[:0], links, len(splits))
				s.descend(gradient, stepSize*(1-0.9*progress))
			}
		}
	}
	return shares
}

// A linkMatrix has a value for each link and scenario.
type linkMatrix struct {
	values    []float64
	scenarios int
}

func (m linkMatrix) row(link fabric.LinkID) []float64 {
	return m.values[int(link)*m.scenarios:][:m.scenarios]
}

// loadsToPrices replaces each load with the objective's derivative by it.
func (m linkMatrix) loadsToPrices(capacity []fabric.BitRate, sharpness float64) {
	for scenario := range m.scenarios {
		peak, total := math.SmallestNonzeroFloat64, 0.0
		for link, rate := range capacity {
			value := &m.values[link*m.scenarios+scenario]
			*value /= max(float64(rate), 1)
			peak = max(peak, *value)
		}
		for link := range capacity {
			value := &m.values[link*m.scenarios+scenario]
			*value = math.Exp(sharpness * (*value/peak - 1))
			total += *value
		}
		for link, rate := range capacity {
			m.values[link*m.scenarios+scenario] /= total * max(peak, 1e-12) * max(float64(rate), 1) * float64(m.scenarios)
		}
	}
}

func (s *split) addLoad(loads linkMatrix) {
	for i, option := range s.options {
		for _, share := range option.Shares {
			row, part := loads.row(share.Link), s.shares[i]*share.Part
			for scenario, demand := range s.demand {
				row[scenario] += part * demand
			}
		}
	}
}

// optionCosts appends the objective's derivative by each option's share.
func (s *split) optionCosts(costs []float64, prices linkMatrix, pairs int) []float64 {
	for i, option := range s.options {
		cost := detourCost * float64(i) / float64(pairs)
		for _, share := range option.Shares {
			row, sum := prices.row(share.Link), 0.0
			for scenario, demand := range s.demand {
				sum += row[scenario] * demand
			}
			cost += share.Part * sum
		}
		costs = append(costs, cost)
	}
	return costs
}

func (s *split) descend(costs []float64, size float64) {
	average := 0.0
	for i, cost := range costs {
		average += s.shares[i] * cost
	}
	for i, cost := range costs {
		gradient := s.shares[i] * (cost - average)
		s.mean[i] += 0.2 * (gradient - s.mean[i])
		s.variance[i] += 0.1 * (gradient*gradient - s.variance[i])
		s.logits[i] -= size * s.mean[i] / (math.Sqrt(s.variance[i]) + 1e-15)
	}
	highest, total := slices.Max(s.logits), 0.0
	for i, logit := range s.logits {
		s.shares[i] = math.Exp(logit - highest)
		total += s.shares[i]
	}
	for i := range s.shares {
		s.shares[i] /= total
	}
}
