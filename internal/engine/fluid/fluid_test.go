package fluid_test

import (
	"testing"

	"github.com/autopilot/autopilot/internal/engine/carriertest"
	"github.com/autopilot/autopilot/internal/engine/fluid"
)

func TestContract(t *testing.T) { carriertest.Contract(t, fluid.New) }
