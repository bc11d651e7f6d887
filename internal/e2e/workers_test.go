//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/autopilot/autopilot/internal/bus/bustest"
	"github.com/autopilot/autopilot/internal/campaign"
	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/testenv"
)

type campaignResult struct {
	Trials []struct {
		Number  int
		Value   *float64
		Worker  string
		Seconds float64
	}
}

// sharedCampaign runs a script, in its own folder, for each trial. The trial's number is its value.
func sharedCampaign(t testing.TB, url, script string, budget int) (path string) {
	return testenv.File(t, "campaign.yaml", fmt.Sprintf(`version: 1
budget: %d
parameters: {x: {min: 0, max: 1}}
objective: {command: [sh, -c, '%s; echo $AUTOPILOT_TRIAL']}
workers: {nats: %q, group: test, lease: 2s}`, budget, script, url))
}

func begunIn(folder string) []string {
	text, _ := os.ReadFile(filepath.Join(folder, "begun"))
	return strings.Fields(string(text))
}

func TestKillingAWorkerOrTheCoordinatorLosesNoFinishedTrial(t *testing.T) {
	t.Parallel()
	// Trials 3 and 4 wait for a file, but for no more than a minute.
	path := sharedCampaign(t, bustest.JetStream(t), `echo $AUTOPILOT_TRIAL >> begun; case $AUTOPILOT_TRIAL in 3|4) `+
		`for i in $(seq 1200); do test -e go && break; sleep 0.05; done;; esac; echo $AUTOPILOT_TRIAL >> ended`, 8)
	folder, state := filepath.Dir(path), t.TempDir()
	open := func() { _ = os.WriteFile(filepath.Join(folder, "go"), nil, 0o600) }
	defer open()
	_, killFirst := startCommand(t, "worker", path, "--name", "first")
	_, killCoordinator := startCommand(t, "campaign", path, "--state", state)
	eventually(t, "the first worker is stuck", func() bool { return slices.Contains(begunIn(folder), "3") })
	startCommand(t, "worker", path, "--name", "second")
	eventually(t, "the second has been given a trial", func() bool { return slices.Contains(begunIn(folder), "4") })
	killFirst()
	killCoordinator()
	open()
	eventually(t, "the second has taken over, with no coordinator", func() bool { return len(begunIn(folder)) == 5 })

	result := decoded[campaignResult](t, runCommandLine(t, 0, "", "campaign", path, "--state", state, "--json"))
	for i, trial := range result.Trials {
		if trial.Number != i+1 || trial.Value == nil || *trial.Value != float64(i+1) || (trial.Worker == "first") != (i < 2) {
			t.Errorf("trial %d is %+v", i+1, trial)
		}
	}
	if begun := strings.Join(begunIn(folder), " "); len(result.Trials) != 8 || begun != "1 2 3 4 3 5 6 7 8" {
		t.Errorf("%d trials count, and these were begun: %s", len(result.Trials), begun)
	}
}

func TestAWorkerTakesOnlyPointsOfItsOwnCampaign(t *testing.T) {
	t.Parallel()
	url := bustest.JetStream(t)
	path := sharedCampaign(t, url, "echo $AUTOPILOT_TRIAL >> begun", 2)
	other := sharedCampaign(t, url, "touch "+filepath.Join(filepath.Dir(path), "foreign"), 2)
	startCommand(t, "worker", path)
	startCommand(t, "campaign", other, "--state", t.TempDir())
	runCommandLine(t, 0, "2 trials", "campaign", path, "--state", t.TempDir())
	conn := must(nats.Connect(url))(t)
	defer conn.Close()
	prefix := "autopilot.trials.v1.test." + must(campaign.Load(path))(t).Fingerprint()
	for i, task := range []string{`{"number": 91, "point": [7]}`, `not JSON`, `{"number": 93, "point": [0.5], "command": ["touch", "foreign"]}`} {
		must(conn.Request(fmt.Sprint(prefix, ".made-up.", i), []byte(task), patience))(t)
	}
	eventually(t, "the last is measured", func() bool { return slices.Contains(begunIn(filepath.Dir(path)), "93") })
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), "foreign")); err == nil || len(begunIn(filepath.Dir(path))) != 3 {
		t.Errorf("the worker began %v, and ran another command: %v", begunIn(filepath.Dir(path)), err == nil)
	}
}

func TestAnOutcomeCountsOnlyForThePointThatItMeasured(t *testing.T) {
	t.Parallel()
	path, state := sharedCampaign(t, bustest.JetStream(t), "cat >> begun", 2), t.TempDir()
	startCommand(t, "worker", path)
	runCommandLine(t, 0, "2 trials", "campaign", path, "--state", state)
	log := filepath.Join(state, campaign.LogName)
	if err := os.Truncate(log, int64(slices.Index(must(os.ReadFile(log))(t), '\n')+1)); err != nil { // as the remedy for a damaged line says
		t.Fatal(err)
	}
	runCommandLine(t, 0, "2 trials", "campaign", path, "--state", state, "--seed", "2")
	if measured := begunIn(filepath.Dir(path)); len(measured) != 4 {
		t.Errorf("of four points, these were measured: %v", measured)
	}
}

// BenchmarkTwoWorkers times a campaign whose trials each keep a core busy for a while. It takes turns as one, two,
// two, one, so that a drift in the machine's speed falls on both. Other load still makes the same trials longer in one
// turn than in another, which can pass for a gain of more than 2. So times-sooner is no more than at-equal-work, which
// counts each turn's time in the lengths of its own trials, and trial-length-ratio says how alike those were.
func BenchmarkTwoWorkers(b *testing.B) {
	const budget = 20
	var tookSeconds, trialSeconds [2]float64
	path := sharedCampaign(b, bustest.JetStream(b), `awk "BEGIN { for (i = 0; i < 2e7; i++) s += i }"`, budget)
	run := func(args ...string) (result campaignResult) {
		var stdout, stderr bytes.Buffer
		status := cli.Main(b.Context(), append([]string{"campaign", path, "--json", "--state", b.TempDir()}, args...), &stdout, &stderr)
		if err := json.Unmarshal(stdout.Bytes(), &result); status != 0 || err != nil {
			b.Fatalf("status %d, %v: %s", status, err, &stderr)
		}
		return result
	}
	for _, workers := range []int{1, 2, 2, 1} {
		var processes []*exec.Cmd
		for range workers {
			process, _ := startCommand(b, "worker", path)
			processes = append(processes, process)
		}
		run("--budget", "4") // the queue is made, and the workers start, off the clock
		began := time.Now()
		trials, names := run().Trials, map[string]bool{}
		tookSeconds[workers-1] += time.Since(began).Seconds() / 2
		for _, trial := range trials {
			if trial.Value == nil {
				b.Fatalf("trial %d failed", trial.Number)
			}
			trialSeconds[workers-1] += trial.Seconds
			names[trial.Worker] = true
		}
		if len(trials) != budget || len(names) != workers {
			b.Fatalf("%d workers made %d trials; want %d and %d", len(names), len(trials), workers, budget)
		}
		for _, process := range processes {
			_, _ = process.Process.Signal(syscall.SIGTERM), process.Wait()
		}
	}
	byClock, lengths := tookSeconds[0]/tookSeconds[1], trialSeconds[0]/trialSeconds[1]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tookSeconds[0], "one-s")
	b.ReportMetric(tookSeconds[1], "two-s")
	b.ReportMetric(lengths, "trial-length-ratio")
	b.ReportMetric(byClock/lengths, "at-equal-work")
	b.ReportMetric(min(byClock, byClock/lengths), "times-sooner")
}
