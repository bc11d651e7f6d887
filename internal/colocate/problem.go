// Package colocate gives network functions cores, after D2A (Krämer et al., IEEE TNSM 2022): they choose in
// turn by a learned policy, in a game that an overload test scores. Simulated cores then judge the result.
package colocate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// A Chain passes each of its packets through all of its functions.
type Chain struct {
	PacketsPerS float64
}

// A Function is one process, which polls for packets.
type Function struct {
	Name            string
	Chain           int
	CyclesPerPacket float64
}

// A Problem is chains on one host.
type Problem struct {
	CPUs       []int // the kernel's number for each core
	Sockets    int   // the cores divide evenly among them, in order
	CyclesPerS float64
	Chains     []Chain
	Functions  []Function
}

// An Assignment has each function's core.
type Assignment []int

// Cores counts those that are used.
func (a Assignment) Cores() int { return len(slices.Compact(slices.Sorted(slices.Values(a)))) }

// A Task is what a function asks of its core.
type Task struct{ PacketsPerS, SecondsPerPacket float64 }

// Demand is in cores.
func (t Task) Demand() float64 { return t.PacketsPerS * t.SecondsPerPacket }

// Task is that of a function.
func (p *Problem) Task(function int) Task {
	f := p.Functions[function]
	return Task{p.Chains[f.Chain].PacketsPerS, f.CyclesPerPacket / p.CyclesPerS}
}

func (p *Problem) onFirstSocket(core int) bool { return core*p.Sockets < len(p.CPUs) }

// byDemand lists the functions from the largest down.
func (p *Problem) byDemand() []int {
	return slices.SortedStableFunc(slices.Values(upTo(len(p.Functions))), func(a, b int) int { return cmp.Compare(p.Task(b).Demand(), p.Task(a).Demand()) })
}

func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// What is drawn has the published host's cores and chains.
const (
	usualCores      = 16
	usualCyclesPerS = 2.2e9
	longestChain    = 8
)

// Streams of a seed. What is trained on and what is scored never share one.
const (
	trainingStream = iota
	heldOutStream
	playStream
)

func between(random *rand.Rand, least, most float64) float64 {
	return least + (most-least)*random.Float64()
}

func drawRate(random *rand.Rand) float64 {
	return math.Exp(between(random, math.Log(50e3), math.Log(3e6)))
}

// drawDemands divides a load unevenly, and then cuts what one core could hardly serve.
func drawDemands(random *rand.Rand, count int, load float64) []float64 {
	const largest = 0.95
	demands, total := make([]float64, count), 0.0
	for i := range demands {
		demands[i] = math.Exp(0.6 * random.NormFloat64())
		total += demands[i]
	}
	for i := range demands {
		demands[i] = min(demands[i]*load/total, largest)
	}
	return demands
}

func draw(random *rand.Rand, cores int) *Problem {
	p, left := &Problem{CPUs: upTo(cores), Sockets: 2, CyclesPerS: usualCyclesPerS}, 0
	for i, demand := range drawDemands(random, 2*cores-random.IntN(cores/2+1), between(random, 0.5, 1)*float64(cores)) {
		if left == 0 {
			p.Chains, left = append(p.Chains, Chain{drawRate(random)}), 1+random.IntN(longestChain)
		}
		chain := len(p.Chains) - 1
		p.Functions = append(p.Functions, Function{"f" + strconv.Itoa(i+1), chain, demand * p.CyclesPerS / p.Chains[chain].PacketsPerS})
		left--
	}
	return p
}

// HeldOut draws problems of 24 to 32 functions on 16 cores, from a stream that no training uses.
func HeldOut(count int, seed uint64) []*Problem {
	random, problems := rand.New(rand.NewPCG(seed, heldOutStream)), make([]*Problem, count)
	for i := range problems {
		problems[i] = draw(random, usualCores)
	}
	return problems
}
