package e2e

import (
	"sync"
	"testing"

	"github.com/autopilot/autopilot/internal/bus"
)

// All telemetry travels over NATS, so losing it is losing both.
func TestForwardingOutlastsNATSAndTheDaemon(t *testing.T) {
	t.Parallel()
	l, server := startLab(t, smallRings, 1, 20), must(bus.Serve())(t)
	stopNATS := sync.OnceFunc(server.Close)
	t.Cleanup(stopNATS)
	d := startDaemon(t, l.config+"nats: "+server.URL+"\n", t.TempDir(), true)
	d.settle(t)
	atFullSpeed := func() bool { _, worst := l.slowdowns(); return worst < 1.001 }
	eventually(t, "every job is at full speed", atFullSpeed)
	sets := l.Truth().Sets

	stopNATS()
	d.runFor(t, 40)
	if d.Status().Activity == "watching" {
		t.Error("the daemon has not noticed that it hears nothing")
	}
	if d.stop(); l.Truth().Sets != sets || !atFullSpeed() {
		t.Errorf("there were %d more writes, and the jobs are %+v", l.Truth().Sets-sets, l.Truth().Jobs)
	}
}
