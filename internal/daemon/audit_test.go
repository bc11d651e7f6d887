package daemon

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/autopilot/autopilot/internal/loop"
)

func TestWaitingForABusyDaemonLeavesOneLine(t *testing.T) {
	state := t.TempDir()
	audit := openAuditLog(state, slog.Default())
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusServiceUnavailable, http.StatusServiceUnavailable, http.StatusOK, http.StatusOK} {
		audit.add(Action{Version: auditVersion, Path: "/api/v1/set", Status: status})
	}
	if stored := openAuditLog(state, slog.Default()).recent; len(stored) != 3 {
		t.Errorf("want the first refusal and both successes, got %+v", stored)
	}
}

func TestABodyCannotNarrowARelease(t *testing.T) {
	for body, taken := range map[string]bool{"": true, "{}": true, `{"element": "leaf1"}`: false, "leaf1": false} {
		if _, err := bare(loop.Release{})([]byte(body)); (err == nil) != taken {
			t.Errorf("%q: %v", body, err)
		}
	}
}
