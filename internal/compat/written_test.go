package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/agent"
	"github.com/autopilot/autopilot/internal/colocate"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/internal/parallelize"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/scenario"
)

func written(name string) string { return filepath.Join(frozen, "written", name) }

type schema struct {
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties json.RawMessage
}

// under looks through lists and mappings.
func (s *schema) under(key string) *schema {
	var values schema
	switch {
	case s == nil:
		return nil
	case s.Items != nil:
		return s.Items.under(key)
	case json.Unmarshal(s.AdditionalProperties, &values) == nil:
		return values.under(key)
	}
	return s.Properties[key]
}

func TestEveryKeyOfTheFirstReleaseIsStillKnown(t *testing.T) {
	t.Parallel()
	schemas := map[string]*schema{}
	for line := range strings.Lines(string(read(t, thaw(t, "keys.txt.gz"), "keys.txt"))) {
		kind, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if schemas[kind] == nil {
			schemas[kind] = &schema{}
			check(t, json.Unmarshal(ask(t, "schema", kind), schemas[kind]))
		}
		s := schemas[kind]
		for key := range strings.SplitSeq(path, ".") {
			s = s.under(key)
		}
		if s == nil {
			t.Errorf("a file of the kind %s can no longer have %s", kind, path)
		}
	}
	if len(schemas) != 11 {
		t.Errorf("only %d kinds were looked at", len(schemas))
	}
}

func TestEachFileIsValidAsItsKind(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]string{
		"written/scenario.yaml": "scenario", "written/config.yaml": "config", "written/devices.yaml": "config", "written/agent.yaml": "agent", "written/profile.yaml": "profile",
		"written/settings.yaml": "settings", "written/placement.yaml": "placement", "written/training.yaml": "training", "written/chains.yaml": "chains",
		"written/requests.yaml": "requests", "campaigns/command.yaml": "campaign", "daemon/state/jobs.yaml": "jobs",
		"campaigns/gap/best/scenario.yaml": "scenario", "campaigns/scenario/best/policy.yaml": "settings", "campaigns/placement/best/policy.yaml": "placement",
	} {
		holds(t, ask(t, "validate", filepath.Join(frozen, name)), fmt.Sprintf(`{"files": [{"kind": %q, "problems": []}]}`, kind))
	}
}

func settingsOf(s *scenario.Scenario) []named.Edit {
	none := fabric.Settings{Knobs: map[fabric.Knob]uint64{}}
	for knob := range s.Settings.Knobs {
		none.Knobs[knob] = 0
	}
	return named.Edits(s.Topology, fabric.Diff(none, s.Settings))
}

