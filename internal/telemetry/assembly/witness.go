package assembly

import (
	"time"

	"github.com/autopilot/autopilot/fabric"
)

// A Witness hears of all that goes into a collector's snapshots, in order. It must return quickly, and keep none of the bytes.
type Witness interface {
	// Heard gives a message from the bus.
	Heard(batch []byte, at time.Time)
	Listed(jobs []fabric.Job, at time.Time)
	Snapped(at time.Time)
}
