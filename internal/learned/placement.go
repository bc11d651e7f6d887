package learned

import "github.com/autopilot/autopilot/models"

// NewPlacementShortlist is [NewShortlist] for a model of placements.
func NewPlacementShortlist(model *models.File, inputs []string) (*Shortlist, error) {
	network, err := networkOf(model, models.PlacementKind, inputs, 1)
	if err != nil {
		return nil, err
	}
	return &Shortlist{network}, nil
}

// FitPlacement is [FitShortlist] for a model of placements.
func FitPlacement(inputs []string, samples [][]float64, data string, seed uint64) (*models.File, error) {
	fit := shortlistFit
	fit.kind = models.PlacementKind
	return fit.fit(inputs, samples, data, seed)
}
