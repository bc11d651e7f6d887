package compat

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/history/influxtest"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
)

// Its daemon ran no policy, whose decisions a later release may well improve on. People gave commands.
const night = frozen + "/daemon/night.rec"

func TestARecording(t *testing.T) {
	t.Parallel()
	holds(t, ask(t, "replay", night), `{"messages": 183, "rejected": 0,
		"ports": {"#": 35, "0": {"device": "leaf1", "port": "Ethernet1", "oper_status": "up", "out_octets": 874381239153, "in_octets": 874381239153, "out_bps": {"#": 29, "0": 44369621486.8},
			"numbers": {"queue_octets/3": 874410711903, "speed_bps": 100e9}, "names": {"neighbour/1": "h1", "neighbour_port/1": "Ethernet1"}}},
		"decisions": [{"kind": "changed", "change": 7}, {"kind": "held"}, {"kind": "kept"}, {"kind": "withdrawn"}, {"kind": "drained", "change": 8}, {"kind": "resumed"},
			{"kind": "rolled_back"}, {"kind": "held"}, {"kind": "resumed"}, {"kind": "held"}, {"kind": "drained", "change": 10}, {"kind": "drained"}]}`)

	var header recording.Header
	must(recording.Replay(bytes.NewReader(read(t, night)), func(h recording.Header, inUse map[string]*models.File) *policy.Arbiter {
		header = h
		return daemon.NewArbiter(h, inUse)
	}, func(*reading.Batch) {}))(t)
	holds(t, header.Loop.Topology, string(must(json.Marshal(must(config.Load(frozen+"/daemon/daemon.yaml"))(t).Topology))(t)))
	header.Loop.Abilities = nil // whose keys are not text
	holds(t, header, `{"Sample": 300e6, "HasJobs": true, "Seed": 1, "Devices": {"#": 6}, "Loop": {"Apply": true, "Settle": 375e6, "LatchAfter": 3, "Last": {"ID": 6, "Turned": {"Knobs": {"#": 8}}}}}`)
}

func TestWhyAndEstimateSeeARecordingsCircuitsAndTrees(t *testing.T) {
	t.Parallel()
	holds(t, ask(t, "why", "d", "--recording", night, "--paths"), `{"verdict": "not_slow", "ideal_s": 0.308006, "paths": {"0": {"links": ["h8>leaf2", "leaf2>spine1", "spine1>leaf3", "leaf3>h12"]}}}`)
	written := filepath.Join(t.TempDir(), "estimated.json")
	holds(t, ask(t, "estimate", night, "--output", written), `{"jobs": {"#": 5, "1": {"name": "b", "listed_volume_bytes": 2e9, "listed_compute_s": 0.05}, "3": {"name": "summed", "method": "none"}}}`)
	holds(t, json.RawMessage(read(t, written)), `{"circuits": [{"at": "ocs", "between": ["leaf1", "leaf2"]}], "down": null}`)
}

func TestARawCapture(t *testing.T) {
	t.Parallel()
	holds(t, ask(t, "replay", frozen+"/daemon/raw.jsonl.gz"), `{"messages": 42, "rejected": 0,
		"ports": {"0": {"device": "leaf1", "port": "Ethernet1", "oper_status": "up", "out_octets": 680538081061, "out_bps": [43738821515.9, 43324731839.5]}}}`)
}

func TestTheLocalHistory(t *testing.T) {
	t.Parallel()
	root := thaw(t, "wan", "daemon/daemon.yaml", "daemon/state/history")
	expectDemands(t, filepath.Join(root, "wan"))
	holds(t, ask(t, "whatif", root+"/daemon/daemon.yaml", "--state", root+"/daemon/state", "--at", "2026-12-29T17:02:11Z", "--fail", "spine1"),
		`{"bottleneck": "leaf1>leaf2", "jobs": [{"name": "a", "before_s": 0.180006}, {"name": "b"}, {"name": "c"}, {"name": "summed"}, {"name": "d"}]}`)
}

func TestTheHistoryInInfluxDB(t *testing.T) {
	t.Parallel()
	server, folder := influxtest.Start(t), filepath.Join(thaw(t, "wan/daemon.yaml", "wan/influxdb.lp.gz"), "wan")
	database, _, _ := strings.Cut(server.Bucket, "/")
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/write?db="+database, bytes.NewReader(read(t, folder, "influxdb.lp"))))(t))
	check(t, err)
	check(t, response.Body.Close())
	edit(t, filepath.Join(folder, "daemon.yaml"), "version: 1\n", "version: 1\nhistory: {influxdb: {url: '"+server.URL+"', bucket: "+server.Bucket+", fabric: east}}\n")
	expectDemands(t, folder)
}

// expectDemands knows that x sent 3 Gbit/s to z, half of it by a link of 2.5.
func expectDemands(t *testing.T, folder string) {
	t.Helper()
	config, state, series := filepath.Join(folder, "daemon.yaml"), filepath.Join(folder, "state"), filepath.Join(folder, "series.csv")
	holds(t, ask(t, "whatif", config, "--state", state, "--at", "2026-12-29T17:02:22Z", "--fail", "x--y"), `{"mlu": {"before": 0.6, "after": 1.2}}`)
	holds(t, ask(t, "export", config, "--state", state, "--from", "2026-12-29T17:00:00Z", "--to", "2026-12-29T18:00:00Z", "--output", series), `{"rows": 5, "pairs": 2, "interval_s": 1, "left_out": 0}`)
	for _, table := range []string{series, must(filepath.Abs(frozen + "/wan/exported.csv"))(t)} {
		text := "version: 1\ntopology: {file: links.csv}\ndemands_file: " + table
		s := must(scenario.Parse(written("exported.yaml"), []byte(text)))(t)
		holds(t, []float64{float64(len(s.Demands.Rows)), float64(s.Demands.Rows[4][0]) / 1e10, float64(s.Demands.Rows[4][1]) / 1e10}, `[5, 0.3, 0.04]`)
	}
}
