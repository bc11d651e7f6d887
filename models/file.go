package models

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/neural"
)

// fileVersion 1 is the first.
const fileVersion = 1

// The kinds of model.
const (
	ForecasterKind = "forecaster" // forecasts traffic matrices; see [Forecaster]
	CorrectionKind = "correction" // corrects the flow engine's times of jobs
	ShortlistKind  = "shortlist"  // ranks the moves of pins that the twin is to judge
	CriticKind     = "critic"     // advises ECN and DCQCN settings
	PlacementKind  = "placement"  // ranks the placements of a job that the twin is to judge
	ColocationKind = "colocation" // chooses cores for network functions
	OverloadKind   = "overload"   // tells whether network functions overload a core
)

// A Card says what a model is, and how it came about.
type Card struct {
	Kind     string   `json:"kind"`
	Inputs   []string `json:"inputs"`
	Training Training `json:"training"`
	HeldOut  Score    `json:"held_out"`
}

// Training describes what a model was fitted to.
type Training struct {
	Data    string `json:"data"`
	Samples int    `json:"samples"`
	Seed    uint64 `json:"seed"`
}

// A Score is a model's result on some data, beside that of the best unlearned method. Lower is better.
type Score struct {
	Data          string  `json:"data"`
	Measure       string  `json:"measure"`
	Value         float64 `json:"value"`
	Baseline      string  `json:"baseline"`
	BaselineValue float64 `json:"baseline_value"`
}

// Wins reports whether the model did better than the unlearned method.
func (s Score) Wins() bool { return s.Value < s.BaselineValue }

// A File is a trained model of any kind, as it is stored. Nothing modifies it.
type File struct {
	Card
	weights //nolint:unused // reached through hidden.In
}

type weights = hidden.Field[[]neural.Layer] //nolint:unused // reached through hidden.In

// The checksum is of this struct's JSON, so the order of its keys is a part of the format, and a new key must be omitted when it is empty.
type storedFile struct {
	Version int `json:"version"`
	Card
	SHA256 string         `json:"sha256"` // of the compact JSON in which this is empty
	Layers []neural.Layer `json:"layers"`
}

func newFile(card Card, layers []neural.Layer) *File {
	file := &File{Card: card}
	*hidden.In(file) = layers
	return file
}

func (s storedFile) checksum() (string, error) {
	s.SHA256 = ""
	text, err := json.Marshal(s)
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// Encode gives the file's text, which is JSON.
func (f *File) Encode() (text []byte, err error) {
	stored := storedFile{Version: fileVersion, Card: f.Card, Layers: *hidden.In(f)}
	if stored.SHA256, err = stored.checksum(); err != nil {
		return nil, errors.New("the model has a weight or a score that is not finite; train it on other data")
	}
	text, err = json.Marshal(stored)
	return append(bytes.Replace(text, []byte(`,"layers":`), []byte(",\n\"layers\":"), 1), '\n'), err // the first line is for people
}

// MarshalBinary is [File.Encode], so that a model can be a part of something that is stored.
func (f *File) MarshalBinary() ([]byte, error) { return f.Encode() }

// UnmarshalBinary is [Decode].
func (f *File) UnmarshalBinary(text []byte) error {
	read, err := Decode(text)
	if err == nil {
		*f = *read
	}
	return err
}

// Decode reads what [File.Encode] wrote, however its JSON has been laid out since.
func Decode(text []byte) (*File, error) {
	var stored storedFile
	err := json.Unmarshal(text, &stored)
	if stored.Version > fileVersion {
		return nil, fmt.Errorf("the model file has version %d, and this autopilot reads up to %d; upgrade autopilot", stored.Version, fileVersion)
	}
	if err != nil || stored.Version < 1 || stored.Kind == "" {
		return nil, errors.New("this is not a whole model file; copy it again, or make one with `autopilot train`")
	}
	if sum, err := stored.checksum(); err != nil || sum != stored.SHA256 {
		return nil, errors.New("the model file was damaged or edited, as its checksum is wrong; copy it again, or make one with `autopilot train`")
	}
	return newFile(stored.Card, stored.Layers), nil
}
