package fluid_test

import (
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/engine/carriertest"
	"github.com/autopilot/autopilot/internal/engine/fluid"
)

func TestAgreesWithReferences(t *testing.T) {
	comparisons := carriertest.Compare(t, fluid.New)
	carriertest.CheckErrors(t, comparisons, 0.03, 0.10)

	const firstMouse = 8
	var ours, theirs []float64
	for _, c := range comparisons {
		if strings.HasPrefix(c.Name, "sweep_") {
			ours, theirs = append(ours, mean(c.Ours.FCTUS[firstMouse:])), append(theirs, mean(c.FCTUS[firstMouse:]))
			t.Logf("%s: mice take %.1f us against %.1f", c.Name, ours[len(ours)-1], theirs[len(theirs)-1])
		}
	}
	correlation := spearman(ours, theirs)
	t.Logf("rank correlation of the mice mean over %d settings: %.3f", len(ours), correlation)
	if !(correlation >= 0.9) {
		t.Error("the settings are ranked unlike in the reference; want a correlation of at least 0.9")
	}
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}

// spearman is the rank correlation of two series without ties.
func spearman(a, b []float64) float64 {
	rank := func(values []float64, i int) (below float64) {
		for _, v := range values {
			if v < values[i] {
				below++
			}
		}
		return below
	}
	n, squares := float64(len(a)), 0.0
	for i := range a {
		d := rank(a, i) - rank(b, i)
		squares += d * d
	}
	return 1 - 6*squares/(n*(n*n-1))
}

func BenchmarkReferences(b *testing.B) { carriertest.BenchmarkReferences(b, fluid.New) }