func TestAScenarioWithJobs(t *testing.T) {
	t.Parallel()
	s := must(scenario.Load(written("scenario.yaml")))(t)
	holds(t, s.Topology, `{
		"Hosts": [{"Name": "a", "GPUs": 4, "NICs": [0, 1], "GPURate": "3.6Tbps"}, {"Name": "b"}, {"Name": "c"}, {"Name": "d"}, {"Name": "e"}],
		"Nodes": {"#": 11, "1": {"Name": "a/nic1", "Prefix": "10.1.1.0/24"}, "3": {"Name": "c", "Prefix": "10.0.0.4/32"}, "5": {"Name": "left", "Prefix": "10.255.0.1/32"},
			"6": {"Aggregator": {"Name": "switchml", "Memory": "256KiB", "Latency": "3us", "MaxWorkers": 16}}},
		"Links": {"#": 26, "0": {"Port": "eth0", "Address": "10.9.0.1", "Rate": "200Gbps"}, "1": {"Port": "Ethernet9", "Address": "10.9.0.0"},
			"2": {"Port": "Ethernet1", "Address": "100.64.0.2"}, "4": {"Rate": "100Gbps", "Delay": "2us"}, "9": {"Rate": "50Gbps"}, "14": {"Metric": 3}, "15": {"Metric": 4}},
		"Balancing": {"QueuePairs": 4, "Weighted": true},
		"CircuitSwitches": [{"Rate": "800Gbps", "Delay": "5us", "Reconfiguration": "20ms", "Ports": [{"Number": 1, "Switch": 5}, {"Number": 7, "Name": "Ethernet40", "Address": "10.9.0.3"}]}]}`)
	holds(t, s.Jobs, fmt.Sprintf(`[
		{"Name": "steps", "Ranks": [{"Host": 1}, {"Host": 2}, {"Host": 4}], "Schedule": {"Period": "1s", "Shift": "100ms"}, "Values": %d, "Ops": [
			{"Duration": "10ms"}, {"Kind": %d, "Pattern": %d, "Calls": 2, "Size": "6MB"}, {"Kind": %d, "Size": "4MiB", "After": [0]},
			{"Kind": %d, "Size": "5kB", "After": [1, 2]}, {"Kind": %d, "Size": "6GB"}, {"Kind": %d, "Size": "7MB", "Peers": [2]}]},
		{"Name": "summed"},
		{"Name": "model", "Ranks": {"#": 4, "3": {"Host": 0, "GPU": 3}}, "Ops": {"9": {"Size": "100MB", "Group": [0, 1, 2, 3]}}}]`,
		fabric.BFloat16, fabric.AllReduce, fabric.HalvingDoubling, fabric.AllGather, fabric.ReduceScatter, fabric.AllToAll, fabric.ParameterServer))
	holds(t, []any{s.Name, s.TwinError, s.Calibration}, `["every kind of job", 0.04, [{"Efficiency": 0.8, "Latency": "20us", "PerMessage": "1us"}]]`)
	holds(t, s.Capacity, `{"4": "50Gbps", "16": "0Tbps", "22": "25Gbps"}`)
	holds(t, s.Events, `[{"At": "30s", "Element": {"Links": [14, 15]}, "Restore": false}, {"At": "60s", "Restore": true}, {"At": "120s", "Job": "model", "Start": false},
		{"At": "3600s", "Incident": {"Kind": "degrade", "Part": 0.4, "Shows": "drops"}}]`)
	holds(t, settingsOf(s), `[{"kind": "route", "switch": "left", "destination": "c", "after": [{"ports": ["Ethernet4"], "weight": 3}]},
		{"kind": "cross_connect", "port": "1A", "to": 7}, {"kind": "cross_connect", "port": "7A", "to": 1},
		{"kind": "branch", "switch": "right", "job": "summed", "new_branch": {"children": ["c", "d"], "memory_bytes": 131072}}]`)
}

func TestScenariosWithFlowsDemandsAndServices(t *testing.T) {
	t.Parallel()
	s := must(scenario.Load(written("flows.yaml")))(t)
	holds(t, s.Flows, `[{"Src": 20, "Dst": 21, "Size": "1MB", "Start": "5us", "Path": [0, 18, 23, 3]}, {"Src": 22, "Dst": 27, "Size": "2kB", "Start": "7us"}]`)
	holds(t, s.Topology, `{"Hosts": {"#": 8}, "Links": {"#": 80, "0": {"Rate": "100Gbps", "Delay": "3us"}, "79": {"Rate": "200Gbps"}}}`)
	holds(t, s.RoCE, `{"Packet": {"Payload": "1kB", "Header": "48B", "Ack": "60B"}, "SwitchBuffer": "16MiB", "Window": {"Size": "100kB", "ScalesWithRate": true},
		"PFC": {"Alpha": 0.25, "Reserve": "2KiB", "HeadroomDelays": 4, "ResumeOffset": "1KiB"}, "ECN": [{"PortRate": "100Gbps", "Kmin": "100kB", "Kmax": "400kB", "Pmax": 0.1}],
		"DCQCN": {"G": 0.0625, "AlphaInterval": "2us", "DecreaseInterval": "5us", "IncreaseInterval": "55us", "CNPInterval": "50us", "FastRecoverySteps": 5,
			"AdditiveStep": "40Mbps", "HyperStep": "400Mbps", "MinRate": "100Mbps", "ClampTarget": true}}`)

	s = must(scenario.Load(written("wan.yaml")))(t)
	holds(t, s.Demands, `{"Pairs": [{"Src": 0, "Dst": 2}, {"Src": 2, "Dst": 1}], "Rows": [["3Gbps", "400Mbps"], ["3Gbps", "400Mbps"]]}`)
	holds(t, s.RowLength, `"2s"`)
	holds(t, ask(t, "simulate", written("wan.yaml")), `{"mlu": 0.3, "bottleneck": "x>z"}`) // a quarter of 3 Gbit/s, on 2.5

	holds(t, must(scenario.Load(written("services.yaml")))(t).Services, `{
		"Stores": [{"Name": "profiles", "Servers": [4, 5], "Clients": [8], "Partitions": 4, "Items": 100, "CacheHost": 6,
			"Workload": {"Keys": 10000, "Skew": 0.9, "Writes": 0.01, "EvenWrite": true, "MoveKeys": 20, "MoveEvery": "10s"}}],
		"Groups": [{"Name": "log", "Protocols": ["multi-paxos", "nopaxos"], "Shards": [[4, 5, 9]], "Clients": [10], "RequestsPerSecond": 20000, "Loss": 0.00001, "Reorder": 0.0001}]}`)
}

