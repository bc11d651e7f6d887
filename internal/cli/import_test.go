package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/placing/cluster"
	"github.com/autopilot/autopilot/internal/testenv"
)

type jobChanges struct {
	Jobs []struct {
		BeforeS float64 `json:"before_s"`
		AfterS  float64 `json:"after_s"`
	}
}

func TestAnImportedScenarioAnswersLikeItsFile(t *testing.T) {
	pod, folder := example(t, "pod.dot"), t.TempDir()
	direct := invokeJSON[jobChanges](t, exitDone, "whatif", pod, "--fail", "spine1").Jobs
	if len(direct) != 1 || direct[0].AfterS <= direct[0].BeforeS {
		t.Fatalf("the answer is %+v", direct)
	}
	for _, name := range []string{"fabric.yaml", "fabric.json"} {
		path := filepath.Join(folder, name)
		out := invokeJSON[importOutput](t, exitDone, "import", pod, "--job", "vgg16", "-o", path, "--html", path+".html")
		if out.Read != (readCounts{Nodes: 9, Links: 10}) || out.Fabric != (fabricCounts{4, 4, 4, 8}) || len(out.SetAside) != 2 {
			t.Errorf("the import is %+v", out)
		}
		testenv.Near(t, name, invokeJSON[jobChanges](t, exitDone, "whatif", path, "--fail", "spine1").Jobs[0].AfterS, direct[0].AfterS, 1e-9)
		checkRefused(t, "--force to replace", "import", pod, "-o", path)
		invokeJSON[importOutput](t, exitDone, "import", pod, "-o", path, "--force", "--default-rate", "25G")
		if slower := invokeJSON[jobChanges](t, exitDone, "whatif", path, "--job", "vgg16").Jobs; slower[0].BeforeS <= direct[0].BeforeS {
			t.Errorf("at a quarter of the rate, the answer is %+v", slower)
		}
	}
}

func TestAFabricOfSwitchesAloneGetsTrialHosts(t *testing.T) {
	switches := testenv.File(t, "t.dot", `graph {leaf1 -- spine1 [rate="40G"]; leaf2 -- spine1 [rate="40G"]; leaf1 -- spine2 [rate="10G"]; leaf2 -- spine2 [rate="10G"]}`)
	job := testenv.File(t, "w.txt", "MICRO all_gpus: 2\n1\nl -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 1000000000 0\n")
	for spine, want := range map[string]float64{"spine1": 0.8, "spine2": 0.2} {
		testenv.Near(t, "without "+spine, invokeJSON[jobChanges](t, exitDone, "whatif", switches, "--job", job, "--fail", spine).Jobs[0].AfterS, want, 1e-3)
	}
	if jobs := invokeJSON[jobChanges](t, exitDone, "whatif", switches).Jobs; len(jobs) != 1 {
		t.Errorf("the trial gives %+v", jobs)
	}
	checkRefused(t, "has no traffic", "whatif", example(t, "backbone.graphml"))
}

func TestEveryExportImports(t *testing.T) {
	for _, name := range []string{"f.dot", "f.graphml", "f.clab.yml", "f.csv"} {
		path := filepath.Join(t.TempDir(), name)
		written := invokeJSON[fabricCounts](t, exitDone, "export", example(t, "llm.yaml"), "-o", path)
		if out := invokeJSON[importOutput](t, exitDone, "import", path); out.Fabric != written || written.GPUs <= written.Hosts {
			t.Errorf("%s has %+v, and reads as %+v", name, written, out)
		}
		checkRefused(t, "--force to replace", "export", example(t, "llm.yaml"), "-o", path)
	}
}

func TestARefusedImportWritesNothing(t *testing.T) {
	pod, output := example(t, "pod.dot"), filepath.Join(t.TempDir(), "out.yaml")
	checkRefused(t, "--job vgg61: there is no model", "import", pod, "--job", "vgg61", "-o", output)
	checkRefused(t, `--job language: there is no model "language", and here the flag adds a job`, "whatif", example(t, "steady.yaml"), "--job", "language")
	checkRefused(t, "needs 9 GPUs", "import", pod, "--job", "vgg16=9", "-o", output)
	checkRefused(t, "it has no links", "import", testenv.File(t, "d.csv", "name,role\na,leaf\n"), "-o", output)
	checkRefused(t, "folder does not exist", "import", pod, "-o", output, "--html", filepath.Join(output, "page.html"))
	checkRefused(t, "the command's input", "import", pod, "-o", pod, "--force")
	checkRefused(t, "neither a scenario nor a topology", "whatif", testenv.File(t, "squeue.txt", "JOBID NAME\n1 a\n"))
	checkRefused(t, "does not say which", "export", pod, "-o", output+".txt")
	if left, _ := os.ReadDir(filepath.Dir(output)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestEachPublicFabricAnswersInOneCommand(t *testing.T) {
	for _, name := range []string{
		"sonic-config_db.json", "sonic-minigraph.xml", "clos02.clab.yml", "netbox-cables.csv", "ptm-topology.dot", "netq-topology.json",
		"slurm-tree.conf", "slurm-leonardo-scontrol.txt", "ibnetdiscover.txt", "simai-spectrum-x-128g.txt", "hpcc-fat.txt",
	} {
		if jobs := invokeJSON[jobChanges](t, exitDone, "whatif", filepath.Join(testenv.Shared(t, "public/samples"), name), "--runs", "1").Jobs; len(jobs) != 1 || jobs[0].AfterS <= 0 {
			t.Errorf("%s gives %+v", name, jobs)
		}
	}
}

func TestTrafficIsImportedWithItsFabric(t *testing.T) {
	folder := t.TempDir()
	wan, jobs := filepath.Join(folder, "wan.yaml"), filepath.Join(folder, "jobs.yaml")
	if out := invokeJSON[importOutput](t, exitDone, "import", example(t, "wan-demands.csv"), example(t, "wan-links.csv"), "-o", wan); out.Read.Pairs == 0 || out.Read.Matrices < 2 {
		t.Errorf("the import is %+v", out)
	}
	invokeJSON[struct{}](t, exitDone, "simulate", wan)
	queue := testenv.File(t, "squeue.txt", "JOBID NAME ST NODELIST\n1 =resnet50 R gpu[01-02]\n2 x R gpu[03-04]\n")
	invokeJSON[importOutput](t, exitDone, "import", queue, example(t, "pod.dot"), "-o", jobs)
	for _, args := range [][]string{{"whatif", jobs}, {"whatif", example(t, "pod.dot"), "--job", queue}} {
		if answer := invokeJSON[jobChanges](t, exitDone, args...); len(answer.Jobs) != 2 {
			t.Errorf("%v gives %+v", args, answer)
		}
	}
	accounts := testenv.File(t, "sacct.txt", "JobID|Submit|Elapsed|AllocTRES\n1|2030-01-01T00:00:00|1-00:00:10|gres/gpu=2\n2|2030-01-01T00:01:00|01:00|cpu=1\n")
	if trace, err := cluster.ReadTrace(accounts, input.Place{}); err != nil || len(trace) != 1 || trace[0].Duration != 86410 || trace[0].GPUs != 2 {
		t.Errorf("the trace is %+v, %v", trace, err)
	}
}
