package aggregation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// A Status is what has come of a job's tree, or of its wish for one.
type Status struct {
	Job      string `json:"job"`
	Tree     string `json:"tree,omitempty"`     // where it runs
	Fallback string `json:"fallback,omitempty"` // why some or all of its sums keep their plain collective
}

func (s Status) String() string {
	switch {
	case s.Fallback == "":
		return fmt.Sprintf("Job %s uses %s.", s.Job, s.Tree)
	case s.Tree == "":
		return fmt.Sprintf("Job %s keeps its plain collective: %s.", s.Job, s.Fallback)
	}
	return fmt.Sprintf("Job %s uses %s, but not for all its sums: %s.", s.Job, s.Tree, s.Fallback)
}

// Explain reports on every job that has a tree, or asks for one and has not got ideal switches instead.
func Explain(table *routing.Table, jobs []fabric.Job) (all []Status) {
	topology, forest := table.Topology(), NewForest(table)
	var refusals []error
	if topology.HasAggregators() {
		_, refusals = Static(table, jobs, Asked)
	}
	for i := range jobs {
		job, status := &jobs[i], Status{Job: jobs[i].Name}
		if forest == nil || len(forest.holders[job.Name]) == 0 {
			switch {
			case Asked(job) == Mechanisms{} || refusals == nil && servedIdeally(job):
				continue
			case refusals == nil:
				status.Fallback = "the topology has no `aggregators`, and ideal switches serve only parameter servers"
			default:
				status.Fallback = cmp.Or(refusals[i], ErrNoTree).Error()
			}
			all = append(all, status)
			continue
		}
		for _, sum := range workload.Sums(topology, job) {
			if tree, err := forest.Tree(sum); err != nil {
				status.Fallback = err.Error()
			} else if status.Tree == "" {
				status.Tree = describeTree(topology, tree)
			}
		}
		if status == (Status{Job: job.Name}) {
			status.Fallback = errNothingToSum.Error()
		}
		all = append(all, status)
	}
	return all
}

func servedIdeally(job *fabric.Job) bool {
	return slices.ContainsFunc(job.Ops, func(op fabric.Op) bool { return op.Kind == fabric.ParameterServer })
}

// describeTree says in a few words where a tree runs, and what its memory costs it.
func describeTree(topology *fabric.Topology, tree *Tree) string {
	root, count := "", 0
	for _, v := range tree.Vertices {
		if v.Aggregator != nil {
			root, count = topology.Nodes[v.Node].Name, count+1
		}
	}
	text := tree.Aggregator.Name + " at " + root
	if count > 1 {
		text += fmt.Sprintf(" and %d below it", count-1)
	}
	if top := tree.Top(); top.Aggregator == nil {
		text += ", up to the server " + topology.Nodes[top.Node].Name
	}
	if tree.Load(workload.Up, nil).Pace > 0 && float64(tree.Window)*windowSlack < float64(tree.FullWindow) {
		text += fmt.Sprintf(", with %d of the %d slots that it could use", tree.Window, tree.FullWindow)
	}
	if heard := tree.heardByServer(); tree.Aggregator.Overflow == fabric.Spill && tree.Aggregates() && heard >= 1.05 {
		text += fmt.Sprintf(", to which %.1f times the model spills", heard)
	}
	return text
}

// heardByServer is how many packets reach the top for each of a worker's, if no other job competes.
func (t *Tree) heardByServer() float64 {
	root := len(t.Vertices) - 2
	if t.IsTable() {
		traffic := t.throughTables()
		return traffic.live[root] + traffic.passed[root] + traffic.held[root]
	}
	return t.sent(t.summed(nil))[root]
}
