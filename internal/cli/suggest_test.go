package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

const largeAndSmall = `version: 1
topology: {leaf_spine: {leaves: 1, hosts_per_leaf: 6, host_rate: 100G}}
jobs:
- {name: large, hosts: [h1, h2, h3, h4], steps: [{compute: 10ms}, {allreduce: 800MB}]}
- {name: small, hosts: [h5, h6], steps: [{compute: 100us}, {allreduce: 1MB}]}
`

// fakeMPIRun prints what nccl-tests would on links of 100G with an efficiency of 80%, and 20us for each call.
const fakeMPIRun = `#!/bin/sh
awk -v n="$2" -v program="$5" -v size="$7" 'BEGIN {
  print "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong"
  printf "%.0f 1 float sum -1 %.2f 1 1 0 7 1 1 0\n", size, (program == "all_reduce_perf" ? 2 : 1) * (n-1) / n * size / 10000 + 20
  print "# Avg bus bandwidth    : 1"
}'
`

func TestSuggestionsRunAsACampaignThatCalibrateTakes(t *testing.T) {
	folder, scenario := t.TempDir(), testenv.File(t, "s.yaml", largeAndSmall)
	if err := os.WriteFile(filepath.Join(folder, "mpirun"), []byte(fakeMPIRun), 0o700); err != nil { //nolint:gosec // it is to be run
		t.Fatal(err)
	}
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	trials, state := filepath.Join(folder, "trials.yaml"), filepath.Join(folder, "state")
	first := invokeJSON[suggestOutput](t, exitDone, "suggest", scenario, "--count", "5", "-o", trials)
	checkRefused(t, "cannot read its trials.jsonl", "calibrate", scenario, "--campaign", state)
	for range 2 { // the second makes none
		if status, stdout, stderr := invoke(t, "campaign", trials, "--state", state); status != exitDone || !strings.HasPrefix(stdout, "5 trials by the listed") {
			t.Fatal(stdout, stderr)
		}
	}
	fit := invokeJSON[calibrateOutput](t, exitDone, "calibrate", scenario, "--campaign", state)
	for i, measured := range fit.Measurements {
		if e := first.Experiments[i]; !strings.Contains(measured.Job, fmt.Sprint(" on ", e.Ranks, " ranks")) {
			t.Errorf("%q was measured for %+v", measured.Job, e)
		}
	}
	testenv.Near(t, "the efficiency", fit.Regimes[len(fit.Regimes)-1].Efficiency, 0.8, 0.01)
	for i, job := range invokeJSON[suggestOutput](t, exitDone, "suggest", scenario, "--campaign", state).Jobs {
		if now, was := job.BeforeS, first.Jobs[i].BeforeS; now.High-now.Low > (was.High-was.Low)/4 {
			t.Errorf("the interval of %s went from %v to %v", job.Name, was, now)
		}
	}
}

func TestBadInputToSuggest(t *testing.T) {
	scenario := testenv.File(t, "s.yaml", largeAndSmall)
	checkRefused(t, "no job sends between hosts", "suggest", example(t, "wan.yaml"))
	checkRefused(t, "from 1 to 64", "suggest", scenario, "--count", "0")
	checkRefused(t, "the command's input", "suggest", scenario, "-o", scenario)
	checkRefused(t, "times.csv:2: 1ms is impossible", "suggest", scenario, "--measured", testenv.File(t, "times.csv", "job,iteration_s\nlarge,0.001\n"))
}

func TestListedTrialsAreMadeAsListed(t *testing.T) {
	listing := func(trials string) string {
		return testenv.File(t, "c.yaml", "version: 1\nparameters: {x: {min: 0, max: 9}}\nobjective: {command: [sed, 's/[^0-9]//g']}\n"+trials)
	}
	state := t.TempDir()
	invoke(t, "campaign", listing("trials: [{x: 3}, {x: 1}, {x: 3}]"), "--state", state)
	type values struct{ Trials []struct{ Value float64 } }
	if got := invokeJSON[values](t, exitDone, "campaign", listing("trials: [{x: 7}, {x: 3}]"), "--state", state); fmt.Sprint(got) != "{[{3} {1} {3} {7}]}" {
		t.Errorf("the trials gave %v", got)
	}
	checkRefused(t, "trial 1: this is no run of nccl-tests", "calibrate", testenv.File(t, "s.yaml", largeAndSmall), "--campaign", state)
	for want, trials := range map[string]string{
		"is no value of x": "trials: [{x: 10}]", "did you mean \"x\"": "trials: [{y: 1}]", "trial 2 lacks a parameter": "trials: [{x: 1}, {}]",
		"searches nothing": "trials: [{x: 1}]\nbudget: 4", "lists 0": "trials: []",
	} {
		checkRefused(t, want, "campaign", listing(trials), "--state", t.TempDir())
	}
}
