package scenario_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const good = `version: 1
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 100Gbps}
jobs:
  - name: vgg
    hosts: [h1, h5]
    steps:
      - compute: 285.2ms
      - allreduce: {size: 528MB, pattern: ring}
  - name: resnet
    workers: 3
    steps:
      - parameter_server: {size: 230MB, server: h2, multicast: true}
events:
  - {at: 30s, fail: leaf1--spine2}
`

func checkFault(t *testing.T, text, want string) {
	t.Helper()
	_, err := scenario.Parse("s.yaml", []byte(text))
	if _, isInput := errors.AsType[*input.Error](err); !isInput || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "; ") {
		t.Errorf("got %v, want %q and a remedy", err, want)
	}
}

func TestFaultsAreNamedWithTheirLineAndRemedy(t *testing.T) {
	for _, c := range [][3]string{
		{"version: 1\n", "", "s.yaml:1: the scenario has no version"},
		{"version: 1", "version: 2", "s.yaml:1: this autopilot reads version 1"},
		{"host_rate: 100Gbps}", "host_rate: 100Gbps}\n  add: [{switches: [lone, {name: copy, like: lone}]}]", `s.yaml:4: "lone" has no cables to switches yet`},
		{"spines:", "spine:", `s.yaml:3: unknown key "spine" in leaf_spine; did you mean "spines"?`},
		{"spines: 2", "spines: 2, spines: 3", "s.yaml:3: spines is given twice"},
		{"leaves: 2", "leaves: two", `s.yaml:3: leaves is "two"`},
		{"leaves: 2", "leaves: 2000000000", "s.yaml:3: the fabric has more than"},
		{"100Gbps", "100", "s.yaml:3: host_rate: rate \"100\" has no unit"},
		{"h5]", "h55]", `s.yaml:6: there is no host "h55" in the topology; did you mean "h5"?`},
		{"h5]", "h1]", `s.yaml:6: job "vgg" takes 2 GPUs of host "h1"`},
		{"[h1, h5]", "h1", "s.yaml:6: hosts takes a list"},
		{"285.2ms", "285.2MB", `s.yaml:8: compute: "MB" is not a unit of time`},
		{"528MB", "528Mb", `s.yaml:9: size: "Mb" is not a unit of size`},
		{"ring}", "rung}", `s.yaml:9: there is no pattern "rung"`},
		{"      - allreduce", "        allreduce", "s.yaml:8: a step has 2 operations"},
		{"resnet", "vgg", "s.yaml:10: a job's name is missing or used twice"},
		{"workers: 3", "workers: 6", `s.yaml:10: job "resnet" needs 6 GPUs but only 5 are free`},
		{"server: h2", "server: leaf1", `s.yaml:13: there is no host "leaf1"`},
		{"spine2}", "spine9}", "s.yaml:15: there is no element"},
		{"at: 30s, ", "", "s.yaml:15: an event needs `at`"},
		{"    hosts:", "\thosts:", "not valid YAML"},
		{"events:", "---\nevents:", "s.yaml:14: a second document"},
		{"events:", "demands_file: d.csv\nevents:", "s.yaml:14: the scenario has both"},
		{"events:", "roce: {ecn: [{port_rate: 1G, kmin: 2MB, kmax: 1MB, pmax: 1}]}\nevents:", "s.yaml:14: kmin (2MB) is above kmax"},
		{"events:", "flows: [{src: h1, dst: h5, size: 1MB, via: [leaf1, leaf2]}]\nevents:", "s.yaml:14: `via` goes from \"leaf1\" to \"leaf2\""},
		{"leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 100Gbps}", "file: nowhere.csv", "s.yaml:3: cannot read nowhere.csv"},
		{"leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 100Gbps}", "hosts: [h1, h2, h3, h4, h5, h6]", `s.yaml:5: job "vgg" sends from "h1" to "h5", which is unreachable`},
	} {
		checkFault(t, strings.Replace(good, c[0], c[1], 1), c[2])
	}
	checkFault(t, "", "s.yaml:1: the file is empty")
	checkFault(t, "version: 1\njobs:\n- &j {steps: ["+strings.Repeat("{compute: 1s},", 3000)+"]}\n"+strings.Repeat("- *j\n", 3000), "expands to more than")
	checkFault(t, "version: 1\ntopology: &t {<<: *t}", "s.yaml:2: topology takes keys and values")
}

