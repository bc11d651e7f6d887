// Package models holds what autopilot learns. Models are trained with gorgonia
// and evaluated with plain loops, which are faster and need no graph.
package models

import (
	"math"
	"math/rand/v2"
)

// Window is how many past values a [Forecaster] looks at.
const Window = 12

const (
	// The inputs are the window relative to its last value, how restless it is, and a constant.
	inputs = Window + 1
	hidden = 24

	// minScale stands in for the scale of a series that does not move.
	minScale = 1e-3
	// maxInput and maxTarget, in scales, keep one spike from saturating the network or the gradient.
	maxInput  = 8
	maxTarget = 20
)

// weights are the network: one hidden layer, and a direct path from the inputs to each output.
type weights struct {
	hidden []float64 // inputs x hidden, by rows
	centre head
	spread head
}

type head struct{ fromHidden, fromInputs []float64 }

// A Forecaster predicts the next value of a series, as a Laplace distribution, from its
// last [Window] values. It sees only their shape, not their level, so one forecaster serves
// many series at once. Give it logarithms of quantities such as traffic.
//
// Untrained, it repeats the last value. It is not safe for concurrent use.
type Forecaster struct {
	weights weights
	trainer *trainer
}

// NewForecaster returns an untrained forecaster.
func NewForecaster(seed uint64) *Forecaster {
	newHead := func() head { return head{make([]float64, hidden), make([]float64, inputs)} }
	f := &Forecaster{weights: weights{make([]float64, inputs*hidden), newHead(), newHead()}}
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range f.weights.hidden {
		f.weights.hidden[i] = random.NormFloat64() / math.Sqrt(inputs)
	}
	return f
}

// Scale is how much a window moves from step to step. It is the unit in which a
// forecaster thinks, and the spread that an untrained one predicts.
func Scale(past *[Window]float64) float64 {
	total := 0.0
	for i := 1; i < Window; i++ {
		total += math.Abs(past[i] - past[i-1])
	}
	return total/(Window-1) + minScale
}

func features(past *[Window]float64) (x [inputs]float64, scale float64) {
	scale = Scale(past)
	for i := range Window - 1 {
		x[i] = min(max((past[i]-past[Window-1])/scale, -maxInput), maxInput) / 2
	}
	x[Window-1], x[Window] = math.Log(scale)/3, 1
	return x, scale
}

// Predict returns the median of the next value and its mean distance from that.
func (f *Forecaster) Predict(past *[Window]float64) (centre, spread float64) {
	x, scale := features(past)
	var h [hidden]float64
	for i, value := range x {
		for j, weight := range f.weights.hidden[i*hidden : (i+1)*hidden] {
			h[j] += value * weight
		}
	}
	for j := range h {
		h[j] = math.Tanh(h[j])
	}
	return past[Window-1] + scale*f.weights.centre.output(&x, &h), scale * math.Exp(f.weights.spread.output(&x, &h))
}

func (o head) output(x *[inputs]float64, h *[hidden]float64) float64 {
	sum := 0.0
	for i, value := range x {
		sum += value * o.fromInputs[i]
	}
	for j, value := range h {
		sum += value * o.fromHidden[j]
	}
	return sum
}
