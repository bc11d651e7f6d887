package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

func invoke(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = Main(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

func invokeJSON[T any](t *testing.T, wantStatus int, args ...string) (output T) {
	t.Helper()
	status, stdout, stderr := invoke(t, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &output); err != nil || status != wantStatus {
		t.Fatalf("%v: status %d, %v\n%s\n%s", args, status, err, stdout, stderr)
	}
	return output
}

func checkRefused(t *testing.T, want string, args ...string) {
	t.Helper()
	if status, stdout, stderr := invoke(t, args...); status != exitBadInput || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
		t.Errorf("%v: status %d with %q, want status 2 with one line that has %q", args, status, stdout+stderr, want)
	}
}

func example(t *testing.T, name string) string {
	return filepath.Join(testenv.Root(t), "examples", name)
}

func TestBadUsage(t *testing.T) {
	scenario := testenv.File(t, "s.yaml", "version: 1\n"+testenv.LeafSpine(2))
	checkRefused(t, "unknown command", "dem")
	checkRefused(t, "give solve or backtest", "te", "--json")
	checkRefused(t, "has no unit", "demo", "--duration", "10")
	checkRefused(t, "give a number from", "demo", "--speed", "0")
	checkRefused(t, "nothing to steer", "demo", "--scenario", scenario)
	checkRefused(t, "give one scenario file", "lab")
	checkRefused(t, "cannot read nowhere.yaml", "lab", "nowhere.yaml", "--json")
	checkRefused(t, "cannot listen", "lab", scenario, "--listen", "127.0.0.1")
	checkRefused(t, "the command's input", "lab", scenario, "--config-out", scenario)
	demands := testenv.File(t, "d.csv", "t,leaf1>leaf2\n0,1\n")
	checkRefused(t, "the command's input", "lab", testenv.File(t, "s.yaml", "version: 1\n"+testenv.LeafSpine(2)+"demands_file: "+demands), "--config-out", demands)
	checkRefused(t, "cannot write this file", "lab", scenario, "--listen", "127.0.0.1:0", "--config-out", scenario+".d/daemon.yaml")
}

func TestBadConfigurations(t *testing.T) {
	// It stands in for a switch that is up, and for a scheduler and a bus that are not what they should be.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	address := listener.Addr().String()
	good := fmt.Sprintf("version: 1\n%sdevices:\n- {name: leaf1, address: '%s'}\n", testenv.LeafSpine(2), address)
	for line, want := range map[string]string{
		"intervall: 1s":         `unknown key "intervall" in the file; did you mean "interval"?`,
		"interval: 1":           "interval: time \"1\" has no unit",
		"interval: 1ms":         "interval is 1ms; give 10ms to 1h",
		"sample_interval: 1min": "sample_interval is 1m0s",
		"tolerance: 3":          "3 is not a fraction",
		"policies: [pining]":    `there is no policy "pining"; did you mean "pinning"?`,
		"- {name: leaf9, address: '127.0.0.1:1'}":                 `there is no switch or NIC "leaf9"`,
		"- {name: leaf2, address: 127.0.0.1}":                     `"127.0.0.1" is not an address`,
		"- {name: leaf2, address: '" + address + "'}":             `the name, address or endpoint of "leaf2" is listed twice`,
		"tls: {ca_file: nowhere.pem}":                             "cannot read",
		"scheduler: {url: " + address + "}":                       "`url` is missing or is not a URL",
		"scheduler: {url: 'http://me:hush@" + address + "/jobs'}": "the scheduler gives no job list",
		"nats: {url: 'nats://me:hush@" + address + "'}":           "NATS is unreachable",
	} {
		args := []string{"run", testenv.File(t, "c.yaml", good+line), "--state", t.TempDir(), "--listen", "127.0.0.1:0"}
		checkRefused(t, "c.yaml:5: "+want, args...)
		if _, _, stderr := invoke(t, args...); strings.Contains(stderr, "hush") {
			t.Errorf("a password is shown: %s", stderr)
		}
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	out := invokeJSON[demoOutput](t, exitDone, "demo", "--speed", "10")
	if len(out.Jobs) != 4 || out.Changes < 2 || out.Withdrawals == 0 || out.BlackHoledFlows > 0 {
		t.Fatalf("the demo gave %+v", out)
	}
	for _, job := range out.Jobs {
		if *job.AfterS > 1.05*job.IdealS || job.BeforeS < 1.2*job.IdealS {
			t.Errorf("%s went from %v to %v, where %v is ideal", job.Name, job.BeforeS, *job.AfterS, job.IdealS)
		}
	}
	builtIn, _ := os.ReadFile(filepath.Join(testenv.Root(t), "internal/demo/rings.yaml"))
	if copied, _ := os.ReadFile(example(t, "rings.yaml")); len(copied) == 0 || string(copied) != string(builtIn) {
		t.Error("examples/rings.yaml is not the demo's scenario")
	}
}

func TestDemoOnDemands(t *testing.T) {
	t.Parallel()
	if out := invokeJSON[demoOutput](t, exitDone, "demo", "--scenario", example(t, "wan.yaml"), "--duration", "60s", "--speed", "10"); out.MLU.After > 0.85*out.MLU.Before {
		t.Errorf("the peak utilisation went from %v to %v", out.MLU.Before, out.MLU.After)
	}
}
