package twin

import (
	"math"
	"math/rand/v2"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

const (
	// iterationsPerRun is how many iterations every job makes, so that jobs of different periods meet in many phases.
	iterationsPerRun = 12
	// maxIterationsPerJob stops a job that is so much faster than the others that it would take all the run's time.
	maxIterationsPerJob = 2000
)

func predictJobs(forecast *Forecast, table *routing.Table, jobs []fabric.Job, options Options) {
	programs := make([]*workload.Program, len(jobs))
	for i := range jobs {
		programs[i] = workload.Compile(&jobs[i])
	}
	ideal := flow.Ideal(table.Topology(), programs)
	runs := max(options.Hashes, 1)
	times := make([][]fabric.Seconds, len(jobs))
	for run := range runs {
		random := rand.New(rand.NewPCG(options.Seed, uint64(run)))
		network := flow.New(table, flow.Options{HashSeed: random.Uint64()})
		player := engine.NewPlayer(network)
		for i, program := range programs {
			var start fabric.Seconds
			if options.UnknownPhases && run%2 == 1 && ideal[i] != engine.Never {
				start = ideal[i] * fabric.Seconds(random.Float64())
			}
			player.Add(program, start, maxIterationsPerJob)
		}
		means, end := meanIterations(player, cutOffJobs(network, programs))
		for i, mean := range means {
			times[i] = append(times[i], mean)
		}
		for link, bytes := range network.Carried(nil) {
			if end > 0 {
				forecast.Load[link] += fabric.BitRate(8 * bytes / float64(end) / float64(runs))
			}
		}
	}
	for i := range jobs {
		iteration := rangeOf(times[i])
		forecast.Jobs = append(forecast.Jobs, JobForecast{jobs[i].Name, iteration, ideal[i], math.IsInf(float64(iteration.High), 1)})
	}
}

func cutOffJobs(network *flow.Network, programs []*workload.Program) []bool {
	cutOff, id := make([]bool, len(programs)), int32(0)
	for i, program := range programs {
		for range program.Transfers {
			cutOff[i] = cutOff[i] || network.Dropped(id) > 0
			id++
		}
	}
	return cutOff
}

// meanIterations plays until every job that can has made enough iterations, and also returns when that was.
func meanIterations(player *engine.Player, cutOff []bool) (means []fabric.Seconds, end fabric.Seconds) {
	enough, waiting := iterationsPerRun, 0
	for _, cut := range cutOff {
		if !cut {
			waiting++
		}
	}
	if waiting == 1 {
		enough = 1 // a lone job repeats itself exactly
	}
	counts := make([]int, len(cutOff))
	means = make([]fabric.Seconds, len(cutOff))
	for waiting > 0 {
		iteration, ended := player.Next(engine.Never)
		if !ended {
			break
		}
		end = iteration.End
		means[iteration.Job] += iteration.Length()
		if counts[iteration.Job]++; counts[iteration.Job] == enough {
			waiting--
		}
	}
	for i, count := range counts {
		if means[i] /= fabric.Seconds(count); count == 0 {
			means[i] = engine.Never
		}
	}
	return means, end
}
