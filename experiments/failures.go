package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/twin"
)

const (
	// A ranking lowers the runs for each failure, down to minRuns, to take about wantedCost. It is refused past maxCost.
	wantedCost fabric.Seconds = 20
	maxCost    fabric.Seconds = 1800
	minRuns                   = 4
	// repairRuns is what a repair costs besides its forecast, in runs.
	repairRuns = 10
)

// ErrTooManyFailures is wrapped by the error of a ranking that would take too long.
var ErrTooManyFailures = errors.New("there are too many failures to try")

// A Failure is the answer for one element.
type Failure struct {
	Element fabric.Element
	Answer
}

// Switches lists every switch of a topology as an element.
func Switches(topology *fabric.Topology) (elements []fabric.Element) {
	for i := range topology.Nodes {
		if node := &topology.Nodes[i]; node.IsSwitch() {
			element, _ := topology.Element(node.Name) // a node's own name always resolves
			elements = append(elements, element)
		}
	}
	return elements
}

// Cables lists every cable of a topology as an element.
func Cables(topology *fabric.Topology) (elements []fabric.Element) {
	for link := fabric.LinkID(0); int(link) < len(topology.Links); link += 2 {
		elements = append(elements, fabric.Element{Name: topology.CableName(link), Links: []fabric.LinkID{link, link.Reverse()}})
	}
	return elements
}

// Fit returns a study with few enough runs to rank this many failures, which may be the same study.
func (s *Study) Fit(failures int) (*Study, error) {
	each := s.baseline.RunCost * fabric.Seconds(failures)
	if cost := each * (2*minRuns + repairRuns); cost > maxCost {
		return nil, fmt.Errorf("%w: %d would take about %.0f minutes, past the limit of %.0f", ErrTooManyFailures, failures, float64(cost/60), float64(maxCost/60))
	}
	options := s.options
	if s.runsGiven || each*fabric.Seconds(max(s.baseline.Runs, 32)) <= wantedCost {
		return s, nil
	}
	if options.Runs = max(int(wantedCost/each), minRuns); !s.baseline.Exact {
		options.Runs = min(options.Runs, s.baseline.Runs)
	}
	return NewStudy(s.base, options)
}

// Rank fails each element of a case by itself and returns the answers, the worst first. To keep them small, they
// have no link loads or completion times. progress, unless it is nil, hears of each answer.
func (s *Study) Rank(c twin.Case, elements []fabric.Element, progress func(done, total int)) ([]Failure, error) {
	quiet := *s
	quiet.options.Progress = nil
	failures, done := make([]Failure, len(elements)), 0
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallel.Cores())
	for i, element := range elements {
		group.Go(func() error {
			answer, err := quiet.Try(Without(c, element))
			for _, outcome := range []*Outcome{&answer.Untouched, &answer.Repaired} {
				outcome.Case.Capacity, outcome.Case.Settings, outcome.Forecast.Load, outcome.Forecast.Completion = nil, fabric.Settings{}, nil, nil
			}
			mutex.Lock()
			defer mutex.Unlock()
			if failures[i], done = (Failure{element, answer}), done+1; progress != nil {
				progress(done, len(elements))
			}
			return err
		})
	}
	err := group.Wait()
	slices.SortStableFunc(failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.Untouched.Slowdown, a.Untouched.Slowdown), cmp.Compare(b.Repaired.Slowdown, a.Repaired.Slowdown))
	})
	return failures, err
}

// Without returns a case in which an element has failed too.
func Without(c twin.Case, element fabric.Element) twin.Case {
	if c.Capacity = slices.Clone(c.Capacity); c.Capacity == nil {
		c.Capacity = c.Topology.Capacities()
	}
	for _, link := range element.Links {
		c.Capacity[link] = 0
	}
	for _, node := range element.Nodes {
		if c.Topology.CircuitSwitch(node) != nil { // capacities cannot tell a failed one from one that is not in use
			c.Settings = c.Settings.With(fabric.Change{Knobs: []fabric.Turn{{Knob: fabric.Knob{Node: node, Kind: fabric.Drained}, After: 1}}})
		}
	}
	return c
}
