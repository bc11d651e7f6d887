package learned

import (
	"math"
	"math/rand/v2"
	"testing"
)

func productSamples(count int) (samples [][]float64) {
	random := rand.New(rand.NewPCG(1, 1))
	for range count {
		a, b := 2*random.Float64()-1, 2*random.Float64()-1
		samples = append(samples, []float64{a, b, a * b})
	}
	return samples
}

func TestTheRegressionsGradientsAreRight(t *testing.T) {
	for _, r := range []regression{shortlistFit, criticFit} {
		r.width = 16
		fit, err := r.begin(productSamples(regressionBatch), 1)
		for step := 0; step < 20 && err == nil; step++ { // the last layer starts at zero, which would hide the others
			fit.drawBatch()
			_, err = fit.trainer.Step(fit.loss, r.rate)
		}
		if err != nil {
			t.Fatal(err)
		}
		if off, err := fit.trainer.GradientError(fit.loss); !(off < 1e-4) || err != nil {
			t.Errorf("the %s's gradient is off by %g, %v", r.kind, off, err)
		}
	}
}

func TestAShortlistLearnsItsSamples(t *testing.T) {
	inputs := []string{"a", "b"}
	file, err := FitShortlist(inputs, productSamples(1000), "products", 1)
	if err != nil {
		t.Fatal(err)
	}
	shortlist, err := NewShortlist(file, inputs)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := shortlist.Score([]float64{0.5, -0.8}); err != nil || math.Abs(got+0.4) > 0.1 {
		t.Errorf("0.5 times -0.8 is %v, %v", got, err)
	}
	if _, err := FitShortlist(inputs[1:], productSamples(1000), "products", 1); err == nil {
		t.Error("samples of the wrong length were taken")
	}
}
