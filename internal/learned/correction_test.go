package learned

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/autopilot/autopilot/internal/neural"
)

// noisyLine has a shift of x/2, and noise only where y is set.
func noisyLine(seed uint64, count int) (samples [][]float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		x, y := random.Float64(), float64(random.IntN(2))
		samples = append(samples, []float64{x, y, x/2 + (0.02+0.1*y)*random.NormFloat64()})
	}
	return samples
}

func TestACorrectionKnowsWhereItIsUnsure(t *testing.T) {
	inputs := []string{"x", "y"}
	model, err := FitCorrection(nil, inputs, noisyLine(1, 1000), noisyLine(2, 500), "", 1)
	if err != nil {
		t.Fatal(err)
	}
	correction, _ := NewCorrection(model, inputs)
	var held, count [2]float64
	for _, sample := range noisyLine(3, 2000) {
		shift, margin, _ := correction.Shift(sample[:2])
		if count[int(sample[1])]++; math.Abs(shift-sample[2]) <= margin {
			held[int(sample[1])]++
		}
	}
	for y := range held {
		if part := held[y] / count[y]; part < 0.85 || part > 0.95 {
			t.Errorf("where y is %d, the margins hold %.2f of the samples", y, part)
		}
	}
}

func TestTheGradientOfACorrectionsLoss(t *testing.T) {
	network := neural.New(1, 2, 4, 2)
	network.Layers()[1].Weights[0], network.Layers()[1].Weights[3] = 0.3, -0.2
	trainer, _ := neural.NewTrainer(network, correctionBatch)
	var shifts []float64
	for i, sample := range noisyLine(1, correctionBatch) {
		shifts = append(shifts, sample[copy(trainer.Inputs[2*i:], sample[:2])])
	}
	if miss, err := trainer.GradientError(correctionLoss(shifts, shifts)); err != nil || miss > 1e-5 {
		t.Errorf("the gradient is off by %v (%v)", miss, err)
	}
}
