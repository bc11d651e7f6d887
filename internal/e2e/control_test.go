package e2e

import (
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/testenv"
)

// commands returns a way to run command lines against a daemon, and to check their status and output.
func commands(t *testing.T, d *testDaemon, state string) func(wantStatus int, want string, args ...string) {
	server := httptest.NewServer(d.Handler())
	t.Cleanup(server.Close)
	return func(wantStatus int, want string, args ...string) {
		t.Helper()
		if args[0] != "history" {
			args = append(args, "--daemon", server.URL)
		}
		var out strings.Builder
		var status int
		// A person who is told to try again does so. On a busy machine, a switch may not have been read yet.
		for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
			out.Reset()
			status = cli.Main(t.Context(), append([]string{args[0], "--state", state}, args[1:]...), &out, &out)
			if status == wantStatus && strings.Contains(out.String(), want) || !strings.Contains(out.String(), "try again") || time.Now().After(deadline) {
				break
			}
		}
		if status != wantStatus || !strings.Contains(out.String(), want) {
			t.Fatalf("%v: status %d, want %d and %q in\n%s", args, status, wantStatus, want, out.String())
		}
	}
}

func TestAPersonPlansAppliesRollsBackAndReleases(t *testing.T) {
	t.Parallel()
	l, state := startLab(t, smallRings, 1, 20), t.TempDir()
	d := startDaemon(t, l.config+"policies: [{name: pinning, mode: approve}]\n", state, true)
	run, plan := commands(t, d, state), filepath.Join(t.TempDir(), "plan.json")
	proposed := func() {
		t.Helper()
		eventually(t, "there is a proposal", func() bool { p := d.Status().Proposal; return p != nil && p.Accepted })
		run(0, "leaf1    route   h5    ECMP     Ethernet", "plan", "-o", plan)
	}

	proposed()
	run(2, "junk.json: this is not a plan", "apply", testenv.File(t, "junk.json", "[]"))
	run(2, "cannot read the token", "apply", plan, "--state", t.TempDir())
	run(2, "no such change", "rollback")
	l.play(t, "leaf4--spine4", false)
	eventually(t, "the failure is seen", func() bool { return len(d.Status().LinksDown) == 1 })
	run(1, "stale: leaf4--spine4 went down", "apply", plan)
	l.play(t, "leaf4--spine4", true)
	eventually(t, "the return is seen", func() bool { return len(d.Status().LinksDown) == 0 })
	if proposed(); l.Truth().Sets != 0 {
		t.Fatal("something was written without approval")
	}

	run(0, "Change 1 is written", "apply", plan)
	eventually(t, "every job is at full speed", func() bool { _, worst := l.slowdowns(); return worst < 1.001 })
	run(0, "latched off", "rollback")
	run(0, "a person asked for that", "history", "1")
	if s := d.Status(); s.Routes != 0 || len(s.Latched) != 1 {
		t.Fatalf("after the rollback the status is %+v", s)
	}
	run(0, "Nothing to do: nothing comes from pinning, latched off", "plan")

	run(0, "Resumed", "resume")
	proposed()
	run(0, "Change 2 is written", "apply", plan)
	run(0, "back to plain ECMP", "release")
	if s := d.Status(); s.Routes != 0 || !s.Paused || l.Truth().Sets != 16 {
		t.Errorf("after %d writes and a release the status is %+v", l.Truth().Sets, s)
	}
}
