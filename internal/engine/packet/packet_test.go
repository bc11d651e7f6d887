package packet

import (
	"testing"

	"github.com/autopilot/autopilot/internal/engine/carriertest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	carriertest.Contract(t, New)
}

func TestAgreesWithReference(t *testing.T) {
	t.Parallel()
	comparisons := carriertest.Compare(t, New)
	carriertest.CheckErrors(t, comparisons, 0.02, 0.06)
	for _, c := range comparisons {
		if (c.Ours.Pauses > 0) != (c.Pauses > 0) {
			t.Errorf("%s has %v pauses; the reference has %v", c.Name, c.Ours.Pauses, c.Pauses)
		}
	}
}

func BenchmarkReferences(b *testing.B) { carriertest.BenchmarkReferences(b, New) }
