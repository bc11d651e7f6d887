package world

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

const (
	// timedIterations is how many of a job's latest iterations give its iteration time.
	timedIterations = 16
	// iterationsPerStep bounds one call of advance.
	iterationsPerStep = 64
	// maxSettleIterations bounds settling when one job is far quicker than another.
	maxSettleIterations = 200_000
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

func newJobs(list []fabric.Job, table *routing.Table, hashSeed uint64) *jobs {
	j := &jobs{network: flow.New(table, flow.Options{HashSeed: hashSeed}), table: table}
	j.player = engine.NewPlayer(j.network)
	programs := make([]*workload.Program, len(list))
	for i := range list {
		programs[i] = workload.Compile(&list[i])
		j.player.Add(programs[i], 0, math.MaxInt)
	}
	for i, ideal := range flow.Ideal(table.Topology(), programs) {
		j.list = append(j.list, job{program: programs[i], ideal: ideal})
	}
	j.settle()
	for i := range j.list {
		j.list[i].before = j.iterationTime(i)
	}
	return j
}

// settle plays until every job that can run has been timed afresh. Lab time stands still meanwhile.
func (j *jobs) settle() {
	start := j.player.Now()
	unsettled := func(one job) bool { return one.dropped == 0 && len(one.recent) < timedIterations }
	for count := 0; count < maxSettleIterations && slices.ContainsFunc(j.list, unsettled); count++ {
		j.next(engine.Never)
	}
	j.origin += j.player.Now() - start
}

func (j *jobs) next(until fabric.Seconds) bool {
	iteration, ended := j.player.Next(until)
	if ended {
		one := &j.list[iteration.Job]
		if one.last = iteration.Length(); iteration.Start >= j.reroutedAt {
			one.recent = append(one.recent[max(len(one.recent)+1-timedIterations, 0):], one.last)
		}
	}
	return ended
}

func (j *jobs) advance(to fabric.Seconds) fabric.Seconds {
	for range iterationsPerStep {
		if !j.next(j.origin + to) {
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
			one.dropped += j.network.Dropped(transfer)
			transfer++
		}
	}
}

func (j *jobs) carried(bytes []float64) []float64 { return j.network.Carried(bytes) }

func (j *jobs) dropped() (all, cutOff int) {
	for _, one := range j.list {
		if all += one.dropped; one.dropped == 0 {
			continue
		}
		for _, transfer := range one.program.Transfers {
			for _, leg := range transfer.Legs {
				if pair, crosses := leg.Pair(j.table.Topology()); crosses && !j.table.Reachable(pair.Src, pair.Dst) {
					cutOff++
				}
			}
		}
	}
	return all, cutOff
}

func (j *jobs) iterationTime(index int) fabric.Seconds {
	one := &j.list[index]
	if len(one.recent) == 0 {
		return max(one.last, j.player.Now()-j.player.Started(index))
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
