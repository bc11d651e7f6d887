package maxmin

import (
	"math"
	"math/rand/v2"
	"testing"
)

// fillFromScratch is the textbook algorithm, as an oracle.
func fillFromScratch(capacity []float64, flows map[int32][]Use) map[int32]float64 {
	rates := map[int32]float64{}
	for len(rates) < len(flows) {
		left, weight := append([]float64(nil), capacity...), make([]float64, len(capacity))
		for id, uses := range flows {
			for _, use := range uses {
				if rate, fixed := rates[id]; fixed {
					left[use.Link] -= rate * use.Weight
				} else {
					weight[use.Link] += use.Weight
				}
			}
		}
		level, full := math.Inf(1), int32(0)
		for l := range capacity {
			if weight[l] > 0 && left[l]/weight[l] < level {
				level, full = left[l]/weight[l], int32(l)
			}
		}
		for id, uses := range flows {
			for _, use := range uses {
				if _, fixed := rates[id]; !fixed && use.Link == full {
					rates[id] = level
				}
			}
		}
	}
	return rates
}

func TestIncrementalRatesEqualFillingFromScratch(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		draw := func() float64 { // even seeds use equal values, which are full of ties
			if seed%2 == 0 {
				return 1
			}
			return 0.1 + random.Float64()
		}
		var solver Solver
		capacity := make([]float64, 2+random.IntN(20))
		for l := range capacity {
			capacity[l] = 1e10 * draw()
			solver.AddLink(capacity[l])
		}
		flows, known := map[int32][]Use{}, map[int32]float64{}
		for step := range 120 {
			for range 1 + random.IntN(3) {
				id := random.Int32N(40)
				if _, active := flows[id]; active {
					solver.Remove(id)
					delete(flows, id)
					continue
				}
				for range 1 + random.IntN(4) {
					flows[id] = append(flows[id], Use{random.Int32N(int32(len(capacity))), draw()})
				}
				solver.Add(id, flows[id])
			}
			if step%10 == 0 {
				l := random.IntN(len(capacity))
				capacity[l] = 1e10 * draw() * float64(1+random.IntN(2))
				solver.SetCapacity(int32(l), capacity[l])
			}
			for _, id := range solver.Solve() {
				known[id] = solver.Rate(id)
			}
			for id, want := range fillFromScratch(capacity, flows) {
				if !(math.Abs(known[id]-want) <= 1e-9*want) {
					t.Fatalf("seed %d, step %d: flow %d has rate %v, want %v", seed, step, id, known[id], want)
				}
			}
		}
	}
}