func TestAConfigurationWithItsSettingsFiles(t *testing.T) {
	t.Parallel()
	c := must(config.Load(written("config.yaml")))(t)
	if security := c.Devices[1].TLS; security == nil || security.ServerName != "second" || !security.InsecureSkipVerify {
		t.Errorf("the TLS of leaf2 is %+v", security)
	}
	c.Devices[1].TLS = nil
	holds(t, c, `{"Interval": 10e9, "Sample": 4e9, "LatchAfter": 4, "Protected": [4], "ChangeCost": 0.02, "Tolerance": 0.05, "TwinError": 0.07,
		"Calibration": [{"Efficiency": 0.9, "Latency": "10us"}], "Maintenance": [{"Start": "2030-01-05T02:00:00Z", "Length": 7200e9, "Every": 604800e9}],
		"Limits": {"Entries": 512, "NextHops": 8, "Switches": 16, "Traffic": 0.25, "Headroom": 0.1},
		"Modes": {"pinning": "automatic", "traffic_engineering": "approve", "congestion": "shadow", "aggregation": "shadow", "circuits": "automatic"},
		"Tuning": {
			"pinning": {"Unlearned": true, "Effort": {"Balancing": 0.5, "Favouring": 2, "Judging": 3}},
			"traffic_engineering": {"Unlearned": true, "Lever": "weights", "MaxEdits": 17, "Paths": 5, "Caution": 4, "Failures": true},
			"congestion": {"LatencyWeight": 0.6, "Buffer": "16MiB", "Experiments": 11, "MaxStep": 0.21, "MaxLoss": 0.06, "HarmBudget": "120s"},
			"aggregation": {"SearchEffort": 2, "Roots": 7}, "circuits": {"Horizon": "3600s", "Rollout": "9s"}},
		"Placement": {"Unlearned": true, "GapPrice": 0.02, "Care": 3, "Shortlist": 2, "Searching": 0.3, "Judging": 0.05},
		"Scheduler": {"Slurm": {}}, "SFlow": {"Listen": "127.0.0.1:6343", "Window": 120e9}, "BusURL": {"Value": "nats://127.0.0.1:4222"},
		"History": {"Every": 20e9, "Influx": {"URL": "http://127.0.0.1:8086", "Org": "ops", "Bucket": "fabrics", "Fabric": "east"}},
		"Standby": {"Group": "writers", "Lease": 12e9}, "Collectors": {"Group": "readers", "Lease": 11e9},
		"Devices": [{"Node": 2, "Address": "127.0.0.1:9339", "Names": {"ecn_profile": "AZURE_LOSSLESS", "isis": "DEFAULT"}}, {"Profile": "openconfig", "Driver": "gnmi"},
			{"Driver": "gribi", "Endpoint": "127.0.0.1:9342"}, {"Profile": "nic", "Names": {"interface": "eth0"}}],
		"Topology": {"Links": {"#": 8, "4": {"Port": "Ethernet49", "Address": "100.64.0.0", "Rate": "400Gbps"}}}}`)

	holds(t, must(config.ParseDevices("devices.yaml", read(t, written("devices.yaml"))))(t),
		`{"Uncabled": true, "GnmicSubject": "telemetry.>", "Devices": [{"Address": "127.0.0.1:9339"}, {"Address": "127.0.0.1:9340", "Profile": "arista"}]}`)
}

