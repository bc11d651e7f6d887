package models

import (
	"errors"
	"fmt"
	"math"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const (
	batchSize    = 256
	learningRate = 3e-3
	minDistance  = 0.02 // in scales
)

// A Sample is a window of a series and the value that followed it.
type Sample struct {
	Past [Window]float64
	Next float64
}

// Train takes some steps of gradient descent, each on a fresh batch of samples from draw.
// It returns the last batch's loss: the Laplace negative log likelihood in units of
// [Scale], less a constant.
func (f *Forecaster) Train(steps int, draw func() Sample) (loss float64, err error) {
	if f.trainer == nil {
		if f.trainer, err = newTrainer(&f.weights); err != nil {
			return 0, fmt.Errorf("building the forecaster's graph: %w", err)
		}
	}
	for range steps {
		for row := range batchSize {
			f.trainer.setSample(row, draw())
		}
		if loss, err = f.trainer.evaluate(); err != nil {
			return 0, fmt.Errorf("training the forecaster: %w", err)
		}
		if math.IsNaN(loss) || math.IsInf(loss, 0) {
			return 0, errors.New("the forecaster's loss is not finite, so the step was not taken; give it finite samples")
		}
		if err := f.trainer.solver.Step(gorgonia.NodesToValueGrads(f.trainer.learned)); err != nil {
			return 0, fmt.Errorf("training the forecaster: %w", err)
		}
	}
	return loss, nil
}

// A trainer is the network as a gorgonia graph, whose tensors share their memory with the weights.
type trainer struct {
	x, y    []float64
	learned gorgonia.Nodes
	loss    gorgonia.Value
	machine gorgonia.VM
	solver  gorgonia.Solver
}

func newTrainer(w *weights) (*trainer, error) {
	t := &trainer{x: make([]float64, batchSize*inputs), y: make([]float64, batchSize)}
	graph := gorgonia.NewGraph()
	// Every node has a name, because gorgonia merges unnamed ones of equal shape.
	node := func(name string, backing []float64, shape ...int) *gorgonia.Node {
		return gorgonia.NodeFromAny(graph, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(backing)), gorgonia.WithName(name))
	}
	learned := func(name string, backing []float64, shape ...int) *gorgonia.Node {
		t.learned = append(t.learned, node(name, backing, shape...))
		return t.learned[len(t.learned)-1]
	}
	must := gorgonia.Must // the shapes are constants, so a mismatch is a fault in this function
	x, y := node("x", t.x, batchSize, inputs), node("y", t.y, batchSize)
	h := must(gorgonia.Tanh(must(gorgonia.Mul(x, learned("hidden", w.hidden, inputs, hidden)))))
	output := func(name string, o head) *gorgonia.Node {
		return must(gorgonia.Add(
			must(gorgonia.Mul(h, learned(name+"_from_hidden", o.fromHidden, hidden))),
			must(gorgonia.Mul(x, learned(name+"_from_inputs", o.fromInputs, inputs)))))
	}
	centre, logSpread := output("centre", w.centre), output("spread", w.spread)
	// Without a least distance, a constant series would shrink its spread for ever.
	distance := must(gorgonia.Add(must(gorgonia.Abs(must(gorgonia.Sub(y, centre)))), gorgonia.NewConstant(minDistance)))
	inSpreads := must(gorgonia.HadamardProd(distance, must(gorgonia.Exp(must(gorgonia.Neg(logSpread))))))
	loss := must(gorgonia.Mean(must(gorgonia.Add(inSpreads, logSpread))))
	gorgonia.Read(loss, &t.loss)
	if _, err := gorgonia.Grad(loss, t.learned...); err != nil {
		return nil, err
	}
	t.machine = gorgonia.NewTapeMachine(graph, gorgonia.BindDualValues(t.learned...))
	t.solver = gorgonia.NewAdamSolver(gorgonia.WithLearnRate(learningRate), gorgonia.WithClip(5))
	return t, nil
}

func (t *trainer) setSample(row int, sample Sample) {
	x, scale := features(&sample.Past)
	copy(t.x[row*inputs:], x[:])
	t.y[row] = min(max((sample.Next-sample.Past[Window-1])/scale, -maxTarget), maxTarget)
}

// evaluate computes the loss of the batch, and leaves its gradient in the learned nodes.
func (t *trainer) evaluate() (float64, error) {
	for _, node := range t.learned {
		if gradient, err := node.Grad(); err == nil && gradient != nil {
			gorgonia.ZeroValue(gradient) // the machine adds to it
		}
	}
	t.machine.Reset()
	if err := t.machine.RunAll(); err != nil {
		return 0, err
	}
	loss, _ := t.loss.Data().(float64)
	return loss, nil
}
