package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon"
)

// deadAddress is a loopback port of our own that hangs up on everybody.
func deadAddress(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

type untouchable struct{ t *testing.T }

func (u untouchable) Read([]byte) (int, error) {
	u.t.Error("the body was read")
	return 0, io.EOF
}

func TestAPI(t *testing.T) {
	t.Parallel()
	l, state := startLab(t, smallRings, 1, 20), t.TempDir()
	d := startDaemon(t, l.config, state, false)
	token := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(state, "token")))(t)))
	call := func(method, path, token string) (int, string) {
		request, recorder := httptest.NewRequest(method, path, untouchable{t}), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		d.Handler().ServeHTTP(recorder, request)
		return recorder.Code, recorder.Body.String()
	}
	eventually(t, "there is a proposal", func() bool { return d.Status().Proposal != nil })

	for path, want := range map[string]string{
		"/": "&lt;script&gt;", "/healthz": "ok", "/readyz": "ready", "/metrics": `autopilot_iteration_seconds{training_job="a"}`,
		"/api/v1/status": `"mode": "shadow"`, "/api/v1/reports": "would write 16 routes", "/api/v1/openapi.json": `"openapi"`,
	} {
		if code, body := call(http.MethodGet, path, ""); code != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("GET %s: status %d, and want %q in %s", path, code, want, body)
		}
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions} {
			if code, _ := call(method, path+"x", "wrong"); code != http.StatusUnauthorized {
				t.Errorf("%s %sx with a wrong token: status %d", method, path, code)
			}
		}
	}
	if code, _ := call(http.MethodPost, "/api/v1/pause", ""); code != http.StatusUnauthorized || d.Status().Paused {
		t.Errorf("pausing without the token: status %d", code)
	}
	if code, body := call(http.MethodPost, "/api/v1/pause", token); code != http.StatusOK || !strings.Contains(body, `"paused": true`) {
		t.Errorf("pausing with the token: status %d, %s", code, body)
	}

	var description struct {
		Paths      map[string]map[string]any
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	var status map[string]any
	_, described := call(http.MethodGet, "/api/v1/openapi.json", "")
	_, actual := call(http.MethodGet, "/api/v1/status", "")
	if json.Unmarshal([]byte(described), &description) != nil || json.Unmarshal([]byte(actual), &status) != nil {
		t.Fatal("the API does not answer in JSON")
	}
	for path, methods := range description.Paths {
		for method := range methods {
			if code, _ := call(strings.ToUpper(method), path, token); code != http.StatusOK {
				t.Errorf("%s %s is described but gives status %d", method, path, code)
			}
		}
	}
	for key := range status {
		if description.Components.Schemas["Status"].Properties[key] == nil {
			t.Errorf("the status has %q, which is not described", key)
		}
	}

	second := daemon.Options{Config: must(config.Parse("daemon.yaml", []byte(l.config)))(t), State: state}
	if _, err := daemon.Open(t.Context(), second); err == nil || !strings.Contains(err.Error(), "another daemon") {
		t.Errorf("a second daemon on the state folder: %v", err)
	}
}
