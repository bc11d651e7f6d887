package daemon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/autopilot/autopilot/internal/web"
)

const (
	auditFile     = "audit.jsonl"
	auditVersion  = 1
	maxAuditBytes = 16 << 20 // then the file is set aside
	keptActions   = 200
	quotedBytes   = 300 // of a request's path or body
	overheardSize = 4 << 10
)

// An Action is a request, with a known token, to change something.
type Action struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Role    role      `json:"role"`
	Client  string    `json:"client"`
	Method  string    `json:"method"`
	Path    string    `json:"path"`
	Body    string    `json:"body,omitempty"` // its beginning
	Status  int       `json:"status"`         // zero if the client left before the loop took the command
	Change  uint64    `json:"change,omitempty"`
	Error   string    `json:"error,omitempty"`
}

// retries reports whether the same request has again found the daemon busy, as a command that waits does many times a second.
func (a Action) retries(earlier Action) bool {
	const busy = http.StatusServiceUnavailable
	return a.Status == busy && earlier.Status == busy && a.Role == earlier.Role && a.Path == earlier.Path && a.Body == earlier.Body
}

// overheard keeps an answer's status and its beginning.
type overheard struct {
	http.ResponseWriter
	status int
	start  []byte
}

func (o *overheard) WriteHeader(status int) {
	o.status = status
	o.ResponseWriter.WriteHeader(status)
}

func (o *overheard) Write(data []byte) (int, error) {
	o.start = append(o.start, data[:min(len(data), overheardSize-len(o.start))]...)
	return o.ResponseWriter.Write(data)
}

func actionOf(r *http.Request, who role, body []byte, answer *overheard) Action {
	var said struct {
		Begun
		APIError
	}
	_ = json.Unmarshal(answer.start, &said) // other answers have neither key
	quote := func(text string) string {
		return fmt.Sprintf("%.*s", quotedBytes, strings.Join(strings.Fields(text), " "))
	}
	return Action{auditVersion, time.Now().UTC(), who, r.RemoteAddr, quote(r.Method), quote(r.URL.RequestURI()), quote(string(body[:min(len(body), overheardSize)])), answer.status, said.Change, said.Error}
}

// An auditLog keeps every action on disk, and the latest at hand. The loop never waits for it.
type auditLog struct {
	path string
	log  *slog.Logger

	mutex  sync.Mutex
	recent []Action
	torn   bool // the file may end within a line
}

func openAuditLog(state string, log *slog.Logger) *auditLog {
	a := &auditLog{path: filepath.Join(state, auditFile), log: log}
	text, err := os.ReadFile(a.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warn("earlier actions cannot be read", "error", err)
	}
	a.torn = len(text) > 0 && text[len(text)-1] != '\n'
	lines := slices.Collect(bytes.Lines(text))
	for _, line := range lines[max(len(lines)-keptActions, 0):] {
		var action Action
		if json.Unmarshal(line, &action) == nil && action.Version == auditVersion {
			a.recent = append(a.recent, action)
		}
	}
	return a
}

// add does not fail, since a full disk must not keep anybody from pausing.
func (a *auditLog) add(action Action) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if last := len(a.recent) - 1; last >= 0 && action.retries(a.recent[last]) {
		return
	}
	a.recent = append(a.recent[max(len(a.recent)+1-keptActions, 0):], action)
	line, _ := json.Marshal(action) // it has nothing that could fail
	err := a.store(line)
	if a.torn = err != nil; a.torn {
		a.log.Warn("an action cannot be added to the audit history", "action", string(line), "error", err)
	}
}

func (a *auditLog) store(line []byte) error {
	if info, err := os.Stat(a.path); err == nil && info.Size() >= maxAuditBytes {
		if err := os.Rename(a.path, strings.TrimSuffix(a.path, ".jsonl")+time.Now().UTC().Format("-20060102T150405Z.jsonl")); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(a.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if a.torn {
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(append(line, '\n'))
	return cmp.Or(err, file.Sync(), file.Close())
}

func (a *auditLog) serve(w http.ResponseWriter, _ *http.Request) {
	a.mutex.Lock()
	actions := append([]Action{}, a.recent...)
	a.mutex.Unlock()
	slices.Reverse(actions)
	web.WriteJSON(w, http.StatusOK, map[string][]Action{"actions": actions})
}
