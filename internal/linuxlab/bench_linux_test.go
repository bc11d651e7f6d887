package linuxlab

import (
	"math"
	"testing"

	"github.com/autopilot/autopilot/internal/linuxlab/namespace/namespacetest"
	"github.com/autopilot/autopilot/twin"
)

const (
	hashSeeds          = 5
	measuredIterations = 12
)

// measure gives each job's mean iteration time under the present forwarding.
func measure(b *testing.B, l *Lab) (seconds []float64) {
	await(b, "the jobs are timed", func() bool { return l.timed(measuredIterations) })
	for _, job := range l.Truth().Jobs {
		seconds = append(seconds, job.IterationS)
	}
	return seconds
}

// BenchmarkPinnedRings times real TCP in four rings on a leaf-spine of 4 x 4: each job alone, and then
// for each hash seed all of them under ECMP and under the daemon's pins. One round takes two minutes.
func BenchmarkPinnedRings(b *testing.B) {
	namespacetest.New(b)
	for b.Loop() {
		jobs := len(rings(b).Jobs)
		var alone []float64 // a ring's own legs join different leaves, so they cannot collide
		var aloneOverIdeal, ecmp, pinned, worstPinned, worstTwinError float64
		for i := range jobs {
			s := rings(b)
			s.Jobs, s.JobList.Jobs = s.Jobs[i:i+1], s.JobList.Jobs[i:i+1]
			l, stop := start(b, s, 1)
			alone = append(alone, measure(b, l)[0])
			aloneOverIdeal += alone[i] / l.Truth().Jobs[0].IdealS / float64(jobs)
			stop()
		}
		for seed := uint64(1); seed <= hashSeeds; seed++ {
			l, stopLab := start(b, rings(b), seed)
			before := measure(b, l)
			_, stopDaemon := steer(b, l)
			after, settings := measure(b, l), pins(b, l)
			stopDaemon()
			stopLab()
			forecast, err := twin.Predict(twin.Case{Topology: l.model.topology, Jobs: l.model.jobs, Settings: settings}, twin.Options{})
			check(b, err)
			b.Logf("seed %d: seconds alone %.3f, under ECMP %.3f, pinned %.3f", seed, alone, before, after)
			for i := range jobs {
				ecmp += before[i] / alone[i] / float64(jobs*hashSeeds)
				pinned += after[i] / alone[i] / float64(jobs*hashSeeds)
				worstPinned = max(worstPinned, after[i]/alone[i])
				worstTwinError = max(worstTwinError, math.Abs(float64(forecast.Jobs[i].Iteration.Mean)/after[i]-1))
			}
		}
		b.ReportMetric(aloneOverIdeal, "alone/ideal")
		b.ReportMetric(ecmp, "ecmp/alone")
		b.ReportMetric(pinned, "pinned/alone")
		b.ReportMetric(worstPinned, "worst-pinned/alone")
		b.ReportMetric(100*worstTwinError, "worst-twin-error-%")
	}
}
