// Package workload turns a job's collectives into the transfers that a network carries.
package workload

import "github.com/autopilot/autopilot/fabric"

// A Leg is traffic from one GPU to another.
type Leg struct{ Src, Dst fabric.Rank }

// A Transfer moves Bytes over each of its legs, all at one rate. The legs of a
// pipelined ring do that, because a rank can pass on only what it has received.
type Transfer struct {
	Legs   []Leg
	Bytes  float64
	Rounds int32 // how many times in a row the path's delay is paid
	Merged bool  // whether switches sum or copy, so that a link carries its legs only once
}

// A Task waits for its predecessors, then for Delay, then for its transfers.
type Task struct {
	Delay       fabric.Seconds
	First, Last int32   // its transfers are Program.Transfers[First:Last]
	Waits       int32   // how many predecessors it has
	Next        []int32 // the tasks that wait for it
}

// A Program is one iteration of a job. Tasks come after those that they wait for.
type Program struct {
	Name      string
	Tasks     []Task
	Transfers []Transfer
}

// Compile returns the program of a job that has passed [fabric.Job.Check].
func Compile(job *fabric.Job) *Program {
	b := builder{job: job, program: &Program{Name: job.Name}}
	lastTask := make([]int32, len(job.Ops))
	for i := range job.Ops {
		op := &job.Ops[i]
		b.after = b.after[:0]
		for _, earlier := range op.After {
			b.after = append(b.after, lastTask[earlier])
		}
		switch op.Kind {
		case fabric.Compute:
			b.endTask(op.Duration)
		case fabric.AllReduce:
			b.ring(op)
		case fabric.ParameterServer:
			b.parameterServer(op)
		}
		lastTask[i] = b.after[0]
	}
	return b.program
}

// A builder appends tasks in a chain: each waits for the one before it.
type builder struct {
	job     *fabric.Job
	program *Program
	after   []int32 // what the next task waits for
	first   int32   // the next task's first transfer
}

// leg appends the leg between two of the job's ranks, unless they are one GPU.
func (b *builder) leg(legs []Leg, src, dst int) []Leg {
	if b.job.Ranks[src] == b.job.Ranks[dst] {
		return legs
	}
	return append(legs, Leg{b.job.Ranks[src], b.job.Ranks[dst]})
}

// add puts a transfer into the next task, unless it moves nothing.
func (b *builder) add(transfer Transfer) {
	if len(transfer.Legs) > 0 && transfer.Bytes > 0 {
		b.program.Transfers = append(b.program.Transfers, transfer)
	}
}

// endTask makes a task of the transfers added since the last one.
func (b *builder) endTask(delay fabric.Seconds) {
	p := b.program
	id, last := int32(len(p.Tasks)), int32(len(p.Transfers))
	for _, earlier := range b.after {
		p.Tasks[earlier].Next = append(p.Tasks[earlier].Next, id)
	}
	p.Tasks = append(p.Tasks, Task{Delay: delay, First: b.first, Last: last, Waits: int32(len(b.after))})
	b.after, b.first = append(b.after[:0], id), last
}
