//go:build unix

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

func TestTrialsThatAllFailDoNotCountHoweverFewOrParallel(t *testing.T) {
	for text, want := range map[string]int{"parameters: {x: {choices: [1, 2]}}": 2, plane + "budget: 9\nparallel: 4\nmax_failures: 2": 9} {
		path, state := withScript(t, "echo the device is off; exit 1", text)
		if status, _, stderr := invoke(t, "campaign", path, "--state", state); status != exitFailed || !strings.Contains(stderr, "the device is off") {
			t.Errorf("status %d with %s", status, stderr)
		}
		setScript(t, path, "calc x")
		trials := invokeJSON[campaignRead](t, exitDone, "campaign", path, "--state", state).Trials
		for _, trial := range trials {
			if trial.Value == nil || len(trials) != want {
				t.Errorf("once it is mended, one of %d trials is %+v", len(trials), trial)
			}
		}
	}
}

func TestOddLastLines(t *testing.T) {
	path, state := withScript(t, `case $AUTOPILOT_TRIAL in
1) echo 1.7e308;;
2) echo -1.7e308;;
3) printf 'error %020000d\n' 1;;
*) printf '\357\273\2771.5\r\n';;
esac`, "budget: 8\n"+plane)
	found := invokeJSON[campaignRead](t, exitDone, "campaign", path, "--state", state, "--html", filepath.Join(state, "page.html"))
	for i, want := range []string{"up to 1e100", "up to 1e100", "past 16 KiB"} {
		if !strings.Contains(found.Trials[i].Error, want) {
			t.Errorf("trial %d has the error %q, want %q", i+1, found.Trials[i].Error, want)
		}
	}
	if *found.Best.Value != 1.5 || found.Importance != nil {
		t.Errorf("the best of equal values is %v, with the importance %v", *found.Best.Value, found.Importance)
	}
}

func TestTheReportSaysWhatMadeTheStoredTrials(t *testing.T) {
	path, state := withScript(t, "echo 1", "parameters: {duration_s: {choices: [a]}, size: {min: 2MB, max: 3MB}}")
	table := filepath.Join(state, "all.csv")
	invoke(t, "campaign", path, "--state", state, "--budget", "1", "--sampler", "random", "--seed", "7")
	if _, stdout, _ := invoke(t, "campaign", path, "--state", state, "--budget", "2", "--csv", table); !strings.Contains(stdout, "by the random, then bayesian sampler") ||
		!strings.Contains(stdout, "Trial 1 had the seed 7, and not 1") {
		t.Errorf("the report is %s", stdout)
	}
	if text, _ := os.ReadFile(table); !strings.Contains(string(text), ",duration_s,worker,error,parameter.duration_s,size,value") || strings.Contains(string(text), "e+06") {
		t.Errorf("the table is %s", text)
	}
	checkRefused(t, "only measures", "campaign", path, "--state", state, "--repeat", "1", "--csv", table)
}

func TestOnlyATornLineOfOursIsDropped(t *testing.T) {
	for content, want := range map[string]int{"my notes": exitBadInput, `{"vers`: exitDone, `{"version":1,"id":"A`: exitDone, "\x00\x00": exitDone} {
		path, _ := withScript(t, "echo 1", "budget: 1\n"+plane)
		log := testenv.File(t, "trials.jsonl", content)
		status, _, stderr := invoke(t, "campaign", path, "--state", filepath.Dir(log))
		if after, _ := os.ReadFile(log); status != want || (string(after) == content) != (want != exitDone) {
			t.Errorf("%q became %q, with status %d and %s", content, after, status, stderr)
		}
	}
}

func TestSettingsThatNoLongerMeetTheConstraintsAreNotLeftAsTheBest(t *testing.T) {
	path, state := testenv.File(t, "c.yaml", fmt.Sprintf(`version: 1
parameters: {policy.learn: {choices: [false]}}
objective: {scenario: {file: %q, policy: pinning, runs: 1}}
constraints: [{metric: slowdown, max: 99}]`, example(t, "rings.yaml"))), t.TempDir()
	own := filepath.Join(filepath.Dir(invokeJSON[campaignRead](t, exitDone, "campaign", path, "--state", state).Files[0]), "own.csv")
	replaceIn(t, path, "max: 99", "max: 0.5")
	for range 2 {
		invokeJSON[campaignRead](t, exitFailed, "campaign", path, "--state", state, "--csv", own)
	}
	if left, _ := filepath.Glob(filepath.Join(state, "best", "*")); len(left) != 1 || left[0] != own {
		t.Errorf("these are left: %v", left)
	}
}

func TestHavingNoSmallFlowsIsNotTheBestTimeForThem(t *testing.T) {
	path := testenv.File(t, "c.yaml", fmt.Sprintf("version: 1\nparameters: {background.size: {choices: [50kB, 500kB]}}\nobjective: {scenario: %q, metric: small_completion_s}", example(t, "incast.yaml")))
	if best := invokeJSON[campaignRead](t, exitDone, "campaign", path, "--state", t.TempDir()).Best; best.Parameters["background.size"] != "50kB" {
		t.Errorf("the best is %+v", best)
	}
}
