// Package models holds what autopilot learns, and the files that keep it. Models are trained
// with gorgonia, and answer without a graph.
package models

import (
	"errors"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/neural"
)

const (
	// keptSurprises is how many past rows' forecast errors can become scenarios.
	keptSurprises = 1024
	// maxSurprise, in spreads, keeps one freak value from being planned for again and again.
	maxSurprise = 6.0
	// maxRise, above a pair's centre, keeps one that switches on and off from being planned for at thousands of times its size.
	maxRise = 3.0
	// recordMemory is the part of a method's record that survives one more row.
	recordMemory     = 0.995
	stepsPerRow      = 2
	onlineRate       = 5e-4
	maxSurpriseCells = 4 << 20
	// Where no forecast beats the longest mean by steadyMargin, the series is noise around a level.
	// A forecast would only add its own wobble, so the past rows themselves are the scenarios.
	steadyMargin, minSteadyRows = 0.02, 100
	// maxCatchUpSteps bounds the training on rows that come all at once.
	maxCatchUpSteps = 4000
	onlineSamples   = 100_000
)

// methods forecast a pair's next log demand. The last is the network.
var methods = [...]string{"the last matrix", "a mean of 2 rows", "a mean of 8 rows", "a mean of 48 rows", "a mean of 400 rows", "the learned forecast"}

const learned, longestMean = len(methods) - 1, len(methods) - 2

// A Forecaster turns a series of traffic matrices into matrices that may come next. One small network,
// shared by all pairs, gives each pair's centre and spread, and goes on learning from what it is shown. It competes with
// simple methods, and the one with the best recent record is used. It is not safe for concurrent use.
type Forecaster struct {
	learner *learner // nil if there is none, or it was set aside

	pairs     []fabric.Pair
	seenRows  int
	tracks    tracks
	records   [len(methods)]float64 // the recent error in bit/s, on rows that were not yet seen
	surprises [][]float32           // by row and pair: how far off the forecast was, in spreads
	recent    [][]fabric.BitRate    // the rows of those surprises

	centres, spreads []float64 // the network's, for the next row
}

// NewForecaster returns a forecaster that starts from a model, or with nil has only the simple methods.
func NewForecaster(model *File, seed uint64) (*Forecaster, error) {
	if model == nil {
		return &Forecaster{}, nil
	}
	network, err := neural.Saved{Kind: model.Kind, Inputs: model.Inputs, Layers: *hidden.In(model)}.Restore(ForecasterKind, forecasterInputs, forecasterOutputs)
	if err != nil {
		return nil, err
	}
	return &Forecaster{learner: newLearner(network, seed, onlineSamples)}, nil
}

// Observe takes in the rows of a series that are new, given how many there have ever been. Every method is scored on a
// row before the network learns from it. An error says that the network has been set aside; the simple methods go on.
func (f *Forecaster) Observe(history fabric.Demands, totalRows int) (err error) {
	if totalRows = max(totalRows, len(history.Rows)); !slices.Equal(history.Pairs, f.pairs) || totalRows < f.seenRows {
		*f = Forecaster{learner: f.learner, pairs: history.Pairs}
	}
	fresh := history.Rows[len(history.Rows)-min(totalRows-f.seenRows, len(history.Rows)):]
	f.seenRows = totalRows
	kept, thinning := min(keptSurprises, max(maxSurpriseCells/max(len(f.pairs), 1), 1)), 1+stepsPerRow*len(fresh)/maxCatchUpSteps
	for i, row := range fresh {
		left, steps := len(fresh)-i-1, 0
		if f.tracks.suit(row) && left < kept {
			_, surprise := f.score(row)
			f.recent = append(f.recent[max(len(f.recent)+1-kept, 0):], slices.Clone(row))
			f.surprises = append(f.surprises[max(len(f.surprises)+1-kept, 0):], surprise)
		}
		if left%thinning == 0 {
			steps = stepsPerRow
		}
		if trouble := f.advance(row, steps, left <= kept); trouble != nil {
			f.learner, err = nil, trouble
		}
	}
	return err
}

// advance learns from a row and, if it is asked to, has the network forecast the next.
func (f *Forecaster) advance(row []fabric.BitRate, steps int, forecast bool) (err error) {
	if f.learner != nil && steps > 0 && f.tracks.suit(row) {
		f.learner.keep(&f.tracks, row)
		err = f.learner.train(steps, onlineRate)
	}
	if f.tracks.add(row); len(f.centres) != len(row) {
		f.centres, f.spreads = make([]float64, len(row)), make([]float64, len(row))
	}
	if err != nil || f.learner != nil && forecast && !f.learner.predict(&f.tracks, f.centres, f.spreads) {
		return errors.New("the forecaster's model gave an answer that is not finite; train it again")
	}
	return nil
}

func (f *Forecaster) predict(method, pair int) (centre, spread float64) {
	switch own := &f.tracks.pairs[pair]; method {
	case learned:
		return f.centres[pair], f.spreads[pair]
	case 0:
		return own.last(), own.step + minScale
	default:
		return own.means[method-1], own.step + minScale
	}
}

// contenders counts the methods that are in use.
func (f *Forecaster) contenders() int {
	if f.learner == nil {
		return learned
	}
	return len(methods)
}

func (f *Forecaster) steady() bool {
	return len(f.recent) >= minSteadyRows && f.records[longestMean] <= slices.Min(f.records[:f.contenders()])*(1+steadyMargin)
}

func (f *Forecaster) best() int {
	if f.steady() {
		return longestMean
	}
	return slices.Index(f.records[:], slices.Min(f.records[:f.contenders()]))
}

// Method names what is used for the next forecast.
func (f *Forecaster) Method() string { return methods[f.best()] }

// score gives each method's error on the next row in bit/s, and that of the one in use in spreads.
func (f *Forecaster) score(row []fabric.BitRate) (misses [len(methods)]float64, surprise []float32) {
	best, surprise := f.best(), make([]float32, len(row))
	for method := range f.contenders() {
		for pair, rate := range row {
			centre, spread := f.predict(method, pair)
			if misses[method] += math.Abs(f.tracks.rate(centre) - float64(rate)); method == best {
				surprise[pair] = float32(min(max((f.tracks.log(rate)-centre)/spread, -maxSurprise), maxSurprise))
			}
		}
		f.records[method] = recordMemory*f.records[method] + (1-recordMemory)*misses[method]
	}
	return misses, surprise
}

// Scenarios gives up to count matrices that may follow the rows observed. The first is the forecast itself. Each of the
// others adds the errors of one past row, the latest first, so pairs that surprise together still do.
// In a series with no trend to follow, they are the past rows as they were.
func (f *Forecaster) Scenarios(count int) [][]fabric.BitRate {
	scenarios, best := make([][]fabric.BitRate, min(count, len(f.surprises)+1, f.tracks.rows*count)), f.best()
	for i := range scenarios {
		scenarios[i] = make([]fabric.BitRate, len(f.pairs))
	}
	forecast := scenarios
	if f.steady() && len(scenarios) > 0 {
		forecast = scenarios[:1]
		for i, scenario := range scenarios[1:] {
			copy(scenario, f.recent[len(f.recent)-1-i])
		}
	}
	for pair := range f.tracks.pairs {
		centre, spread := f.predict(best, pair)
		for i, scenario := range forecast {
			rise := 0.0
			if i > 0 {
				rise = min(spread*float64(f.surprises[len(f.surprises)-i][pair]), maxRise)
			}
			scenario[pair] = fabric.BitRate(f.tracks.rate(centre + rise))
		}
	}
	return scenarios
}
