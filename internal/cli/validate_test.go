package cli

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

type validations struct{ Files []validated }

func TestValidateListsEachProblemOnce(t *testing.T) {
	for text, want := range map[string][]int{
		`version: 1
nme: x
topology: {leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4, host_rate: 100Gbps}}
jobs:
  - name: a
    hosts: [h1, h55]
    steps: [{compute: 1ms}]
  - {name: b, hosts: [h1, h5], steps: [{compute: 1}, {alreduce: 1GB}]}
  - {name: c, workers: 2, model: vg16}
  - {name: d, workers: 2, model: vgg16}
down: [spine9]
events:
  - {at: 1s, stop: a}
  - {at: 1s, fail: leaf9}`: {2, 6, 8, 8, 9, 11, 14},
		"version: 1\ninterval: 5h\ndevices:\n- {name: a, address: x}\n- {name: b, address: '127.0.0.1:1'}\npolicies: [pining]":       {2, 4, 6},
		"version: 1\ndevices:\n- {name: a, address: x}\n- {name: b, address: y}":                                                     {3, 4},
		"version: 1\ngoal: less\nbudget: 5\nparameters:\n  x: {min: 2, max: 1}\n  y: {min: 0, max: 1}\nobjective: {command: [echo]}": {2, 5},
		"version: 1\ntopology: [\n": {2},
	} {
		var lines []int
		found := invokeJSON[validations](t, exitBadInput, "validate", testenv.File(t, "f.yaml", text)).Files[0]
		for _, p := range found.Problems {
			lines = append(lines, p.Line)
		}
		if !slices.Equal(lines, want) {
			t.Errorf("want problems on lines %v, got %+v", want, found)
		}
	}
}

func fitsSchema(t *testing.T, kind string, text []byte) error {
	_, printed, _ := invoke(t, "schema", kind)
	schema, _ := jsonschema.UnmarshalJSON(strings.NewReader(printed))
	compiler := jsonschema.NewCompiler()
	asJSON, err := yamlfile.ToJSON(text)
	if err != nil || compiler.AddResource("schema.json", schema) != nil {
		t.Fatal(err)
	}
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	return compiler.MustCompile("schema.json").Validate(document)
}

func TestWhatInitWritesIsValidAndFitsItsSchema(t *testing.T) {
	folder := t.TempDir()
	for _, kind := range []string{"scenario", "config", "campaign", "agent"} {
		path := filepath.Join(folder, kind+".yaml")
		invokeJSON[struct{}](t, exitDone, "init", kind, "-o", path)
		checkRefused(t, "--force to replace", "init", kind, "-o", path)
		if found := invokeJSON[validations](t, exitDone, "validate", path).Files[0]; found.Kind != kind {
			t.Errorf("%s is taken for a %s", path, found.Kind)
		}
		text, _ := os.ReadFile(path)
		if err := fitsSchema(t, kind, text); err != nil || fitsSchema(t, kind, append(text, "unheard_of: 1\n"...)) == nil {
			t.Errorf("the schema of a %s takes too much, or says %v", kind, err)
		}
	}
}

func TestEveryExampleIsValidAsItsOwnKind(t *testing.T) {
	kinds := map[string]string{
		"agent.yaml": "agent", "daemon.yaml": "config", "chains.yaml": "chains", "requests.yaml": "requests", "quick-placement.yaml": "placement",
		"campaigns": "campaign", "parallelize": "training", "builtin": "profile",
	}
	var paths []string
	for _, pattern := range []string{"../../examples/*.yaml", "../../examples/*/*.yaml", "../profile/builtin/*.yaml"} {
		found, _ := filepath.Glob(pattern)
		if paths = append(paths, found...); len(found) == 0 {
			t.Fatalf("nothing is like %s", pattern)
		}
	}
	for _, found := range invokeJSON[validations](t, exitDone, append([]string{"validate"}, paths...)...).Files {
		want := cmp.Or(kinds[filepath.Base(filepath.Dir(found.Path))], kinds[filepath.Base(found.Path)], "scenario")
		text, _ := os.ReadFile(found.Path)
		if err := fitsSchema(t, want, text); err != nil || found.Kind != want {
			t.Errorf("%s is taken for a %s, and the schema of a %s says %v", found.Path, found.Kind, want, err)
		}
	}
}

func TestAFaultyFileIsStillOfItsKind(t *testing.T) {
	for _, c := range []struct{ text, kind, says string }{
		{"version: 1\nroute_metrik: 5\nallow: {}", "agent", `"route_metric"`},
		{"version: 1\nallow: {routes: [10.0.0.1/8]}", "agent", "10.0.0.1/8"},
		{"version: 1\npolicy: traffic_engineering\npaths: 99", "settings", "give 1 to 16"},
		{"version: 1\npolicy: pining", "settings", `"pinning"`},
		{`{"version": 1, "policy": "placement", "care": 500}`, "placement", "care is 500"},
		{"version: 1\njobs: [{name: a, steps: [{compute: 1GB}]}]", "jobs", "compute"},
		{"version: 1\nextends: sonik", "profile", "sonic"},
		{"version: 1\nmodel: transformer\ngpus: 0", "training", "gpus is 0"},
		{"version: 1\ncpus: 0-3\nchains: []", "chains", "no `chains`"},
		{"version: 1\nrequests: [{name: a}]", "requests", "0 nodes"},
		{"version: 2\ndevices: {}\nnovelty: 1", "config", "upgrade autopilot"},
		{`{"version": 1, "policy": "pinning", "mode": "approve"}`, "plan", "autopilot apply"},
		{"autopilot recording 1\n\x1f\x8b", "recording", "autopilot replay"},
	} {
		found := invokeJSON[validations](t, exitBadInput, "validate", testenv.File(t, "f.yaml", c.text)).Files[0]
		if found.Kind != c.kind || len(found.Problems) != 1 || !strings.Contains(found.Problems[0].Message, c.says) {
			t.Errorf("%q: want a %s with a problem about %s, got %+v", c.text, c.kind, c.says, found)
		}
	}
	checkRefused(t, "give one of scenario", "validate", "--kind", "daemon", example(t, "daemon.yaml"))
	if found := invokeJSON[validations](t, exitBadInput, "validate", "--kind", "scenario", testenv.File(t, "f.yaml", "version: 1\njobs: []")).Files[0]; found.Kind != "scenario" {
		t.Errorf("--kind is not heeded: %+v", found)
	}
}
