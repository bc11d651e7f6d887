package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

// twoJobs takes one second for each iteration while both have a spine's worth of capacity.
func twoJobs(t *testing.T) string {
	return testenv.File(t, "s.yaml", `version: 1
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 8Gbps, delay: 0us}
  balancing: {spray: true}
jobs:
- {name: a, hosts: [h1, h5], steps: &steps [{allreduce: {size: 1GB}}]}
- {name: "=<b>", hosts: [h2, h6], steps: *steps}
`)
}

func TestWhatIfChanges(t *testing.T) {
	scenario := twoJobs(t)
	for change, want := range map[string]float64{
		"--fail spine2":                     2,
		"--drain leaf1--spine2":             2,
		"--fail leaf1:Ethernet5":            2,
		"--degrade h1=25%":                  4,
		"--degrade spine1=2Gbps":            4,
		"--fail spine2 --add spine3=spine1": 1,
		"--fail spine2 --add leaf1--spine1=8G --add leaf2--spine1=8G":                                1,
		"--add-job {name:\tc,hosts:\t[h3,h7],steps:\t[{allreduce:\t1GB}]}":                           1.5,
		"--fail spine2 --remove-job =<b>":                                                            1,
		"--fail spine2 --move a=h3,h4":                                                               1,
		"--resize a=4":                                                                               1.5,
		"--set jobs.1.steps.0={compute:\t1s} --fail spine2":                                          1,
		"--set topology.leaf_spine.host_rate=16G --set topology.leaf_spine.uplink_rate=16G --seed 7": 0.5,
	} {
		out := invokeJSON[whatIfOutput](t, exitDone, append([]string{"whatif", scenario}, strings.Split(change, " ")...)...)
		testenv.Near(t, change+": before", *out.Jobs[0].BeforeS, 1, 1e-6)
		testenv.Near(t, change+": after", *out.Jobs[0].AfterS, want, 1e-3)
	}
}

func TestWhatIfIsAGate(t *testing.T) {
	scenario := twoJobs(t)
	invokeJSON[whatIfOutput](t, exitDone, "whatif", scenario, "--fail", "spine1", "--max-slowdown", "2")
	invokeJSON[whatIfOutput](t, exitOverLimit, "whatif", scenario, "--fail", "spine1", "--max-slowdown", "1.9")
	invokeJSON[whatIfOutput](t, exitOverLimit, "whatif", scenario, "--sweep", "topology.leaf_spine.spines=4,1", "--max-slowdown", "1.9")
	out := invokeJSON[whatIfOutput](t, exitOverLimit, "whatif", scenario, "--fail", "h5", "--max-slowdown", "100")
	if cut, whole := out.Jobs[0], out.Jobs[1]; !cut.CutOff || cut.AfterS != nil || cut.RepairedS != nil || whole.CutOff || *whole.AfterS != 1 {
		t.Errorf("the jobs are %+v and %+v", cut, whole)
	}
	invokeJSON[whatIfOutput](t, exitOverLimit, "whatif", example(t, "wan.yaml"), "--fail", "coast", "--max-slowdown", "100")
}

func TestTheGateSeesFlowsAndChangesBesideARanking(t *testing.T) {
	const fabric = "version: 1\ntopology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 3, host_rate: 8G}}\n"
	besideJob := testenv.File(t, "s.yaml", fabric+"jobs: [{name: a, workers: 2, steps: [{allreduce: 1MB}]}]\nflows: [{src: h3, dst: h4, size: 1MB}]")
	oneCut := testenv.File(t, "s.yaml", fabric+"down: [h1]\nflows: [{src: h1, dst: h2, size: 1MB}, {src: h3, dst: h4, size: 1MB}]")
	for _, args := range [][]string{
		{besideJob, "--fail", "spine1"}, {oneCut, "--fail", "spine1"}, {oneCut, "--degrade", "spine1=1%"},
		{example(t, "wan.yaml"), "--degrade", "centre=10%", "--each-failure=cables"},
	} {
		invokeJSON[whatIfOutput](t, exitOverLimit, append([]string{"whatif", "--max-slowdown", "2"}, args...)...)
	}
}

func TestWhatIsUntouchedDoesNotMove(t *testing.T) {
	scenario := testenv.File(t, "s.yaml", "version: 1\n"+testenv.LeafSpine(4)+`jobs:
- {name: a, workers: 4, steps: [{allreduce: 1MB}]}
- {name: b, hosts: [h5, h9, h6, h10], steps: [{allreduce: 2MB}]}
- {name: c, workers: 2, steps: [{allreduce: 1MB}]}
events: [{at: 1s, fail: spine4}]`)
	for _, args := range [][]string{
		{"--fail", "leaf1", "--remove-job", "a"},
		{"--fail", "h11", "--add-job", "{name: d, workers: 2, model: vgg16}", "--fail", "h12"},
		{"--engine", "fluid", "--add-job", "{name: far, hosts: [h15, h16], steps: [{allreduce: 40GB}]}"},
	} {
		invokeJSON[whatIfOutput](t, exitDone, append([]string{"whatif", scenario, "--max-slowdown", "1.1"}, args...)...)
	}
	invokeJSON[whatIfOutput](t, exitDone, "whatif", scenario, "--sweep", "topology.leaf_spine.spines=1,2")
	if out := invokeJSON[whatIfOutput](t, exitDone, "whatif", example(t, "incast.yaml"), "--set", "roce.ecn.0.kmin=401kB"); out.Runs != 8 {
		t.Errorf("random marking got %d runs", out.Runs)
	}
}

