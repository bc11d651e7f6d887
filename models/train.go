package models

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

// MinSeriesRows is the shortest series for a forecaster. It leaves some rows to learn from and some to hold out.
const MinSeriesRows = 4 * window

const (
	maxSamples = 1_000_000
	// Training takes a step for so many samples, within bounds, in stages with ever smaller rates.
	samplesPerStep     = 16
	minSteps, maxSteps = 1000, 30_000
	stages             = 50
	firstRate          = 3e-3
)

// trainedRows is how many of a series' rows are not held out.
func trainedRows(series fabric.Demands) int { return len(series.Rows) * 3 / 4 }

func checkSeries(all []fabric.Demands) error {
	if len(all) == 0 || slices.ContainsFunc(all, func(series fabric.Demands) bool { return len(series.Rows) < MinSeriesRows || len(series.Pairs) == 0 }) {
		return fmt.Errorf("a forecaster needs a series of at least %d rows; give a longer one", MinSeriesRows)
	}
	return nil
}

// TrainForecaster fits a model to the first three quarters of each series, which data describes, and scores it on the last. progress may be nil.
func TrainForecaster(all []fabric.Demands, data string, seed uint64, progress func(done, total int)) (*File, error) {
	if err := checkSeries(all); err != nil {
		return nil, err
	}
	l := newLearner(nil, seed, maxSamples)
	for _, series := range all {
		var t tracks
		for _, row := range series.Rows[:trainedRows(series)] {
			if t.suit(row) {
				l.keep(&t, row)
			}
			t.add(row)
		}
	}
	samples := min(l.seen, l.room)
	if samples < batchSize {
		return nil, fmt.Errorf("the series gives %d samples, and a forecaster needs %d; give one with more rows that have traffic", samples, batchSize)
	}
	for stage := range stages {
		if err := l.train(min(max(samples/samplesPerStep, minSteps), maxSteps)/stages, firstRate*float64(stages-stage)/stages); err != nil {
			return nil, fmt.Errorf("training the forecaster: %w", err)
		}
		if progress != nil {
			progress(stage+1, stages)
		}
	}
	file := newFile(Card{Kind: ForecasterKind, Inputs: forecasterInputs, Training: Training{Data: data, Samples: samples, Seed: seed}}, l.network.Save())
	var err error
	file.HeldOut, err = ScoreForecaster(file, all, data)
	return file, err
}

// ScoreForecaster scores a model, without further learning, on the last quarter of each series. The
// baseline is whichever simple method turns out best on each.
func ScoreForecaster(model *File, all []fabric.Demands, data string) (Score, error) {
	score := Score{Data: "the last quarter of " + data, Measure: "error in the next matrix, as a part of its traffic", Baseline: "the best moving average"}
	if err := checkSeries(all); err != nil {
		return score, err
	}
	for _, series := range all {
		f, err := NewForecaster(model, 0)
		var totals [len(methods)]float64
		traffic := 1.0
		for i := 0; i < len(series.Rows) && err == nil; i++ {
			row := series.Rows[i]
			if i >= trainedRows(series) && f.tracks.suit(row) {
				misses, _ := f.score(row)
				for method := range totals {
					totals[method] += misses[method]
				}
				for _, rate := range row {
					traffic += float64(rate)
				}
			}
			err = f.advance(row, 0, i+1 >= trainedRows(series))
		}
		if err != nil {
			return score, err
		}
		score.Value += totals[learned] / traffic / float64(len(all))
		score.BaselineValue += slices.Min(totals[:learned]) / traffic / float64(len(all))
	}
	return score, nil
}
