package models

import (
	"math"
	"math/rand/v2"
	"testing"
)

// noisyLevel draws from series that scatter about a level, where the mean beats the last value.
func noisyLevel(seed uint64) func() Sample {
	random := rand.New(rand.NewPCG(seed, 7))
	return func() (s Sample) {
		level, noise := 20*random.Float64(), 0.05+random.Float64()
		for i := range s.Past {
			s.Past[i] = level + noise*random.NormFloat64()
		}
		s.Next = level + noise*random.NormFloat64()
		return s
	}
}

func trained(t *testing.T, steps int) *Forecaster {
	t.Helper()
	f := NewForecaster(1)
	if _, err := f.Train(steps, noisyLevel(1)); err != nil {
		t.Fatal(err)
	}
	return f
}

func evaluate(t *testing.T, f *Forecaster) float64 {
	t.Helper()
	loss, err := f.trainer.evaluate()
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

func TestGradientAgreesWithFiniteDifferences(t *testing.T) {
	f := trained(t, 20)
	for _, node := range f.trainer.learned {
		values := node.Value().Data().([]float64)
		for i := 0; i < len(values); i += 5 {
			evaluate(t, f)
			gradient, err := node.Grad()
			if err != nil {
				t.Fatal(err)
			}
			got, original := gradient.Data().([]float64)[i], values[i]
			const step = 1e-7
			values[i] = original + step
			above := evaluate(t, f)
			values[i] = original - step
			below := evaluate(t, f)
			values[i] = original
			if want := (above - below) / (2 * step); math.Abs(got-want) > 1e-6 || want == 0 {
				t.Errorf("%s[%d]: gradient %v, finite difference %v", node.Name(), i, got, want)
			}
		}
	}
}

func TestPlainLoopsAgreeWithTheGraph(t *testing.T) {
	f, draw := trained(t, 50), noisyLevel(2)
	want := 0.0
	for row := range batchSize {
		sample := draw()
		f.trainer.setSample(row, sample)
		centre, spread := f.Predict(&sample.Past)
		scale := Scale(&sample.Past)
		want += ((math.Abs(sample.Next-centre)+minDistance*scale)/spread + math.Log(spread/scale)) / batchSize
	}
	if got := evaluate(t, f); math.Abs(got-want) > 1e-9 {
		t.Errorf("the graph's loss is %v and the loops' is %v", got, want)
	}
}

func TestTrainingBeatsTheLastValueOnFreshSamples(t *testing.T) {
	f, draw := trained(t, 300), noisyLevel(3)
	var learned, last, spreads float64
	for range 5000 {
		sample := draw()
		centre, spread := f.Predict(&sample.Past)
		learned, last, spreads = learned+math.Abs(sample.Next-centre), last+math.Abs(sample.Next-sample.Past[Window-1]), spreads+spread
	}
	// The mean of the window, which is the best there is, reaches sqrt(13/24) = 0.736.
	if ratio := learned / last; ratio > 0.77 {
		t.Errorf("the error is %.3f of the last value's, want at most 0.77", ratio)
	}
	if ratio := spreads / learned; math.Abs(ratio-1) > 0.1 {
		t.Errorf("the predicted spread is %.2f of the real error", ratio)
	}
}

func TestTrainingRepeatsAndRefusesNonFiniteSamples(t *testing.T) {
	a, b := trained(t, 10), trained(t, 10)
	if _, err := b.Train(1, func() Sample { return Sample{Next: math.NaN()} }); err == nil {
		t.Error("training on NaN succeeded")
	}
	sample := noisyLevel(4)()
	centreA, _ := a.Predict(&sample.Past)
	if centreB, _ := b.Predict(&sample.Past); centreA != centreB {
		t.Errorf("equal training gave %v and %v", centreA, centreB)
	}
}
