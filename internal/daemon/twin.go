package daemon

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/modelstore"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/twin"
)

// What the twin has learned is in these files of the state folder.
const knowledgeFile, correctionFile = "twin.yaml", "correction.json"

type storedKnowledge struct {
	Place                    input.Place      `yaml:"-"`
	Version                  yamlfile.At[int] `yaml:"version"`
	Corrected                bool             `yaml:"corrected,omitempty"` // by the model in correctionFile
	scenario.CalibrationSpec `yaml:",inline"`
}

// recallKnowledge gives what an earlier run has learned, or else what the configuration says. Damage costs only the learning.
func (d *Daemon) recallKnowledge() twin.Knowledge {
	configured := twin.Knowledge{Calibration: d.options.Config.Calibration, Error: d.options.Config.TwinError}
	if _, err := os.Stat(filepath.Join(d.options.State, knowledgeFile)); errors.Is(err, fs.ErrNotExist) {
		return configured
	}
	k, err := readKnowledge(d.options.State)
	if err != nil {
		d.options.Log.Warn("what the twin had learned cannot be read, so it learns again", "error", err)
		return configured
	}
	return k
}

func readKnowledge(state string) (k twin.Knowledge, _ error) {
	path := filepath.Join(state, knowledgeFile)
	stored := storedKnowledge{Place: input.Place{File: path, Line: 1}}
	text, err := input.Read(path, input.Place{}, input.MaxDocumentBytes)
	if err == nil {
		err = cmp.Or(yamlfile.Decode(path, text, &stored), yamlfile.CheckVersion(stored.Version, stored.Place, "twin's file"))
	}
	if err == nil {
		k.Calibration, k.Error, err = stored.Build()
	}
	if err == nil && stored.Corrected {
		if k.Correction, err = modelstore.Read(filepath.Join(state, correctionFile)); err == nil {
			err = twin.CheckCorrection(k.Correction)
		}
	}
	return k, err
}

func writeKnowledge(state string, k twin.Knowledge) error {
	if k.Correction != nil {
		text, err := k.Correction.Encode()
		if err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(state, correctionFile), text, 0o600); err != nil {
			return err
		}
	}
	text, err := yamlfile.Encode(storedKnowledge{Version: yamlfile.Of(1), Corrected: k.Correction != nil, CalibrationSpec: scenario.DescribeCalibration(k.Calibration, k.Error)})
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(state, knowledgeFile), text, 0o600)
}

// keepKnowledge stores what a plan has added to the knowledge that it began with.
func (d *Daemon) keepKnowledge(before, after twin.Knowledge) {
	if slices.Equal(before.Calibration, after.Calibration) && before.Correction == after.Correction && before.Error == after.Error {
		return
	}
	if err := writeKnowledge(d.options.State, after); err != nil {
		d.options.Log.Warn("what the twin has learned cannot be stored, and will be lost at a restart", "error", err)
	}
}

// TwinStatus is what the twin has learned, and how well that holds.
type TwinStatus struct {
	Wrong       string         `json:"wrong,omitempty"`
	Trouble     string         `json:"trouble,omitempty"`
	Error       float64        `json:"error"`
	Calibration []RegimeStatus `json:"calibration"`
	Corrected   bool           `json:"corrected"`
	Fits        int            `json:"fits"`
	Forecasts   int            `json:"forecasts"`
	Covered     int            `json:"covered"`
}

// RegimeStatus is what collectives cost from some size on.
type RegimeStatus struct {
	FromBytes   int64   `json:"from_bytes"`
	Efficiency  float64 `json:"efficiency"`
	LatencyS    float64 `json:"latency_s"`
	PerMessageS float64 `json:"per_message_s"`
}

func twinStatus(s twin.Standing) TwinStatus {
	status := TwinStatus{s.Wrong, s.Trouble, s.Error, []RegimeStatus{}, s.Correction != nil, s.Fits, s.Forecasts, s.Covered}
	for _, r := range s.Calibration {
		status.Calibration = append(status.Calibration, RegimeStatus{int64(r.From), r.Efficiency, float64(r.Latency), float64(r.PerMessage)})
	}
	return status
}

// A JobForecast is an iteration time, with the interval that holds nine outcomes in ten if the twin could afford the runs for one.
type JobForecast struct {
	IterationS    float64  `json:"iteration_s"`
	LowS          *float64 `json:"low_s"`
	HighS         *float64 `json:"high_s"`
	ComputeFactor float64  `json:"compute_factor"`
}

func jobForecast(s twin.Standing, name string) *JobForecast {
	r, known := s.Jobs[name]
	if !known || math.IsInf(float64(max(r.Mean, r.High)), 1) {
		return nil
	}
	f := &JobForecast{IterationS: float64(r.Mean), ComputeFactor: cmp.Or(s.Compute[name], 1)}
	if r.High > 0 {
		f.LowS, f.HighS = new(float64(r.Low)), new(float64(r.High))
	}
	return f
}
