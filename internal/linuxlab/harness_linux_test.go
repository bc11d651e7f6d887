package linuxlab

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/web"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await ends a test that hangs. No test depends on how soon something happens.
func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for !done() {
		if sleep(ctx, 0.02) != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// rings is the example: four rings that fill a leaf-spine of 4 x 4, here without its events.
func rings(t testing.TB) *scenario.Scenario {
	s, err := scenario.Load(filepath.Join(testenv.Root(t), "examples", "rings.yaml"))
	check(t, err)
	s.Events = nil
	return s
}

func start(t testing.TB, s *scenario.Scenario, seed uint64) (l *Lab, stop func()) {
	l, err := Start(context.Background(), s, Options{Seed: seed})
	check(t, err)
	stop = sync.OnceFunc(func() {
		if l.Close(); l.Wait() != nil {
			t.Errorf("the lab broke down: %v", l.Wait())
		}
	})
	t.Cleanup(stop)
	return l, stop
}

// steer runs a daemon, which knows the lab only by the text of its configuration, until it has pinned and has no more to do.
func steer(t testing.TB, l *Lab) (d *daemon.Daemon, stop func()) {
	server, err := web.Listen("127.0.0.1:0")
	check(t, err)
	server.Serve(l.Handler())
	text, err := l.DaemonConfig(server.URL())
	check(t, err)
	c, err := config.Parse("daemon.yaml", text)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	d, err = daemon.Open(ctx, daemon.Options{Config: c, Apply: true, State: t.TempDir(), Seed: 1, Log: slog.New(slog.DiscardHandler)})
	var running sync.WaitGroup
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		server.Close()
	})
	t.Cleanup(stop)
	check(t, err)
	running.Go(func() {
		defer d.Close()
		d.Run(ctx)
	})
	await(t, "the daemon has settled", func() bool { s := d.Status(); return s.Routes > 0 && s.Activity == "watching" })
	return d, stop
}

// pins are autopilot's routes, as the kernels hold them.
func pins(t testing.TB, l *Lab) fabric.Settings {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	settings, err := l.network.settings()
	check(t, err)
	return settings
}
