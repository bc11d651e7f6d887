package e2e

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/testenv"
)

// asCommand makes the test binary behave as autopilot itself, so that there is a real process to kill.
const asCommand = "AUTOPILOT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// killDuringAWrite starts a daemon and kills it a moment after progress has moved.
func killDuringAWrite(t *testing.T, config, state string, progress func() int64, moment time.Duration) {
	before, daemon := progress(), exec.Command(os.Args[0], "run", config, "--apply", "--state", state, "--listen", "127.0.0.1:0")
	daemon.Env = append(os.Environ(), asCommand+"=1")
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = daemon.Process.Kill(), daemon.Wait() }()
	for deadline := time.Now().Add(patience); progress() == before; time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatal("the daemon wrote nothing")
		}
	}
	time.Sleep(moment)
}

func TestARestartAfterKillFindsAllOfAChangeOrNone(t *testing.T) {
	t.Parallel()
	l, state := startLab(t, smallRings, 1, 50), t.TempDir()
	config, switches := testenv.File(t, "daemon.yaml", l.config), must(actuator.New(l.scenario.Topology, l.Devices()))(t)
	defer switches.Close()
	random, cutShort, partly := rand.New(rand.NewPCG(1, 0)), 0, 0
	journalled := func() int64 {
		if info, err := os.Stat(filepath.Join(state, "journal.jsonl")); err == nil {
			return info.Size()
		}
		return 0
	}
	written := func() int64 { return int64(l.Truth().Sets) }
	for kill := range 50 {
		sets := l.Truth().Sets
		killDuringAWrite(t, config, state, []func() int64{journalled, written}[kill%2], time.Duration(random.IntN(2)*random.IntN(20000))*time.Microsecond)
		records, want := must(journal.Read(state))(t), 16
		if len(records) == 0 || records[len(records)-1].Step != "changed" && records[len(records)-1].Step != "kept" {
			want, cutShort = 0, cutShort+1
		}
		if made := l.Truth().Sets - sets; made > 0 && made < 4 {
			partly++
		}

		d := startDaemon(t, l.config+"policies: []\n", state, true)
		eventually(t, "all that was owed is undone", func() bool { s := d.Status(); return s.Ready && len(s.Owed) == 0 && s.Activity != "writing" })
		d.stop()
		held := 0
		for _, device := range l.Devices() {
			found := switches.Read(t.Context(), device.Node)
			if held += found.Settings.Len(); found.Settings.Len() > 0 { // which leaves the next daemon something to do
				found = switches.Apply(t.Context(), fabric.Diff(found.Settings, fabric.Settings{}))
			}
			if found.Err != nil {
				t.Fatal(found.Err)
			}
		}
		if must(journal.Read(state))(t); held != want {
			t.Fatalf("after the restart the switches hold %d routes, want %d", held, want)
		}
	}
	if t.Logf("of 50 kills, %d cut a write short, %d of them between switches", cutShort, partly); cutShort == 0 {
		t.Error("no kill came during a write, so nothing was tested")
	}
}
