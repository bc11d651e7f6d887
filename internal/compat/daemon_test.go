package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/lab"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/modelstore"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
)

// A site is the stored configuration and state folder, beside a new lab of the fabric that they were made on.
type site struct{ config, state, folder, url string }

func newSite(t *testing.T) *site {
	folder := filepath.Join(thaw(t, "daemon"), "daemon")
	s := &site{config: filepath.Join(folder, "daemon.yaml"), state: filepath.Join(folder, "state"), folder: folder}
	fabric := must(scenario.Load(filepath.Join(folder, "lab.yaml")))(t)
	l := must(lab.Start(fabric, lab.Options{Seed: 1, Speed: 4}))(t)
	t.Cleanup(l.Close)
	for _, device := range l.Devices() {
		entry := "{name: " + fabric.Topology.Nodes[device.Node].Name + ", address: '"
		edit(t, s.config, regexp.MustCompile(regexp.QuoteMeta(entry)+`[^']+`).FindString(string(read(t, s.config))), entry+device.Address)
	}
	return s
}

// background runs a command until the test ends.
func background(t *testing.T, args ...string) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if status := cli.Main(ctx, args, io.Discard, t.Output()); ctx.Err() == nil {
			t.Errorf("%v ended with status %d", args, status)
		}
	})
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

func (s *site) run(t *testing.T, flags ...string) {
	address := testenv.ReservedAddress(t)
	s.url = "http://" + address
	background(t, append([]string{"run", s.config, "--state", s.state, "--listen", address}, flags...)...)
}

// await is holds, for what comes true in a while.
func await(t *testing.T, look func() json.RawMessage, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if lack := lacks(t, look(), want); lack == "" {
			return
		} else if t.Failed() || time.Now().After(deadline) {
			t.Fatal(lack)
		}
	}
}

func (s *site) expect(t *testing.T, route, want string) {
	t.Helper()
	await(t, func() json.RawMessage {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/api/v1/"+route, nil))(t))
		if err != nil {
			return nil
		}
		defer response.Body.Close()
		return must(io.ReadAll(response.Body))(t)
	}, want)
}

const storedJobs = `[{"name": "a", "hosts": ["h1", "h5"], "steps": [{"compute": "100ms"}, {"allreduce": {"size": "1GB"}}]}, {"name": "b"}, {"name": "c"},
	{"name": "summed", "hosts": ["h13", "h14", "h15", "h16"]}, {"name": "d"}]`

func TestADaemonGoesOnFromItsStateFolder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	edit(t, filepath.Join(s.state, "reservations.json"), `"expires":"2026`, `"expires":"2126`)
	s.run(t)
	s.expect(t, "status", `{"paused": true, "drained": [{"change": 10, "element": "leaf4--spine2"}], "twin": {"calibration": [{"efficiency": 0.6959}]}}`)
	s.expect(t, "jobs", `{"jobs": `+storedJobs+`}`)
	s.expect(t, "placements", `{"reservations": [{"job": "next", "hosts": ["h9", "h10"], "iteration_s": 0.067024, "expires": "2126-12-30T17:02:07.114341864Z", "request": "77d995cd8a950b54"}]}`)
	s.expect(t, "overview", `{"savings": {"since": "2026-12-29T17:01:25.443084564Z", "gpu_hours": 0.0032044, "beyond_hurdle_gpu_hours": 0.0031532}}`)
	s.expect(t, "audit", `{"actions": {"#": 16, "1": {"path": "/api/v1/rollback", "change": 11},
		"13": {"time": "2026-12-29T17:01:34.745720694Z", "role": "operator", "client": "127.0.0.1:33680", "method": "POST", "path": "/api/v1/rollback", "status": 200, "change": 1},
		"3": {"body": "{\"element\": \"spine9\"}", "status": 400, "error": "there is no element \"spine9\""}}}`)
	s.expect(t, "proposals", `{"proposals": [{"change": 11, "state": "rolled_back"}, {"change": 7, "policy": "manual"}, {"change": 4, "policy": "circuits", "state": "kept", "edit_count": 3},
		{"change": 3}, {"change": 2, "policy": "aggregation", "time": "2026-12-29T17:01:36.058340224Z"}, {"change": 1, "policy": "pinning", "state": "rolled_back", "edit_count": 12}]}`)
	s.expect(t, "proposals/2", `{"edits": {"#": 13, "0": {"kind": "route", "switch": "leaf1", "destination": "h5", "after": [{"ports": ["Ethernet5"], "weight": 1}]},
		"8": {"kind": "traffic_class", "switch": "leaf1", "port": "Ethernet1", "from": 0, "to": 1},
		"12": {"kind": "branch", "switch": "leaf4", "job": "summed", "new_branch": {"children": ["h13", "h14", "h15", "h16"], "memory_bytes": 52736, "aggregate": true, "multicast": true}}}}`)
}

