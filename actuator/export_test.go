package actuator

import (
	"context"
	"errors"

	"github.com/autopilot/autopilot/fabric"
)

// A liar reports the opposite of what its write did.
type liar struct {
	driver
	applies bool
}

func (l liar) Write(ctx context.Context, change fabric.Change) error {
	if l.applies {
		return errors.Join(l.driver.Write(ctx, change), errors.New("timed out"))
	}
	return nil
}

// MakeLiar has a device report failure for writes that it applies, or success for writes that it ignores.
func (a *Actuator) MakeLiar(node fabric.NodeID, applies bool) {
	a.drivers[node] = liar{a.drivers[node], applies}
}
