package objective

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/placing"
	"github.com/autopilot/autopilot/internal/placing/cluster"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/models"
)

// A placementSpec is a replay of a job trace on a scenario's fabric, with the parameters set in the placer or the scenario.
type placementSpec struct {
	Place  input.Place          `yaml:"-"`
	File   yamlfile.At[string]  `yaml:"file"`
	Trace  yamlfile.At[string]  `yaml:"trace"`
	Load   yamlfile.At[float64] `yaml:"load"`
	Pinned bool                 `yaml:"pinned"`
}

func (s *placementSpec) build(parameters space.Space) (Objective, error) {
	v, err := loadVariable(s.File, s.Place)
	if err != nil {
		return Objective{}, err
	}
	load, tracePath := s.Load.Or(cluster.UsualLoad), s.Trace.Place.Resolve(s.Trace.Value)
	if !s.Trace.Given() || !(load >= 0 && load <= cluster.MaxLoad) {
		return Objective{}, s.Place.Errorf("a replay needs a `trace`, and a `load` from 0 to %d; write it like {file: cluster.yaml, trace: jobs.csv, load: 0.9}", cluster.MaxLoad)
	}
	trace, err := cluster.ReadTrace(tracePath, s.Trace.Place)
	if err != nil {
		return Objective{}, err
	}
	digest := sha256.New()
	for _, e := range trace {
		_, _ = fmt.Fprintln(digest, float64(e.Submit), float64(e.Duration), e.GPUs) // a hash takes everything
	}
	at := func(request Request) (_ *cluster.Cluster, settingsText []byte, _ error) {
		settingsText = fmt.Appendf(nil, "version: 1\npolicy: %s\n", placing.Name)
		edits := request.Values.Edits(policyPrefix)
		settings, badSettings := placing.ParseSettings(s.Place.File, settingsText, edits...)
		edited, err := v.at(request.Values, policyPrefix)
		if err = cmp.Or(badSettings, err); err != nil {
			return nil, nil, err
		}
		for _, edit := range edits {
			settingsText = fmt.Appendf(settingsText, "%s: %s\n", strings.Join(edit.Path, "."), edit.Value)
		}
		options := placing.Options{Settings: settings, Seed: request.Seed, Model: models.Default(models.PlacementKind)}
		c, err := cluster.New(cluster.Setup{Case: offline.Case(edited), Trace: trace, Load: load, Options: options}, edited.Place)
		return c, settingsText, err
	}
	o := Objective{
		Description: fmt.Sprintf("the trace with fingerprint %.6x at load %v, on the scenario with fingerprint %s, with pins: %v", digest.Sum(nil), load, v.fingerprint, s.Pinned),
		Metrics:     []string{"slowdown", "job_slowdown", "mean_wait_s", "p95_wait_s", "plan_s"},
		Files:       append(slices.Clip(v.Files), tracePath),
		Measure: func(ctx context.Context, request Request) (Result, error) {
			c, settingsText, err := at(request)
			if err != nil {
				return Result{}, err
			}
			began := time.Now()
			r, err := c.Replay(cluster.Autopilot, s.Pinned, ctx.Err)
			return Result{Files: map[string][]byte{SettingsFile: settingsText}, Metrics: map[string]float64{
				"slowdown": r.Slowdown, "job_slowdown": r.JobSlowdown, "mean_wait_s": r.MeanWaitS, "p95_wait_s": r.P95WaitS, "plan_s": time.Since(began).Seconds() / float64(len(trace)),
			}}, err
		},
	}
	return o, tryProbes(parameters, func(values space.Values) error {
		_, _, err := at(Request{Values: values})
		return err
	})
}
