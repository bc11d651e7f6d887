// Package learned holds the small networks that the twin, the policies and the planners consult. Each user names its
// own inputs, which change as it is improved, so only the files of these models are public.
package learned

import (
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

func newFile(card models.Card, network *neural.Network) *models.File {
	file := &models.File{Card: card}
	*hidden.In(file) = network.Save()
	return file
}

// networkOf returns a copy of a model's, if it is of this kind and has these inputs.
func networkOf(model *models.File, kind string, inputs []string, outputs int) (*neural.Network, error) {
	saved := neural.Saved{Kind: model.Kind, Inputs: model.Inputs, Layers: *hidden.In(model)}
	return saved.Restore(kind, inputs, outputs)
}