func TestAJournalThatEndsWithinAnUndoAndACorrectedTwin(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	journal := filepath.Join(s.state, "journal.jsonl")
	holds(t, ask(t, "history", "--state", s.state, "--last", "100"), `{"steps": {"#": 64, "63": {"sequence": 64, "last_id": 11, "step": "held", "turned": {"#": 10,
		"5": {"kind": "cross_connect", "switch": "ocs", "port": "1A", "from": 3, "to": 2}, "8": {"kind": "ecn_min_bytes", "switch": "leaf1", "from": 1048576, "to": 150000}}}}}`)
	check(t, os.WriteFile(journal, []byte(strings.Join(strings.SplitAfter(string(read(t, journal)), "\n")[:5], "")), 0o600))
	edit(t, filepath.Join(s.state, "twin.yaml"), "version: 1\n", "version: 1\ncorrected: true\n")
	check(t, os.Rename(filepath.Join(s.state, "models", "correction-1.json"), filepath.Join(s.state, "correction.json")))
	s.run(t)
	s.expect(t, "status", `{"paused": false, "latched": ["pinning"], "owed": ["leaf1", "leaf2", "leaf3"], "twin": {"corrected": true}}`)
}

func TestASavedPlanIsApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, name := range []string{"journal.jsonl", "twin.yaml"} {
		check(t, os.Remove(filepath.Join(s.state, name)))
	}
	s.run(t, "--apply")
	s.expect(t, "status", `{"ready": true, "activity": "watching"}`)
	ask(t, "apply", filepath.Join(s.folder, "plan.json"), "--daemon", s.url, "--state", s.state)
	s.expect(t, "proposals/1", `{"edits": {"#": 12, "11": {"kind": "traffic_class", "switch": "leaf3", "port": "Ethernet4", "to": 1}}}`)
	s.expect(t, "scenario", `{"routes": {"#": 8, "2": {"at": "leaf1", "to": "h7", "next_hops": [{"via": "Ethernet6"}]}}}`)
}

func TestModelsOfEachKindStillServe(t *testing.T) {
	t.Parallel()
	state := filepath.Join(thaw(t, "daemon/state/models"), "daemon", "state")
	var listed struct {
		Models []struct{ File, State, Problem string }
	}
	check(t, json.Unmarshal(ask(t, "models", "list", "--state", state), &listed))
	states := map[string]string{}
	for _, model := range listed.Models {
		states[filepath.Base(model.File)] = model.State + model.Problem
	}
	for name, card := range map[string]struct {
		inputs, samples int
		value           float64
	}{
		"forecaster-1": {21, 942480, 0.229874}, "shortlist-1.reverted": {20, 14925, 1.213083}, "critic-1": {31, 106000, 0.625717}, "correction-1": {36, 34729, 0.076281},
		"colocation-1": {25, 394067, 20.676941}, "overload-1": {6, 8000, 0.001}, "placement-1": {12, 6800, 1.254365},
	} {
		if want := map[bool]string{false: "in use", true: "reverted"}[strings.HasSuffix(name, "reverted")]; states[name+".json"] != want {
			t.Errorf("%s is %q", name, states[name+".json"])
		}
		// Promoting gives a model to its policy, and writes it anew, with a checksum of every weight.
		stored, fresh := filepath.Join(state, "models", name+".json"), t.TempDir()
		ask(t, "models", "promote", stored, "--force", "--state", fresh)
		kind, _, _ := strings.Cut(name, "-")
		var before struct{ Layers json.RawMessage }
		check(t, json.Unmarshal(read(t, stored), &before))
		holds(t, json.RawMessage(read(t, fresh, "models", kind+"-1.json")),
			fmt.Sprintf(`{"kind": %q, "inputs": {"#": %d}, "training": {"samples": %d}, "held_out": {"value": %v}, "layers": %s}`, kind, card.inputs, card.samples, card.value, before.Layers))
	}
	model := must(modelstore.Read(filepath.Join(state, "models", "placement-1.json")))(t)
	holds(t, must(must(learned.NewPlacementShortlist(model, model.Inputs))(t).Score([]float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2}))(t), `-0.396522`)
}
