package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/testenv"
)

func TestAReloadTakesAGoodConfigurationAndRefusesABadOne(t *testing.T) {
	t.Parallel()
	l, state, address := startLab(t, smallRings, 1, 20), t.TempDir(), testenv.ReservedAddress(t)
	approving := l.config + "policies: [{name: pinning, mode: approve}]\n"
	path := testenv.File(t, "daemon.yaml", approving)
	process := exec.Command(os.Args[0], "run", path, "--apply", "--state", state, "--listen", address)
	process.Env = append(os.Environ(), asCommand+"=1")
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	status := func() (s daemon.Status) {
		s.Configuration = &daemon.ConfigurationStatus{}
		if response, err := http.Get("http://" + address + "/api/v1/status"); err == nil {
			defer response.Body.Close()
			_ = json.NewDecoder(response.Body).Decode(&s)
		}
		return s
	}
	edit := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	reload := func(text string, wantStatus int, want string) {
		t.Helper()
		edit(text)
		var out strings.Builder
		if got := cli.Main(t.Context(), []string{"reload", "--state", state, "--daemon", address, "--wait", "2min"}, &out, &out); got != wantStatus || !strings.Contains(out.String(), want) {
			t.Fatalf("status %d, want %d and %q in\n%s", got, wantStatus, want, out.String())
		}
	}
	proposes := func() bool { return status().Proposal != nil }
	eventually(t, "there is a proposal", proposes)

	before := status()
	reload(l.config+"tolerancy: 5%\n", 2, `did you mean "tolerance"`)
	if now := status(); now.Intervals < before.Intervals || now.Proposal == nil || !strings.Contains(now.Configuration.Refused, "daemon.yaml:") {
		t.Errorf("a mistake left the daemon at %+v, with %+v", now, now.Configuration)
	}
	reload(l.config+"nats: nats://"+testenv.ReservedAddress(t)+"\n", 2, "the old configuration stays")
	eventually(t, "the old configuration proposes again", proposes)
	if now := status(); l.Truth().Sets > 0 || now.Configuration.Since != before.Configuration.Since {
		t.Errorf("after two refusals there are %d writes, and %+v", l.Truth().Sets, now.Configuration)
	}

	edit(l.config)
	if err := process.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the policy acts by itself", func() bool { return status().Changes > 0 })
	routes := status().Routes
	reload(approving, 0, "in force")
	eventually(t, "the routes are found again", func() bool { return status().Routes >= routes })
	if now := status().Configuration; now.Reloads != 4 || now.Refused != "" {
		t.Errorf("after four reloads the status is %+v", now)
	}
}
