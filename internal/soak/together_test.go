package soak

import (
	"flag"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/placing"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/trees"
)

var seeds = flag.Int("seeds", 6, "on how many clusters the policies are compared")

// A team is the policies that run. Without placement, jobs go where Slurm's best fit puts them.
type team struct {
	name     string
	policies []string
}

var teams = []team{
	{"all", []string{pinning.Name, placing.Name, dcqcn.Name, trees.Name}},
	{"routing", []string{pinning.Name}},
	{"placement", []string{placing.Name}},
	{"congestion control", []string{dcqcn.Name}},
	{"aggregation", []string{trees.Name}},
	{"none", nil},
}

// compare gives every team the same jobs, arrivals, failures and hash for each seed, and requires the first to beat all others on each.
func compare(t testing.TB, c cluster, firstSeed uint64, count int) {
	all := must(parallel.Map(len(teams)*count, nil, func(i int) (float64, error) {
		seed := firstSeed + uint64(i%count)
		slowdown, quarrels := run(t, c, seed, teams[i/count].policies...)
		if len(quarrels) > 0 {
			t.Errorf("on seed %d, %s", seed, quarrels[0])
		}
		return slowdown, nil
	}))(t)
	slowdowns := slices.Collect(slices.Chunk(all, count))
	for i, team := range teams {
		var logs []float64
		for seed, slowdown := range slowdowns[i] {
			if logs = append(logs, math.Log(slowdowns[0][seed]/slowdown)); i > 0 && slowdowns[0][seed] >= slowdown {
				t.Errorf("on seed %d, all together do no better than %s", firstSeed+uint64(seed), team.name)
			}
		}
		mean, spread := stat.MeanStdDev(logs, nil)
		margin := distuv.StudentsT{Sigma: 1, Nu: float64(count - 1)}.Quantile(0.975) * spread / math.Sqrt(float64(count))
		t.Logf("%-18s %.3f; all together have %.3f of that, %.3f to %.3f at 95%%; by seed %.3f",
			team.name, stat.Mean(slowdowns[i], nil), math.Exp(mean), math.Exp(mean-margin), math.Exp(mean+margin), slowdowns[i])
	}
}

func TestAllPoliciesBeatEachAlone(t *testing.T) {
	t.Parallel()
	c := small
	c.lastingS = 40
	compare(t, c, 1, 2)
}

func BenchmarkAgainstEachAlone(b *testing.B) {
	c := large
	c.lastingS = 300
	b.Run("congested", func(b *testing.B) { compare(b, c, *firstSeed, *seeds) })
	// The lab charges a job on a tree nothing for congestion, which favours aggregation. Here it charges nobody.
	c.idealSharing = true
	b.Run("ideal", func(b *testing.B) { compare(b, c, *firstSeed, *seeds) })
}
