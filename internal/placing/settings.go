package placing

import (
	"cmp"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// Name is the policy's, in a file of settings.
const Name = "placement"

// Settings are what a campaign can tune. Zero stands for a default.
type Settings struct {
	Unlearned bool
	// GapPrice is the slowdown that a job should accept so as to take the last seats of racks, and not empty racks.
	GapPrice float64
	// Care is how much a neighbour's GPU time counts beside the job's own.
	Care float64
	// Shortlist is how many candidates the twin plays. Searching and Judging scale the work of the search and of the twin.
	Shortlist          int
	Searching, Judging float64
}

func (s Settings) complete() Settings {
	return Settings{s.Unlearned, cmp.Or(s.GapPrice, 0.01), cmp.Or(s.Care, 1), cmp.Or(s.Shortlist, 4), cmp.Or(s.Searching, 1), cmp.Or(s.Judging, 1)}
}

type settingsFile struct {
	Place     input.Place          `yaml:"-"`
	Version   yamlfile.At[int]     `yaml:"version"`
	Policy    yamlfile.At[string]  `yaml:"policy"`
	Learn     yamlfile.At[bool]    `yaml:"learn"`
	GapPrice  yamlfile.At[float64] `yaml:"gap_price"`
	Care      yamlfile.At[float64] `yaml:"care"`
	Shortlist yamlfile.At[int]     `yaml:"shortlist"`
	Searching yamlfile.At[float64] `yaml:"searching_effort"`
	Judging   yamlfile.At[float64] `yaml:"judging_effort"`
}

// ParseSettings reads a file of settings, after some edits.
func ParseSettings(path string, text []byte, edits ...yamlfile.Edit) (Settings, error) {
	f := settingsFile{Place: input.Place{File: path, Line: 1}}
	if err := yamlfile.Decode(path, text, &f, edits...); err != nil {
		return Settings{}, err
	}
	err := yamlfile.CheckVersion(f.Version, f.Place, "file of settings")
	if err == nil && f.Policy.Value != Name {
		err = f.Place.Errorf("these settings are for the policy %.40q; give a file with `policy: %s`", f.Policy.Value, Name)
	}
	return Settings{!f.Learn.Or(true), f.GapPrice.Value, f.Care.Value, f.Shortlist.Value, f.Searching.Value, f.Judging.Value}, cmp.Or(err,
		within(f.GapPrice, "gap_price", 1e-6, 10), within(f.Care, "care", 1e-6, 100), within(f.Shortlist, "shortlist", 1, poolSize),
		within(f.Searching, "searching_effort", 1e-3, 100), within(f.Judging, "judging_effort", 1e-3, 100))
}

// SettingsProblems is [yamlfile.Problems] for a file of settings.
func SettingsProblems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[settingsFile](path, text, []string{"version", "policy"}, func(edits ...yamlfile.Edit) error {
		_, err := ParseSettings(path, text, edits...)
		return err
	})
}

// SettingsSchema is the JSON Schema of a file of settings.
func SettingsSchema() []byte {
	return yamlfile.Schema[settingsFile]("Settings of autopilot's placement")
}

// LoadSettings gives the defaults without a path.
func LoadSettings(path string, namedAt input.Place) (Settings, error) {
	if path == "" {
		return Settings{}, nil
	}
	text, err := input.Read(path, namedAt, input.MaxDocumentBytes)
	if err != nil {
		return Settings{}, err
	}
	return ParseSettings(path, text)
}

func within[T int | float64](value yamlfile.At[T], key string, least, most T) error {
	if value.Given() && value.Value != min(max(value.Value, least), most) {
		return value.Place.Errorf("%s is %v; give %v to %v", key, value.Value, least, most)
	}
	return nil
}