func TestAJobListAndATopologySurviveBeingWritten(t *testing.T) {
	s, err := scenario.Parse("s.yaml", []byte(good))
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(s.Jobs[1].Ranks); got != "[{2 0} {3 0} {5 0} {1 0}]" {
		t.Errorf("the unplaced job and its server are on %s, want h3, h4, h6 and h2", got)
	}
	list, _ := s.JobList.MarshalJSON()
	if _, jobs, err := scenario.ParseJobs("list", list, s.Topology); err != nil || !reflect.DeepEqual(jobs, s.Jobs) {
		t.Errorf("%s reads back as %v, %v", list, jobs, err)
	}

	odd := testenv.Scenario(t, `topology:
  hosts: [{name: "007", gpus: 4, nics: 2, gpu_rate: 450GB/s}, {name: "a: b", prefix: "2001:db8::/64"}]
  switches: ["null"]
  links:
  - &cable {a: 007/nic0, b: "null", rate: 9920Mbps, rate_back: 1G, metric: 7, metric_back: 9, delay: 0us, a_port: "[1/1]"}
  - {<<: *cable, a: "a: b"}`).Topology
	text, err := yamlfile.Encode(map[string]*scenario.TopologySpec{"topology": scenario.Describe(odd)})
	if again := testenv.Scenario(t, string(text)).Topology; err != nil || !reflect.DeepEqual(again, odd) {
		t.Errorf("%s reads back as %+v", text, again)
	}
}

func TestTopologyFiles(t *testing.T) {
	load := func(name, content string) string {
		return fmt.Sprintf("topology: {file: %q}\n", testenv.File(t, name, content))
	}
	hpcc := testenv.Scenario(t, load("t.txt", "3 1 2\n2\n0 2 25Gbps 0.001ms 0\n1 2 100Gbps 1000ns 0.0\n\nFirst line: total node count\n")+
		"jobs: [{name: a, hosts: [0, h1], steps: [{allreduce: 1MB}]}]").Topology
	if got := fmt.Sprintln(hpcc.LinkName(0), hpcc.Links[0].Rate, hpcc.Links[0].Delay, hpcc.LinkName(3)); got != "h0>s2 25Gbps 1us s2>h1\n" {
		t.Errorf("the HPCC file reads as %s", got)
	}
	links := load("t.csv", "src,dst,capacity,igp_weight\na,b,100,5\nb,c,10,1\nb,a,200,7\nc,b,10,1\n")
	wan := testenv.Scenario(t, links+fmt.Sprintf("demands_file: %q\ndemands_first_row: 1", testenv.File(t, "d.csv", "t,c>a,a>a,a>b\n0,1,2,3\n1,4,5,6\n")))
	if back := wan.Topology.Links[1]; back.Rate != 200e6 || back.Metric != 7 || len(wan.Topology.Links) != 4 {
		t.Errorf("b>a is %+v", back)
	}
	if want := (fabric.Demands{Pairs: []fabric.Pair{{Src: 0, Dst: 1}, {Src: 2, Dst: 0}}, Rows: [][]fabric.BitRate{{6e6, 4e6}}}); !reflect.DeepEqual(wan.Demands, want) {
		t.Errorf("the demands are %v", wan.Demands)
	}
	for text, want := range map[string]string{
		load("t.txt", "3 1 2\n2\n0 2 25Gbps 1us 0\n"):                                 "t.txt:1: the header promises",
		load("t.txt", "3 1 1\n2\n0 3 25Gbps 1us 0\n"):                                 `t.txt:3: there is no node "3"`,
		load("t.txt", "2000000000 0 0\n"):                                             "t.txt:1: the header counts 2000000000 nodes",
		load("t.csv", "src,dst,capacity\na,b,1\na,c,1\nc,a,1\n"):                      "t.csv:2: the link from \"a\" to \"b\" has no row for its other direction",
		load("t.csv", "src,dst,capacity,weight\na,b,1,2\nb,a,1,2\n"):                  "t.csv:1: the column \"weight\" looks like igp_weight",
		load("t.csv", "hello"):                                                        "t.csv:1: this is not a topology",
		links + "demands_file: " + testenv.File(t, "d.csv", "t,a>z\n0,1\n"):           `d.csv:1: there is no switch "z"`,
		links + "demands_file: " + testenv.File(t, "d.csv", "t,a>b\n0,1\n2,1\n1,1\n"): "d.csv:4: t is 1 after 2",
	} {
		checkFault(t, "version: 1\n"+text, want)
	}
}