func TestAProfile(t *testing.T) {
	t.Parallel()
	p := must(profile.Load(written("profile.yaml")))(t)
	holds(t, p, fmt.Sprintf(`{"Names": {"ecn_profile": "MINE"}, "EmptyPrefix": true, "Telemetry": {"0": {"Metric": {"Value": %d}, "Scale": 208}},
		"Writes": {"Timeout": "60s", "Lag": "3s", "Entries": 4000, "Knobs": [{"Kind": {"Value": %d}, "Min": 12288, "Max": 8000000, "Step": 12288, "Quoted": true}]}}`,
		profile.QueuePeakBytes, fabric.ECNMinBytes))
	if slices.ContainsFunc(p.Telemetry, func(s profile.Source) bool { return s.Metric.Value == profile.ECNMarks }) {
		t.Error("`without` is not heeded")
	}
	if path := p.Writes.Knobs[0].Set.Fill(p.Names).String(); path != "/CONFIG_DB/localhost/WRED_PROFILE/MINE/green_min_threshold" || p.Writes.Abilities(p.Names).Routes.Ways == 0 {
		t.Errorf("the knob is at %s, or the routes of the profile that it extends are gone", path)
	}
}

func TestTheOtherFilesThatPeopleWrite(t *testing.T) {
	t.Parallel()
	holds(t, must(agent.Load(written("agent.yaml")))(t), `{"Plaintext": true, "Allow": {"Routes": ["10.0.0.0/16"], "RouteMetric": 12,
		"DCQCN": [{"Interface": {"Value": "eth0"}, "Parameters": [{"Value": "rpg_ai_rate"}, {"Value": "rpg_time_reset"}]}], "CongestionControl": [{"Value": "reno"}, {"Value": "cubic"}],
		"Affinity": [{"Name": "firewall", "Command": "fwd", "PIDFile": {"Value": "/run/fwd.pid"}}, {"Name": "nat", "PID": 4321}]}}`)
	holds(t, must(colocate.Load(written("chains.yaml")))(t), `{"CPUs": [0, 1], "Sockets": 1, "CyclesPerS": 2e9, "Chains": [{"PacketsPerS": 1e6}],
		"Functions": [{"Name": "firewall", "CyclesPerPacket": 600}, {"Name": "nat", "CyclesPerPacket": 400}]}`)
	holds(t, must(parallelize.Parse(written("training.yaml"), read(t, written("training.yaml"))))(t), `{"Name": "towers",
		"Operators": [{"Name": "users", "FLOPs": 2e7, "Parameters": 4e6, "OutputBytes": 16000, "Pieces": 4}, {"Name": "score", "Inputs": [0], "StoredBytes": 400000}],
		"Accuracy": [{"Batch": 1024, "Iterations": 900000}, {"Batch": 4096, "Iterations": 250000}], "GPU": {"FLOPS": 150e12, "Memory": "40GB", "Launch": "5us"},
		"Fabric": {"Kind": "topoopt", "GPUs": 4, "Rate": "400Gbps", "Ports": 2, "Latency": "2us", "Reconfigure": "10ms", "ServerGPUs": 2, "ServerRate": "800Gbps"},
		"Prices": {"NIC": 600, "Transceiver": 90, "SwitchPort": 210, "OpticalPort": 400, "PanelPort": 80, "Radix": 32}, "Fixed": {"Batch": 1024, "Data": 4, "Tensor": 1, "Pipeline": 1}}`)
	holds(t, ask(t, "embed", written("links.csv"), "--requests", written("requests.yaml"), "--embeddings", "--methods", "greedy"), `{"requests": 2, "methods": [{
		"refusals": [{"request": "huge", "needs": 160, "short_by": 96}],
		"embeddings": [{"request": "shop", "nodes": [{"name": "web", "cpus": 16}, {"name": "db", "cpus": 100, "host": "x"}], "links": [{"a": "web", "b": "db", "rate_bps": 1e9}]}]}]}`)
}
