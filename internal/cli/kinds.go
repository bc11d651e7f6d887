package cli

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"

	"github.com/autopilot/autopilot/internal/agent"
	"github.com/autopilot/autopilot/internal/campaign"
	"github.com/autopilot/autopilot/internal/colocate"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/embedding"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/parallelize"
	"github.com/autopilot/autopilot/internal/placing"
	"github.com/autopilot/autopilot/internal/policyspec"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// A documentKind is one of the files that people write.
type documentKind struct {
	name     string
	verdict  string // on a file without problems
	problems func(path string, text []byte) ([]error, bool)
	schema   func() []byte
}

// An agent comes before a daemon, whose configuration also has `tls` but never that alone.
var documentKinds = []documentKind{
	{"scenario", "a valid scenario", scenario.Problems, scenario.Schema},
	{"agent", "a valid configuration of an agent", agent.Problems, agent.Schema},
	{"config", "a valid configuration of a daemon", config.Problems, config.Schema},
	{"campaign", "a valid campaign", campaign.Problems, campaign.Schema},
	{"profile", "a valid profile", profile.Problems, profile.Schema},
	{"jobs", "a job list with valid keys; to check the rest, give it a `topology`, which makes it a scenario", scenario.JobListProblems, scenario.JobListSchema},
	{"settings", "a valid file of a policy's settings", policyspec.Problems, policyspec.Schema},
	{"placement", "a valid file of placement's settings", placing.SettingsProblems, placing.SettingsSchema},
	{"training", "a valid training problem", parallelize.Problems, parallelize.Schema},
	{"chains", "a valid file of chains", colocate.Problems, colocate.Schema},
	{"requests", "a valid file of requests, if the substrate has the hosts that it names", embedding.Problems, embedding.Schema},
}

// ownFiles are those that only autopilot writes, by how they begin.
var ownFiles = []struct {
	name, use string
	mark      *regexp.Regexp
}{
	{"recording", "open it with `autopilot replay`", regexp.MustCompile(`^` + recording.Signature)},
	{"journal", "a daemon checks it at its start", regexp.MustCompile(`^{"version":\d+,"lineage":`)},
	{"model", "`autopilot models` checks it", regexp.MustCompile(`^{\s*"version":\s*\d+,\s*"kind":`)},
	{"plan", "`autopilot apply` checks it", regexp.MustCompile(`^{\s*"version":\s*\d+,\s*"policy":\s*"\w*",\s*"mode":`)},
	{"state", "it is checked by the command that keeps it", regexp.MustCompile(`^{"version":\d+,"(time|since|reservations|id)":|^version: \d+\n(processes|corrected):`)},
}

func documentKindNamed(kinds []documentKind, name string) *documentKind {
	if at := slices.IndexFunc(kinds, func(kind documentKind) bool { return kind.name == name || kind.name+"uration" == name }); at >= 0 {
		return &kinds[at]
	}
	return nil
}

func kindNames(kinds []documentKind) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.name)
	}
	return english.List(names, len(names))
}

// readDocument reads a file and, unless it is given, tells its kind.
func readDocument(path string, given *documentKind) (*documentKind, []byte, error) {
	for _, own := range ownFiles {
		if given == nil && own.mark.Match(beginningOf(path)) {
			return &documentKind{name: own.name}, nil, input.Place{File: path}.Errorf("autopilot wrote this %s file, and validate is for those that people write; %s", own.name, own.use)
		}
	}
	text, err := scenario.Read(path)
	if given == nil {
		given = kindOf(text)
	}
	return given, text, err
}

// beginningOf gives nothing for a pipe, which can be read only once.
func beginningOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	beginning := make([]byte, 256)
	count, _ := file.Read(beginning) // the reading of the whole says what is wrong
	return beginning[:count]
}

var namesPlacement = regexp.MustCompile(`(?m)^[^#]*\bpolicy["']?\s*:\s*["']?` + placing.Name + `\b`)

// kindOf is the first of the kinds that know the most of a file's keys, so that a mistyped one does not change it.
func kindOf(text []byte) *documentKind {
	keys, _ := yamlfile.Outline(text)
	if slices.Equal(slices.Sorted(slices.Values(keys)), []string{"jobs", "version"}) {
		return documentKindNamed(documentKinds, "jobs")
	}
	if slices.Contains(keys, "policy") && namesPlacement.Match(text) {
		return documentKindNamed(documentKinds, "placement")
	}
	best, most := &documentKinds[0], 0
	for i, kind := range documentKinds {
		var schema struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}
		_ = json.Unmarshal(kind.schema(), &schema) // it has just been written
		if known := len(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return schema.Properties[key] == nil })); known > most {
			best, most = &documentKinds[i], known
		}
	}
	return best
}
