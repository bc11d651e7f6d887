package workload_test

import (
	"fmt"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/workload"
)

type pair struct{ src, dst int }

// matrix is what each rank of a job sends to each other in one iteration, in gigabytes.
func matrix(t *testing.T, gpusPerHost int, job string) (cells map[pair]float64, total float64) {
	s := testenv.Scenario(t, fmt.Sprintf("topology: {leaf_spine: {leaves: 1, hosts_per_leaf: 128, gpus: %d, host_rate: 100G}}\njobs: [{name: a, %s}]", gpusPerHost, job))
	cells = map[pair]float64{}
	for leg, bytes := range workload.Compile(s.Topology, &s.Jobs[0]).Matrix() {
		cells[pair{int(leg.Src.Host)*gpusPerHost + int(leg.Src.GPU), int(leg.Dst.Host)*gpusPerHost + int(leg.Dst.GPU)}] = bytes / 1e9
		total += bytes / 1e9
	}
	return cells, total
}

func allReduce(workers int, pattern string) string {
	return fmt.Sprintf("workers: %d, steps: [{compute: 1s}, {allreduce: {size: 1GB, pattern: %s}}]", workers, pattern)
}

func TestBytesPerStep(t *testing.T) {
	for _, n := range []int{2, 3, 6, 8, 13, 100} {
		size := float64(n)
		for _, pattern := range []string{"ring", "star", "tree", "binary_tree_star", "clique", "halving_doubling"} {
			_, total := matrix(t, 2, allReduce(n, pattern))
			testenv.Near(t, fmt.Sprint(pattern, " of ", n), total, 2*(size-1), 1e-9)
		}
		ring, _ := matrix(t, 1, allReduce(n, "ring"))
		clique, _ := matrix(t, 1, allReduce(n, "clique"))
		for rank := range n {
			testenv.Near(t, "a ring's edge", ring[pair{rank, (rank + 1) % n}], 2*(size-1)/size, 1e-9)
			testenv.Near(t, "a clique's pair", clique[pair{(rank + n/2) % n, rank}], 2/size, 1e-9)
		}
		for step, want := range map[string]float64{
			"allreduce: {size: 1GB, pattern: pair_averaging}":      size,
			"parameter_server: {size: 1GB, server: h128}":          2 * size,
			"parameter_server: {size: 1GB, servers: [h127, h128]}": 2 * size,
			"all_gather: 1GB": size - 1, "reduce_scatter: 1GB": size - 1, "all_to_all: 1GB": size - 1,
		} {
			_, total := matrix(t, 1, fmt.Sprintf("workers: %d, steps: [{%s}]", n, step))
			testenv.Near(t, fmt.Sprint(step, " of ", n), total, want, 1e-9)
		}
	}
}

func TestTreesCarryTheModelEachWayOnEachEdge(t *testing.T) {
	for _, c := range []struct {
		pattern     string
		gpusPerHost int
		parents     []int // of ranks 1 and up
	}{
		{"star", 2, []int{0, 0, 0, 0, 0, 0, 0}},
		{"tree", 1, []int{0, 0, 0, 0, 0, 0, 0}}, // with one rank on each host it is the star
		{"tree", 2, []int{0, 0, 2, 0, 4, 0, 6}},
		{"binary_tree_star", 1, []int{0, 0, 1, 1, 2, 2, 3}},
		{"binary_tree_star", 2, []int{0, 0, 2, 0, 4, 2, 6}},
	} {
		cells, _ := matrix(t, c.gpusPerHost, allReduce(8, c.pattern))
		for i, parent := range c.parents {
			if cells[pair{i + 1, parent}] != 1 || cells[pair{parent, i + 1}] != 1 || len(cells) != 14 {
				t.Errorf("%s with %d GPUs on a host: rank %d is not attached to %d in %v", c.pattern, c.gpusPerHost, i+1, parent, cells)
			}
		}
	}
}

func TestPairAveragingFavoursTheSuccessor(t *testing.T) {
	const n, jobs = 4, 200
	var successor, other float64
	for job := range jobs { // the draws follow the job's name
		s := testenv.Scenario(t, fmt.Sprintf("%sjobs: [{name: j%d, %s}]", testenv.LeafSpine(2), job, allReduce(n, "pair_averaging")))
		cells, ranks := workload.Compile(s.Topology, &s.Jobs[0]).Matrix(), s.Jobs[0].Ranks
		successor += cells[workload.Leg{Src: ranks[1], Dst: ranks[0]}] / 1e9 / jobs
		other += cells[workload.Leg{Src: ranks[2], Dst: ranks[0]}] / 1e9 / jobs
	}
	testenv.Near(t, "the successor's share", successor, 2./n, 0.05)
	testenv.Near(t, "another rank's share", other, 1./n, 0.07)
}

func TestParallelismPutsEachKindOfTrafficBetweenItsRanks(t *testing.T) {
	// An activation is 1,000 x 1,000 x 2 bytes, and each of two stages has 4 layers.
	const activation, layers, microbatches = 2e-3, 4, 3
	cells, _ := matrix(t, 1, `microbatches: 3, parallelism: {data: 4, tensor: 2, pipeline: 2, expert: 2},
  model: {parameters: 10e9, layers: 8, hidden: 1000, sequence: 1000, experts: 8, active_experts: 2, expert_parameters: 8e9}`)
	for name, c := range map[string]struct {
		pair
		want float64
	}{
		"four sums in each layer, over two GPUs":         {pair{0, 1}, 4 * layers * microbatches * activation},
		"half of each activation to the next stage":      {pair{1, 9}, microbatches * activation / 2},
		"and half of each gradient back":                 {pair{9, 1}, microbatches * activation / 2},
		"a quarter of the dense gradients in a ring":     {pair{2, 4}, 1.5 * 4 / 4},
		"an eighth of the experts' between two":          {pair{0, 4}, 16. / 8},
		"four exchanges of tokens, for two experts each": {pair{2, 0}, 4 * layers * microbatches * activation * 2 / 2 / 2},
	} {
		testenv.Near(t, name, cells[c.pair], c.want, 1e-6)
	}
}
