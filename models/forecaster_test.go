package models

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/trafficgen"
)

func forecasterOf(t *testing.T, model *File) *Forecaster {
	t.Helper()
	f, err := NewForecaster(model, 1)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func seriesOf(rows int, demand func(row int) fabric.BitRate) fabric.Demands {
	series := fabric.Demands{Pairs: []fabric.Pair{{Src: 0, Dst: 1}, {Src: 1, Dst: 0}}}
	for row := range rows {
		series.Rows = append(series.Rows, []fabric.BitRate{demand(row), 2 * demand(row)})
	}
	return series
}

func TestTheForecastersGradientIsRight(t *testing.T) {
	f := forecasterOf(t, Shipped(ForecasterKind))
	if err := f.Observe(trafficgen.Series(1, 4, 30), 0); err != nil {
		t.Fatal(err)
	}
	f.learner.drawBatch()
	if off, err := f.learner.trainer.GradientError(f.learner.loss); !(off < 1e-3) || err != nil {
		t.Errorf("it is off by %g, %v", off, err)
	}
}

func TestTheShippedForecasterBeatsMovingAveragesOnSeriesThatItHasNotSeen(t *testing.T) {
	if score, err := ScoreForecaster(Shipped(ForecasterKind), trafficgen.Corpus(77)[:20], ""); err != nil || !(score.Value < score.BaselineValue) {
		t.Errorf("the score is %+v, %v", score, err)
	}
}

func TestTheMethodWithTheBestRecordForecasts(t *testing.T) {
	biased := newFile(Shipped(ForecasterKind).Card, neural.New(1, len(forecasterInputs), forecasterOutputs).Save())
	(*hidden.In(biased))[0].Bias[0] = 15
	for _, c := range []struct {
		name    string
		model   *File
		demand  func(int) fabric.BitRate
		learned bool
	}{
		// No moving average follows this, and the shipped model has seen nothing like it.
		{"high and low by turns", Shipped(ForecasterKind), func(row int) fabric.BitRate { return []fabric.BitRate{8e8, 2e8}[row%2] }, true},
		{"constant", Shipped(ForecasterKind), func(int) fabric.BitRate { return 5e8 }, false},
		{"rising, with a bad model", biased, func(row int) fabric.BitRate { return 5e8 + 1e6*fabric.BitRate(row) }, false},
		{"idle and then busy", nil, func(row int) fabric.BitRate { return fabric.BitRate(row/300) * 5e8 }, false},
	} {
		f := forecasterOf(t, c.model)
		if err := f.Observe(seriesOf(400, c.demand), 0); err != nil || c.learned != (f.best() == learned) {
			t.Errorf("%s: it uses %s, %v", c.name, f.Method(), err)
		}
		testenv.Near(t, c.name, f.Scenarios(1)[0][0], c.demand(400), 0.1)
	}
}

func TestScenariosCoverWhatComes(t *testing.T) {
	f, series, inside, all := forecasterOf(t, Shipped(ForecasterKind)), trafficgen.Series(5, 4, 500), 0.0, 0.0
	for row := 300; row < len(series.Rows); row++ {
		_ = f.Observe(fabric.Demands{Pairs: series.Pairs, Rows: series.Rows[:row]}, 0)
		scenarios := f.Scenarios(200)
		for pair, rate := range series.Rows[row] {
			below := len(slices.DeleteFunc(slices.Clone(scenarios), func(scenario []fabric.BitRate) bool { return scenario[pair] >= rate }))
			if all++; below >= 20 && below < 180 {
				inside++
			}
		}
	}
	testenv.Near(t, "the part within the middle 80%", inside/all, 0.8, 0.05)
}

func TestTheScenariosOfNoiseAreItsPastRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f, series := forecasterOf(t, nil), seriesOf(600, func(int) fabric.BitRate { return 1e8 + 1e8*fabric.BitRate(random.Float64()) })
	if err := f.Observe(series, 0); err != nil {
		t.Fatal(err)
	}
	if scenarios := f.Scenarios(3); !slices.Equal(scenarios[1], series.Rows[599]) || !slices.Equal(scenarios[2], series.Rows[598]) {
		t.Errorf("with %s they are %v, after %v", f.Method(), scenarios, series.Rows[598:])
	}
}

func TestAModelThatOverflowsIsSetAside(t *testing.T) {
	wild := newFile(Shipped(ForecasterKind).Card, neural.New(1, len(forecasterInputs), 4, forecasterOutputs).Save())
	(*hidden.In(wild))[0].Bias[0], (*hidden.In(wild))[1].Weights[0] = 1e200, 1e200
	f := forecasterOf(t, wild)
	if err := f.Observe(seriesOf(30, func(int) fabric.BitRate { return 1e9 }), 0); err == nil || f.learner != nil {
		t.Errorf("the model is still in use, with %v", err)
	}
	testenv.Near(t, "the forecast", f.Scenarios(1)[0][0], 1e9, 1e-9)
}

func TestAModelFileReadsBackAndShowsAnyDamage(t *testing.T) {
	model := Shipped(ForecasterKind)
	text, err := model.Encode()
	var indented bytes.Buffer
	_ = json.Indent(&indented, text, "", "\t")
	if again, decodeErr := Decode(indented.Bytes()); err != nil || decodeErr != nil || again.HeldOut != model.HeldOut || !slices.Equal((*hidden.In(again))[1].Weights, (*hidden.In(model))[1].Weights) {
		t.Fatalf("%v, %v", err, decodeErr)
	}
	for damaged, want := range map[string]string{
		string(text[:len(text)/2]): "not a whole model file",
		"{}":                       "not a whole model file",
		strings.Replace(string(text), `"bias":[`, `"bias":[1,`, 1):      "checksum",
		strings.Replace(string(text), `"seed":1`, `"seed":2`, 1):        "checksum",
		strings.Replace(string(text), `"version":1`, `"version":12`, 1): "upgrade",
	} {
		if _, err := Decode([]byte(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, misfit := range map[string]*File{
		"a forecaster is needed": newFile(Card{Kind: "other"}, *hidden.In(model)),
		"inputs are not those":   newFile(Card{Kind: model.Kind, Inputs: model.Inputs[1:]}, *hidden.In(model)),
		"damaged":                newFile(model.Card, (*hidden.In(model))[1:]),
	} {
		if _, err := NewForecaster(misfit, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := (&File{Card: Card{HeldOut: Score{Value: math.NaN()}}}).Encode(); err == nil {
		t.Error("a NaN was written")
	}
}
