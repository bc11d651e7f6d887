package colocate

import (
	"cmp"
	"math"

	"github.com/autopilot/autopilot/internal/learned"
)

// A crowd is all that an overload test knows of the tasks on one core.
type crowd struct {
	count                         int
	packetsPerS, secondsPerPacket float64 // sums
	demand, smallest, largest     float64
}

func (c crowd) with(t Task) crowd {
	d := t.Demand()
	return crowd{c.count + 1, c.packetsPerS + t.PacketsPerS, c.secondsPerPacket + t.SecondsPerPacket, c.demand + d, min(cmp.Or(c.smallest, d), d), max(c.largest, d)}
}

func crowdOf(tasks []Task) (c crowd) {
	for _, task := range tasks {
		c = c.with(task)
	}
	return c
}

var overloadInputs = []string{"functions", "log packet rate", "log time per packet", "demand", "smallest share", "largest share"}

func (c crowd) appendInputs(inputs []float64) []float64 {
	return append(inputs, float64(c.count)/4-1, math.Log(c.packetsPerS/1e5)/4, math.Log(c.secondsPerPacket/1e-5)/4, min(c.demand, 2)-1, c.smallest/c.demand, c.largest/c.demand)
}

// A TestKind is a way to tell whether a core is overloaded.
type TestKind int

// The tests. Each of the later two only adds verdicts to the first, and neither flags a lone function that fits.
const (
	Sum        TestKind = iota // the demands add up to more than the core
	EqualShare                 // one of n demands is more than an nth of it
	Learned
	testKinds
)

// TestNames are in the order of the kinds.
func TestNames() []string { return []string{"sum", "equal-share", "learned"} }

// fullLoad allows for rounding, so that 0.1, 0.2 and 0.7 fit.
const fullLoad = 1 + 1e-9

// A test gives a core's load, which is above fullLoad if it is overloaded. Its model's first error sticks.
type test struct {
	kind          TestKind
	model         *learned.Overload
	inputs, found []float64
	err           error
}

// loads lasts until the next call.
func (t *test) loads(crowds ...crowd) []float64 {
	t.inputs, t.found = t.inputs[:0], t.found[:0]
	for _, c := range crowds {
		load := c.demand
		if t.kind == EqualShare {
			load = float64(c.count) * c.largest
		} else if t.kind == Learned && c.count > 1 {
			t.inputs = c.appendInputs(t.inputs)
		}
		t.found = append(t.found, load)
	}
	if len(t.inputs) > 0 && t.err == nil {
		var added []float64
		added, t.err = t.model.Added(t.inputs)
		for i, c := range crowds {
			if c.count > 1 && t.err == nil {
				t.found[i], added = c.demand+max(added[0], 0), added[1:]
			}
		}
	}
	return t.found
}
