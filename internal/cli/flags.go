package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/autopilot/autopilot/fabric"
)

// A checkedFlag is a flag whose text goes through a function.
type checkedFlag struct {
	kind, text string
	set        func(string) error
}

func (f *checkedFlag) Type() string   { return f.kind }
func (f *checkedFlag) String() string { return f.text }

func (f *checkedFlag) Set(text string) error {
	f.text = text
	return f.set(text)
}

func secondsFlag(into *fabric.Seconds) *checkedFlag {
	return &checkedFlag{kind: "time", set: func(text string) error {
		if err := into.UnmarshalText([]byte(text)); err != nil || *into > 0 {
			return err
		}
		return errors.New("give a time above zero")
	}}
}

// numberFlag accepts a number in a closed range. What into holds, unless it is zero, is the default.
func numberFlag(into *float64, least, most float64) *checkedFlag {
	f := &checkedFlag{kind: "number", set: func(text string) (err error) {
		if *into, err = strconv.ParseFloat(text, 64); err != nil || !(*into >= least && *into <= most) {
			return fmt.Errorf("give a number from %s to %s", strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64))
		}
		return nil
	}}
	if *into != 0 {
		f.text = strconv.FormatFloat(*into, 'g', -1, 64)
	}
	return f
}

// countFlag accepts a whole number from 1 up.
func countFlag(into *int, most int) *checkedFlag {
	return &checkedFlag{kind: "count", set: func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < 1 || *into > most {
			return fmt.Errorf("give a whole number from 1 to %d", most)
		}
		return nil
	}}
}

// choiceFlag accepts one of some words. What into holds is the default.
func choiceFlag(into *string, choices ...string) *checkedFlag {
	return &checkedFlag{kind: strings.Join(choices, "|"), text: *into, set: func(text string) error {
		if *into = text; !slices.Contains(choices, text) {
			return fmt.Errorf("use one of %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

func speedFlag(into *float64) *checkedFlag { return numberFlag(into, 0.001, 100_000) }
