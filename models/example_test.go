package models_test

import (
	"fmt"

	"github.com/autopilot/autopilot/models"
)

func ExampleForecaster() {
	zigzag := models.Sample{Past: [models.Window]float64{1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3}, Next: 1}
	forecaster := models.NewForecaster(1)
	before, _ := forecaster.Predict(&zigzag.Past)
	if _, err := forecaster.Train(100, func() models.Sample { return zigzag }); err != nil {
		panic(err)
	}
	after, _ := forecaster.Predict(&zigzag.Past)
	fmt.Printf("untrained %.0f, trained %.0f\n", before, after)
	// Output: untrained 3, trained 1
}
