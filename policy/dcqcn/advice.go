package dcqcn

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/learned"
)

// The critic is asked about so many dials in each round, drawn ever closer around the mean of the best.
const adviceRounds, adviceDraws, adviceKept = 10, 160, 16

// A consultation puts one workload's symptoms to the critic.
type consultation struct {
	critic        *learned.Critic
	seen          []float64 // the symptoms, and the dials under which they were seen
	latencyWeight float64
}

func consult(critic *learned.Critic, symptoms []float64, present congestion.Dials, latencyWeight float64) consultation {
	return consultation{critic, slices.Concat(symptoms, present[:]), latencyWeight}
}

// losses are the logarithms of what each of some dials would cost, over the best possible.
func (c consultation) losses(tried ...congestion.Dials) ([]float64, error) {
	var cases []float64
	for _, dials := range tried {
		cases = append(append(cases, c.seen...), dials[:]...)
	}
	time, latency, err := c.critic.Losses(cases)
	if err == nil {
		floats.AddScaled(time, c.latencyWeight, latency)
	}
	return time, err
}

// best finds the critic's favourite by the cross-entropy method. Ending on a mean keeps it off any narrow dip that
// only the network has. held gives the dials that the devices would make of some.
func (c consultation) best(held func(congestion.Dials) congestion.Dials) (congestion.Dials, error) {
	random, spread := rand.New(rand.NewPCG(1, 1)), 0.35
	var centre congestion.Dials
	floats.AddConst(0.5, centre[:])
	for range adviceRounds {
		tried, order := make([]congestion.Dials, adviceDraws), make([]int, adviceDraws)
		for i := range tried {
			tried[i] = held(nudged(centre, spread, random))
		}
		losses, err := c.losses(tried...)
		if err != nil {
			return centre, err
		}
		floats.Argsort(losses, order)
		centre, spread = congestion.Dials{}, 0.85*spread
		for _, i := range order[:adviceKept] {
			floats.AddScaled(centre[:], 1.0/adviceKept, tried[i][:])
		}
	}
	return held(centre), nil
}

func nudged(dials congestion.Dials, spread float64, random *rand.Rand) congestion.Dials {
	for part, value := range dials {
		dials[part] = min(max(value+spread*random.NormFloat64(), 0), 1)
	}
	return dials
}
