// Package engine plays jobs on a simulated network. The networks themselves are in its subpackages.
package engine

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/pqueue"
	"github.com/autopilot/autopilot/internal/workload"
)

// Never is later than every event.
var Never = fabric.Seconds(math.Inf(1))

// A Network carries transfers. Its clock starts at zero.
type Network interface {
	// Register makes a program's transfers known. They get consecutive ids, following those registered before.
	Register(program *workload.Program)
	// Start begins a transfer that is not under way.
	Start(transfer int32)
	// Advance runs to the given time, or to the first moment at which transfers finish,
	// and returns that time and those transfers. The slice lasts until the next call.
	Advance(until fabric.Seconds) (fabric.Seconds, []int32)
}

// An Iteration is one finished pass through a job's program.
type Iteration struct {
	Job        int
	Start, End fabric.Seconds
}

// Length is how long the iteration took.
func (i Iteration) Length() fabric.Seconds { return i.End - i.Start }

type playing struct {
	program       *workload.Program
	firstTask     int32
	firstTransfer int32
	repeats       int // iterations still to begin
	unfinished    int // tasks of this iteration
	start         fabric.Seconds
}

type taskState struct {
	job     int32
	pending int32 // predecessors until it starts, then transfers
}

// A Player repeats the programs of some jobs on one network.
type Player struct {
	network Network
	now     fabric.Seconds
	jobs    []playing
	tasks   []taskState
	taskOf  []int32      // by transfer
	timers  pqueue.Queue // tasks that are waiting out their delay
	ended   []Iteration
}

// NewPlayer returns a player with no jobs.
func NewPlayer(network Network) *Player { return &Player{network: network} }

// Now is the simulated time.
func (p *Player) Now() fabric.Seconds { return p.now }

// Add schedules a job to run some iterations from the given time. Jobs are numbered from zero.
func (p *Player) Add(program *workload.Program, start fabric.Seconds, iterations int) {
	job := len(p.jobs)
	p.jobs = append(p.jobs, playing{
		program: program, repeats: iterations,
		firstTask: int32(len(p.tasks)), firstTransfer: int32(len(p.taskOf)),
	})
	for _, task := range program.Tasks {
		for range task.Last - task.First {
			p.taskOf = append(p.taskOf, int32(len(p.tasks)))
		}
		p.tasks = append(p.tasks, taskState{job: int32(job)})
	}
	p.network.Register(program)
	p.begin(&p.jobs[job], max(start, p.now))
}

// Started is when the job's present iteration began.
func (p *Player) Started(job int) fabric.Seconds { return p.jobs[job].start }

// Next runs until an iteration ends. It reports false if none does by the given
// time, or ever, and then the clock stands at that time.
func (p *Player) Next(until fabric.Seconds) (Iteration, bool) {
	for len(p.ended) == 0 {
		if p.timers.Len() > 0 && fabric.Seconds(p.timers.MinKey()) <= p.now {
			task, _ := p.timers.Pop()
			p.send(task)
			continue
		}
		if p.now >= until {
			return Iteration{}, false
		}
		var finished []int32
		p.now, finished = p.network.Advance(min(until, fabric.Seconds(p.timers.MinKey())))
		for _, transfer := range finished {
			task := p.taskOf[transfer]
			if p.tasks[task].pending--; p.tasks[task].pending == 0 {
				p.finish(task)
			}
		}
	}
	first := p.ended[0]
	p.ended = p.ended[1:]
	return first, true
}

func (p *Player) begin(job *playing, at fabric.Seconds) {
	job.repeats--
	job.start, job.unfinished = at, len(job.program.Tasks)
	for i := range job.program.Tasks {
		task, id := &job.program.Tasks[i], job.firstTask+int32(i)
		if p.tasks[id].pending = task.Waits; task.Waits == 0 {
			p.timers.Set(id, float64(at+task.Delay))
		}
	}
}

// send starts the transfers of a task whose delay is over.
func (p *Player) send(id int32) {
	job := &p.jobs[p.tasks[id].job]
	task := &job.program.Tasks[id-job.firstTask]
	if p.tasks[id].pending = task.Last - task.First; task.First == task.Last {
		p.finish(id)
	}
	for transfer := task.First; transfer < task.Last; transfer++ {
		p.network.Start(job.firstTransfer + transfer)
	}
}

func (p *Player) finish(id int32) {
	job := &p.jobs[p.tasks[id].job]
	for _, next := range job.program.Tasks[id-job.firstTask].Next {
		state := &p.tasks[job.firstTask+next]
		if state.pending--; state.pending == 0 {
			p.timers.Set(job.firstTask+next, float64(p.now+job.program.Tasks[next].Delay))
		}
	}
	if job.unfinished--; job.unfinished == 0 {
		p.ended = append(p.ended, Iteration{int(p.tasks[id].job), job.start, p.now})
		if job.repeats > 0 {
			p.begin(job, p.now)
		}
	}
}
