package soak

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/loop"
)

var (
	lasting   = flag.Duration("lasting", 30*time.Minute, "how long the soak lasts")
	narrate   = flag.Bool("narrate", false, "log every report")
	firstSeed = flag.Uint64("first-seed", 101, "the seed of the soak's cluster, and of the first that is compared on")
)

func TestAllPoliciesSteerOneLabWithoutQuarrels(t *testing.T) {
	t.Parallel()
	const speed = 12
	s := soak(t, small, 1, speed)
	if r := s.refereed(t); len(r.quarrels) > 0 {
		t.Error(r.quarrels)
	}
	placed := slices.ContainsFunc(s.log, func(l line) bool { return l.Msg == "reserved hosts" })
	if !placed || len(s.count(loop.Changed)) == 0 {
		t.Errorf("the daemon placed no job or made no change; it said %v", s.log)
	}
}

func BenchmarkSoak(b *testing.B) {
	const parts, mostGrowth = 6, 1.1
	c := large
	c.lastingS = int(lasting.Seconds())
	s := soak(b, c, *firstSeed, 1)
	b.Logf("%d GPUs for %v, which were %.0f s in the lab; %d failures, and %d changes of the job list",
		c.gpus(), s.took.Round(time.Second), s.truth.TimeS, len(s.failures), len(s.changes)-len(s.failures))
	for _, metric := range []string{"go_memstats_heap_inuse_bytes", "process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
		medians := s.medians(metric, parts)
		if b.Logf("%s, the median of each sixth: %.0f", metric, medians); medians[parts-1] > mostGrowth*medians[1] || slices.Min(medians) == 0 {
			b.Errorf("%s grows, or is missing", metric)
		}
	}
	last := s.samples[len(s.samples)-1]
	b.Logf("jobs %.0f, with mean slowdowns of %.3f; the daemon took %.2f cores, and %.1f s for a plan", s.medians("jobs", parts), s.medians("slowdown", parts),
		last["process_cpu_seconds_total"]/s.took.Seconds(), last["autopilot_plan_seconds_sum"]/last["autopilot_plan_seconds_count"])
	r := s.refereed(b)
	b.Logf("changes %v, of which %v were undone; %d settings passed between policies, in %d quarrels", s.count(loop.Changed), s.count(loop.Regressed), r.handed, len(r.quarrels))
	for _, l := range s.log {
		if l.Kind == loop.Problem {
			b.Logf("a problem at %s: %.300s", l.Time.Format(time.TimeOnly), l.Msg)
		}
	}
	if len(r.quarrels) > 0 {
		b.Error(r.quarrels[0])
	}
	withdrawn, steered := s.repairsS()
	b.Logf("%d repairs: median %.3f s, 99th percentile %.3f s, longest %.3f s; the lab's longest black hole %.3f s; steered anew after %d, in a median of %.1f s",
		len(withdrawn), quantile(withdrawn, 0.5), quantile(withdrawn, 0.99), quantile(withdrawn, 1), s.truth.LongestBlackHoleS, len(steered), quantile(steered, 0.5))
	if len(withdrawn) == 0 || quantile(withdrawn, 0.99) >= 1 {
		b.Errorf("repairs take a second or more: %.2f", withdrawn)
	}
}