func TestWhatIfRepairsAndRanks(t *testing.T) {
	out := invokeJSON[whatIfOutput](t, exitDone, "whatif", twoJobs(t), "--degrade", "spine2=10%")
	if job := out.Jobs[0]; *job.AfterS < 9.9 || *job.RepairedS > 2.01 || !strings.Contains(job.Bottleneck, "spine2") || out.RepairEdits == 0 {
		t.Errorf("with a slow spine the job is %+v", job)
	}
	failures := invokeJSON[whatIfOutput](t, exitDone, "whatif", twoJobs(t), "--each-failure").Failures
	if len(failures) != 16 || !failures[5].CutOff || *failures[6].Slowdown != 2 || *failures[11].Slowdown != 2 || *failures[12].Slowdown != 1 {
		t.Errorf("want 6 failures that cut off, 6 that halve the speed and 4 that do nothing, got %+v", failures)
	}
}

func TestReportsKeepNamesText(t *testing.T) {
	page, table := filepath.Join(t.TempDir(), "r.html"), filepath.Join(t.TempDir(), "r.csv")
	for _, args := range [][]string{
		{"simulate", twoJobs(t), "--engine", "fluid", "--set", "jobs.a.hosts.0=h2", "--set", "jobs.0.steps=[{allreduce: 5MB}]", "--set", "jobs.1.steps=[{allreduce: 5MB}]"},
		{"whatif", twoJobs(t), "--sweep", "topology.leaf_spine.spines=1,2"},
		{"whatif", twoJobs(t), "--each-failure=switches"},
	} {
		if status, _, stderr := invoke(t, append(args, "--html", page, "--csv", table)...); status != exitDone {
			t.Fatalf("%v: %s", args, stderr)
		}
		html, _ := os.ReadFile(page)
		csv, _ := os.ReadFile(table)
		if !strings.Contains(string(html), "=&lt;b&gt;") || !strings.Contains(string(html), "data:image/svg") || regexp.MustCompile(`<b>|<script|ZgotmplZ|NaN|(src|href)="[^d]`).Match(html) {
			t.Errorf("%v: the page lacks the job or a plot, or is not plain and self-contained", args)
		}
		if !strings.Contains(string(csv), ",'=<b>,") {
			t.Errorf("%v: the table is\n%s", args, csv)
		}
	}
}

func TestEveryExampleRunsAndDraws(t *testing.T) {
	for name, engine := range map[string]string{"rings.yaml": "flow", "wan.yaml": "flow", "incast.yaml": "packet", "llm.yaml": "flow"} {
		out := invokeJSON[simulateOutput](t, exitDone, "simulate", example(t, name), "--steered", "--html", filepath.Join(t.TempDir(), "r.html"))
		if out.Engine != engine || out.MLU <= 0 || out.Bottleneck == "" {
			t.Errorf("%s gives %+v", name, out)
		}
	}
}

func TestBadQuestions(t *testing.T) {
	scenario := twoJobs(t)
	for want, args := range map[string][]string{
		"--fail spine9: there is no element":                       {"--fail", "spine9"},
		"--degrade spine1=fast: \"fast\" is not what is left":      {"--degrade", "spine1=fast"},
		"--degrade spine1=9G: spine1>leaf1 has 8Gbps":              {"--degrade", "spine1=9G"},
		"write it like leaf1--spine2=25Gbps":                       {"--degrade", "spine1"},
		"--add spine3=spin1: there is no switch":                   {"--add", "spine3=spin1"},
		"--move aa=h1: the list has no entry \"aa\"; did you mean": {"--move", "aa=h1"},
		"--move a=h1,h99: there is no host":                        {"--move", "a=h1,h99"},
		"--resize a=99: job \"a\" needs 99 GPUs":                   {"--resize", "a=99"},
		"--set topology.leafspine.spines=1: unknown key":           {"--set", "topology.leafspine.spines=1"},
		"--set version.x=1: \"1\" is a single value":               {"--set", "version.x=1"},
		"--sweep topology.leaf_spine.spines=x: spines is":          {"--sweep", "topology.leaf_spine.spines=1,x"},
		"--add-job {name: c: the value is not valid YAML":          {"--add-job", "{name: c"},
		"there is no model \"vgg\"; did you mean \"vgg16\"?":       {"--add-job", "{name: c, workers: 2, model: vgg}"},
		"the packet engine cannot do this: a run takes about":      {"--engine", "packet", "--set", "jobs.a.steps.0.allreduce.size=5TB", "--set", "jobs.1.steps=[{compute: 1s}]", "--each-failure"},
		"unknown key \"balancng\"":                                 {"--set", "topology.balancng="},
		"has no such list yet":                                     {"--set", "roce.ecn.0.kmin=1kB"},
		"needs an equals sign":                                     {"--each-failure", "switches"},
		"names the same file":                                      {"--html", "x.html", "--csv", "./x.html"},
		"the command's input":                                      {"--csv", scenario},
	} {
		checkRefused(t, want, append([]string{"whatif", scenario}, args...)...)
	}
	checkRefused(t, "has no traffic", "simulate", testenv.File(t, "s.yaml", "version: 1\n"+testenv.LeafSpine(2)))
}
