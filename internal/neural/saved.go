package neural

import (
	"fmt"
	"slices"
)

// Save copies the layers, so that the network may go on learning.
func (n *Network) Save() (layers []Layer) {
	for _, layer := range n.layers {
		layers = append(layers, Layer{Weights: slices.Clone(layer.Weights), Bias: slices.Clone(layer.Bias)})
	}
	return layers
}

// Saved is a network as a model's file has it.
type Saved struct {
	Kind   string
	Inputs []string
	Layers []Layer
}

// Restore returns a copy of the network, if it is of this kind and has these inputs.
func (s Saved) Restore(kind string, inputs []string, outputs int) (*Network, error) {
	switch {
	case s.Kind != kind:
		return nil, fmt.Errorf("the model is a %.40q, and a %s is needed; train one with `autopilot train %[2]s`", s.Kind, kind)
	case !slices.Equal(s.Inputs, inputs):
		return nil, fmt.Errorf("the model's inputs are not those that a %s is given; train it again", kind)
	}
	network, err := Of(s.Layers, len(inputs), outputs)
	if err != nil {
		return nil, fmt.Errorf("the model is damaged, as %w; train it again", err)
	}
	return network, nil
}
