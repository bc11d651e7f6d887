package world

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/workload"
)

const (
	// timedIterations is how many of a job's latest iterations give its iteration time.
	timedIterations = 16
	// iterationsPerStep bounds one call of advance.
	iterationsPerStep = 64
	// maxSettleIterations bounds one job's part in settling.
	maxSettleIterations = 20_000
)

type job struct {
	program *workload.Program
	ideal   fabric.Seconds
	before  fabric.Seconds   // its iteration time when the lab started
	last    fabric.Seconds   // its latest iteration
	recent  []fabric.Seconds // those that began since forwarding last changed
	dropped int
}

type jobs struct {
	network    *flow.Network
	player     *engine.Player
	table      *routing.Table
	list       []job
	origin     fabric.Seconds // the player's time at lab time zero
	reroutedAt fabric.Seconds // on the player's clock
}

func newJobs(s *scenario.Scenario, table *routing.Table, hashSeed uint64) *jobs {
	options := flow.Options{HashSeed: hashSeed}
	if s.Headers {
		options.Packet = s.RoCE.Packet
	}
	j := &jobs{network: flow.New(table, options), table: table}
	j.player = engine.NewPlayer(j.network)
	programs := make([]*workload.Program, len(s.Jobs))
	for i := range programs {
		programs[i] = workload.Compile(s.Topology, &s.Jobs[i])
		j.player.Add(programs[i])
		j.player.Play(i, 0, math.MaxInt)
	}
	for i, ideal := range flow.Ideal(s.Topology, programs, options.Packet) {
		j.list = append(j.list, job{program: programs[i], ideal: ideal})
	}
	j.settle()
	for i := range j.list {
		j.list[i].before = j.iterationTime(i)
	}
	if len(s.Flows) > 0 {
		j.player.Add(workload.Flows(s.Flows))
		j.player.Play(len(programs), j.origin, 1)
	}
	return j
}

// settle plays until every job that can run has been timed afresh. Lab time stands still meanwhile.
func (j *jobs) settle() {
	start := j.player.Now()
	unsettled := func(one job) bool { return one.dropped == 0 && len(one.recent) < timedIterations }
	made := make([]int, len(j.list)+1)
	for slices.ContainsFunc(j.list, unsettled) {
		job, ended := j.next(engine.Never)
		if !ended {
			break
		}
		if made[job]++; made[job] == maxSettleIterations {
			j.player.Stop(job) // it sits out the rest, or a far slower job would never be timed
		}
	}
	for job, count := range made {
		if count >= maxSettleIterations {
			j.player.Play(job, 0, math.MaxInt)
		}
	}
	j.origin += j.player.Now() - start
}

func (j *jobs) next(until fabric.Seconds) (job int, ended bool) {
	iteration, ended := j.player.Next(until)
	if ended && iteration.Job < len(j.list) {
		one := &j.list[iteration.Job]
		if one.last = iteration.Length; iteration.Start >= j.reroutedAt {
			one.recent = append(one.recent[max(len(one.recent)+1-timedIterations, 0):], one.last)
		}
	}
	return iteration.Job, ended
}

func (j *jobs) advance(to fabric.Seconds) fabric.Seconds {
	for range iterationsPerStep {
		if _, ended := j.next(j.origin + to); !ended {
			return to
		}
	}
	return j.player.Now() - j.origin
}

func (j *jobs) reroute(table *routing.Table) {
	j.network.Reroute(table)
	j.table, j.reroutedAt = table, j.player.Now()
	transfer := int32(0)
	for i := range j.list {
		one := &j.list[i]
		one.recent, one.dropped = nil, 0
		for range one.program.Transfers {
			_, dropped := j.network.Footprint(transfer)
			one.dropped, transfer = one.dropped+dropped, transfer+1
		}
	}
}

func (j *jobs) carried(bytes []float64) []float64 { return j.network.Carried(bytes) }

func (j *jobs) dropped() (all, cutOff int) {
	for _, one := range j.list {
		if all += one.dropped; one.dropped > 0 {
			_, unreachable := one.program.Unreachable(j.table)
			cutOff += unreachable
		}
	}
	return all, cutOff
}

func (j *jobs) iterationTime(index int) fabric.Seconds {
	one := &j.list[index]
	if len(one.recent) == 0 {
		return max(one.last, (j.player.Now()-j.player.Started(index))/fabric.Seconds(one.program.Iterations))
	}
	total := fabric.Seconds(0)
	for _, length := range one.recent {
		total += length
	}
	return total / fabric.Seconds(len(one.recent))
}

// A JobTruth is how a job really fares.
type JobTruth struct {
	Name string
	// Iteration is the mean of the latest iterations. For a stalled job it grows with the wait.
	Iteration fabric.Seconds
	Before    fabric.Seconds // the same at time zero, under plain ECMP
	Ideal     fabric.Seconds
	Stalled   bool
}

// Jobs reports on every job.
func (w *World) Jobs() []JobTruth {
	if w.jobs == nil {
		return nil
	}
	truths := make([]JobTruth, len(w.jobs.list))
	for i, one := range w.jobs.list {
		truths[i] = JobTruth{one.program.Name, w.jobs.iterationTime(i), one.before, one.ideal, one.dropped > 0}
	}
	return truths
}

// Settle runs the jobs on, with nothing else happening, until their iteration times are
// those of the present forwarding. It makes the counters jump, so it is for the end of a run.
func (w *World) Settle() {
	if w.jobs != nil {
		w.jobs.settle()
	}
}
