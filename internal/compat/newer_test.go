package compat

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/cli"
)

// A later release's file has another version, and may have keys that this one does not know.
var later = strings.NewReplacer("version: 1\n", "version: 2\nnovelty: 1\n", `"version":1,`, `"version":2,"novelty":1,`, `"version": 1`, `"version": 2, "novelty": 1`, "recording 1\n", "recording 2\n")

func expectRefusal(t *testing.T, path string, args ...string) {
	t.Helper()
	original := read(t, path)
	changed := []byte(later.Replace(string(original)))
	check(t, os.WriteFile(path, changed, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // for a daemon that does start
	defer cancel()
	var complaints bytes.Buffer
	if status := cli.Main(ctx, args, io.Discard, &complaints); status != 2 || !strings.Contains(complaints.String(), "upgrade autopilot") {
		t.Errorf("a newer %s gives the status %d: %s", filepath.Base(path), status, &complaints)
	}
	if !bytes.Equal(read(t, path), changed) {
		t.Errorf("a newer %s is overwritten", filepath.Base(path))
	}
	check(t, os.WriteFile(path, original, 0o600))
}

func TestANewerFileIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	root := thaw(t, "written", "campaigns", "undo.yaml", "daemon/night.rec", "daemon/state/models")
	for file, command := range map[string]string{
		"written/scenario.yaml": "simulate $file", "written/config.yaml": "export $file --output $root/out.csv", "written/agent.yaml": "agent $file --listen 127.0.0.1:0",
		"written/profile.yaml": "replay $root/written/links.csv --profile $file", "written/settings.yaml": "export $root/written/config.yaml --output $root/out.csv",
		"written/placement.yaml": "place $root/campaigns/rings.yaml --job a --settings $file", "written/training.yaml": "parallelize $file", "written/chains.yaml": "colocate $file",
		"written/requests.yaml": "embed $root/written/links.csv --requests $file", "undo.yaml": "colocate restore $file --agent 127.0.0.1:0",
		"campaigns/command.yaml": "campaign $file --state $root/campaigns/command", "campaigns/command/trials.jsonl": "campaign $root/campaigns/command.yaml --state $root/campaigns/command",
		"daemon/night.rec": "replay $file", "daemon/state/models/overload-1.json": "models promote $file --state $root",
	} {
		path, args := filepath.Join(root, file), strings.Fields(command)
		for i := range args {
			args[i] = strings.NewReplacer("$file", path, "$root", root).Replace(args[i])
		}
		expectRefusal(t, path, args...)
	}
}

func TestADaemonRefusesANewerStateFolderAndPlan(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	check(t, os.Rename(filepath.Join(s.state, "models", "correction-1.json"), filepath.Join(s.state, "correction.json")))
	start := []string{"run", s.config, "--state", s.state, "--listen", "127.0.0.1:0"}
	for _, name := range []string{"journal.jsonl", "audit.jsonl", "savings.json", "reservations.json", "jobs.yaml", "twin.yaml", "correction.json"} {
		expectRefusal(t, filepath.Join(s.state, name), start...)
	}
	history := filepath.Join(s.state, "history", "000000000009.v2.history")
	check(t, os.WriteFile(history, []byte("blocks"), 0o600))
	expectRefusal(t, history, start...)
	check(t, os.Remove(history))

	s.run(t, "--apply")
	s.expect(t, "status", `{"ready": true}`)
	plan := filepath.Join(s.folder, "plan.json")
	expectRefusal(t, plan, "apply", plan, "--daemon", s.url, "--state", s.state)
}
