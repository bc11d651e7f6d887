package soak

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/lab"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/policy/dcqcn"
)

const sampleEveryS = 5

// A sample is the daemon's metrics that have no labels, and the lab's "slowdown" and "jobs".
type sample map[string]float64

func watch(ctx context.Context, url string, l *lab.Lab, every time.Duration) (samples []sample) {
	for {
		select {
		case <-ctx.Done():
			return samples
		case <-time.After(every):
		}
		text, jobs := fetch(url+"/metrics"), l.Truth().Jobs
		s := sample{"jobs": float64(len(jobs))}
		for metric := range strings.Lines(string(text)) {
			if name, value, _ := strings.Cut(strings.TrimSpace(metric), " "); name != "#" && !strings.Contains(name, "{") {
				s[name], _ = strconv.ParseFloat(value, 64)
			}
		}
		for _, job := range jobs {
			s["slowdown"] += job.IterationS / job.IdealS / float64(len(jobs))
		}
		samples = append(samples, s)
	}
}

// medians divides the run into equal parts, and gives a metric's median in each.
func (s *soaking) medians(metric string, parts int) (medians []float64) {
	for part := range parts {
		var values []float64
		for _, sample := range s.samples[part*len(s.samples)/parts : (part+1)*len(s.samples)/parts] {
			values = append(values, sample[metric])
		}
		medians = append(medians, quantile(values, 0.5))
	}
	return medians
}

// quantile is by the nearest rank above.
func quantile(values []float64, part float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[min(int(part*float64(len(values))), len(values)-1)]
}

// repairsS gives, for each failure that met a route of ours, the time from the lab's taking the cable down until the last
// withdrawal was read back, which is infinite if a route outlasted the failure. For those that were followed
// by new pins or trees, it also gives the time until these were read back.
func (s *soaking) repairsS() (withdrawn, steered []float64) {
	for i, failed := range s.failures {
		repairedS, steeredS := math.Inf(1), math.Inf(1)
		for _, l := range s.log {
			switch after := l.Time.Sub(failed.at).Seconds(); {
			case after < 0 || i+1 < len(s.failures) && l.Time.After(s.failures[i+1].at):
			case l.Kind == loop.Withdrawn && !strings.Contains(l.Msg, "their jobs have ended"):
				repairedS = after
			case l.Kind == loop.Changed && l.Policy != dcqcn.Name && after > repairedS:
				steeredS = min(steeredS, after)
			}
		}
		if failed.unrepaired {
			withdrawn = append(withdrawn, math.Inf(1))
		} else if !math.IsInf(repairedS, 1) {
			withdrawn = append(withdrawn, repairedS)
		}
		if !math.IsInf(steeredS, 1) {
			steered = append(steered, steeredS)
		}
	}
	return withdrawn, steered
}

func (s *soaking) count(kind loop.Kind) map[string]int {
	byPolicy := map[string]int{}
	for _, l := range s.log {
		if l.Kind == kind {
			byPolicy[l.Policy]++
		}
	}
	return byPolicy
}

// refereed goes through the journal, and the parts of it that were set aside.
func (s *soaking) refereed(t testing.TB) (r referee) {
	var writing journal.Record
	changes := s.changes
	for _, path := range append(must(filepath.Glob(filepath.Join(s.state, "journal.jsonl.*")))(t), filepath.Join(s.state, "journal.jsonl")) {
		folder := t.TempDir()
		if err := os.Link(path, filepath.Join(folder, "journal.jsonl")); err != nil {
			t.Fatal(err)
		}
		for _, record := range must(journal.Read(folder))(t) {
			if len(record.Change) > 0 && record.Policy != "" {
				writing = record
			}
			if record.Step != string(loop.Changed) {
				continue
			}
			for ; len(changes) > 0 && changes[0].Before(writing.Time); changes = changes[1:] {
				r.fabricChanged()
			}
			r.hear(writing.Policy, must(named.Change(s.topology, writing.Change))(t))
		}
	}
	return r
}
