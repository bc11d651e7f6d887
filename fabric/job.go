package fabric

import (
	"errors"
	"fmt"
)

// A Rank is one GPU of a job.
type Rank struct {
	Host HostID
	GPU  int32
}

// A Job repeats one iteration for ever. The iteration is a dependency graph of
// compute and communication, and it ends when all of its operations have.
type Job struct {
	Name  string
	Ranks []Rank // workers first, then any parameter servers
	Ops   []Op
}

// An OpKind says what an operation does.
type OpKind uint8

// The kinds of operation.
const (
	Compute         OpKind = iota // waits for Duration
	AllReduce                     // leaves the sum of Size bytes with every rank of Group
	ParameterServer               // Group pushes Size bytes each to Servers, then pulls as many
)

// An Op is one vertex of a job's graph.
type Op struct {
	Kind  OpKind
	After []int // the earlier operations that must finish first

	Duration Seconds
	Size     Bytes
	Group    []int // indices into the job's ranks, in ring order
	Servers  []int // the ranks that hold the model, in equal shards

	Aggregate bool // ideal switches sum the pushes on their way
	Multicast bool // ideal switches copy the pull on its way
}

// Check reports the first way in which the job does not fit the topology or is not a graph.
func (j *Job) Check(t *Topology) error {
	if err := checkName(j.Name); err != nil {
		return err
	}
	for i, rank := range j.Ranks {
		if rank.Host < 0 || int(rank.Host) >= len(t.Hosts) || rank.GPU < 0 || int(rank.GPU) >= t.Hosts[rank.Host].GPUs {
			return fmt.Errorf("job %q: rank %d is on a GPU that does not exist; place it on a host of the topology", j.Name, i)
		}
	}
	if len(j.Ops) == 0 {
		return fmt.Errorf("job %q does nothing; give it at least one operation", j.Name)
	}
	for i := range j.Ops {
		if err := j.Ops[i].check(i, len(j.Ranks)); err != nil {
			return fmt.Errorf("job %q: operation %d %w", j.Name, i, err)
		}
	}
	return nil
}

func (op *Op) check(index, ranks int) error {
	switch {
	case op.Kind > ParameterServer:
		return errors.New("is of an unknown kind; use one of the OpKind constants")
	case op.Size < 0 || !(op.Duration >= 0):
		return errors.New("has a negative size or duration; give zero or more")
	case op.Kind != Compute && len(op.Group) == 0:
		return errors.New("has no ranks; give it a group")
	case op.Kind == ParameterServer && len(op.Servers) == 0:
		return errors.New("has no server; give it at least one")
	case !allBelow(op.After, index):
		return errors.New("waits for one that is not earlier; list operations in an order in which they can run")
	case !allBelow(op.Group, ranks) || !allBelow(op.Servers, ranks):
		return fmt.Errorf("names a rank that the job lacks; use 0 to %d", ranks-1)
	}
	return nil
}

func allBelow(indices []int, limit int) bool {
	for _, i := range indices {
		if i < 0 || i >= limit {
			return false
		}
	}
	return true
}
