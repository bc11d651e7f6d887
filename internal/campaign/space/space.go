// Package space is the parameters of a campaign: how they are written, and what a point among them means.
package space

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/models/bayes"
)

const (
	maxParameters = 30
	maxChoices    = 64
	maxNameBytes  = 200
)

// A Spec is one parameter as it is written.
type Spec struct {
	Place   input.Place           `yaml:"-"`
	Min     yamlfile.At[Quantity] `yaml:"min"`
	Max     yamlfile.At[Quantity] `yaml:"max"`
	Log     bool                  `yaml:"log"`
	Integer bool                  `yaml:"integer"`
	Choices []string              `yaml:"choices"`
	Set     []string              `yaml:"set"`
}

// A Parameter is one thing that varies.
type Parameter struct {
	bayes.Parameter
	Place   input.Place
	Unit    Unit
	Options []string // if it is categorical
	// Keys are what it sets in the objective. By default that is just its name.
	Keys []string
}

// A Space has its parameters in the order of their names.
type Space []Parameter

// Build checks the specs, which are in the file at place.
func Build(specs map[string]Spec, place input.Place) (space Space, err error) {
	if len(specs) == 0 || len(specs) > maxParameters {
		return nil, place.Errorf("the campaign has %d parameters; give 1 to %d, like `parameters: {x: {min: 0, max: 1}}`", len(specs), maxParameters)
	}
	setBy := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		spec := specs[name]
		p := Parameter{Parameter: bayes.Parameter{Name: name}, Place: cmp.Or(spec.Place, place), Keys: spec.Set}
		if len(p.Keys) == 0 {
			p.Keys = []string{name}
		}
		if problem := p.read(spec); problem != "" {
			return nil, p.Place.Errorf("the parameter %.60q %s", name, problem)
		}
		for _, key := range p.Keys {
			if other, taken := setBy[key]; taken {
				return nil, p.Place.Errorf("%.60q is set by both %.60q and %.60q; keep one", key, other, name)
			}
			setBy[key] = name
		}
		space = append(space, p)
	}
	return space, nil
}

// read returns what is wrong, with its remedy.
func (p *Parameter) read(spec Spec) string {
	least, most := spec.Min.Value, spec.Max.Value
	p.Min, p.Max, p.Log, p.Unit, p.Options, p.Choices = least.Number, most.Number, spec.Log, most.Unit, spec.Choices, len(spec.Choices)
	p.Integer = spec.Integer || p.Unit == Bytes
	switch isRange := spec.Min.Given() || spec.Max.Given() || spec.Log || spec.Integer; {
	case p.Name == "" || len(p.Name) > maxNameBytes:
		return fmt.Sprintf("has no usable name; give 1 to %d bytes", maxNameBytes)
	case p.Choices > maxChoices || len(slices.Compact(slices.Sorted(slices.Values(p.Options)))) < p.Choices:
		return fmt.Sprintf("repeats a choice or has too many; give up to %d different ones", maxChoices)
	case isRange == (p.Choices > 0) || isRange && (!spec.Min.Given() || !spec.Max.Given()):
		return "is neither a range nor a list; write it like {min: 1ms, max: 9ms} or {choices: [a, b]}"
	case !isRange:
	case least.Unit != most.Unit && least != Quantity{}:
		return fmt.Sprintf("goes from %v to %v; give both ends the same kind of unit", least, most)
	case p.Min >= p.Max:
		return fmt.Sprintf("goes from %v to %v; give a min below its max", least, most)
	case p.Log && p.Min <= 0:
		return "is log-scaled; give it a min above zero"
	case p.Integer && (p.Min != math.Trunc(p.Min) || p.Max != math.Trunc(p.Max) || max(-p.Min, p.Max) > 1e15):
		return "is an integer; give it whole numbers, up to 1e15, as its ends"
	}
	return ""
}

// Describe says in full what the parameter may be.
//
// Campaigns' folders hold the text and are resumed only if it is the same to the letter, so its wording is a stored format.
func (p *Parameter) Describe() string {
	text := fmt.Sprintf("%s to %s", Quantity{p.Min, p.Unit}.Exact(), Quantity{p.Max, p.Unit}.Exact())
	if p.Choices > 0 {
		text = fmt.Sprintf("one of %q", p.Options)
	}
	if p.Integer && p.Unit != Bytes {
		text += ", whole"
	}
	if p.Log {
		text += ", log-scaled"
	}
	if !slices.Equal(p.Keys, []string{p.Name}) {
		text += fmt.Sprintf(", setting %q", p.Keys)
	}
	return text
}

// Parse reads a value of the parameter.
func (p *Parameter) Parse(text string) (float64, error) {
	q := Quantity{Number: float64(slices.Index(p.Options, text))}
	if p.Choices == 0 && q.UnmarshalText([]byte(text)) != nil || q.Unit != p.Unit && q.Number != 0 || !p.holds(q.Number) {
		return 0, fmt.Errorf("%.40q is no value of %s; give %s", text, p.Name, p.Describe())
	}
	return q.Number, nil
}

func (p *Parameter) holds(number float64) bool {
	if p.Choices > 0 {
		return number >= 0 && number < float64(p.Choices) && number == math.Trunc(number)
	}
	return number >= p.Min && number <= p.Max && (!p.Integer || number == math.Trunc(number))
}

// At gives the value that lies a part of the way through the parameter's range.
func (p *Parameter) At(part float64) float64 {
	number := p.Min + part*(p.Max-p.Min)
	switch {
	case p.Choices > 0:
		return min(math.Floor(part*float64(p.Choices)), float64(p.Choices-1))
	case p.Log:
		number = p.Min * math.Pow(p.Max/p.Min, part)
	}
	if p.Integer {
		number = math.Round(number)
	}
	return min(max(number, p.Min), p.Max)
}

// Part is the inverse of At.
func (p *Parameter) Part(number float64) float64 {
	switch {
	case p.Choices > 0:
		return (number + 0.5) / float64(p.Choices)
	case p.Log:
		return math.Log(number/p.Min) / math.Log(p.Max/p.Min)
	}
	return (number - p.Min) / (p.Max - p.Min)
}

// Holds reports whether a point is in the space.
func (s Space) Holds(point bayes.Point) bool {
	for i := range min(len(s), len(point)) {
		if !s[i].holds(point[i]) {
			return false
		}
	}
	return len(s) == len(point)
}

// Find gives the position of a parameter whose name is written at some place.
func (s Space) Find(name yamlfile.At[string]) (int, error) {
	var names []string
	for i := range s {
		if names = append(names, s[i].Name); s[i].Name == name.Value {
			return i, nil
		}
	}
	return 0, name.Place.Errorf("there is no parameter %.60q; did you mean %q?", name.Value, input.Nearest(name.Value, names))
}

// A Value is one parameter at one point.
type Value struct {
	*Parameter
	Number float64 // in the parameter's unit, or the position of its choice
}

// Values are all the parameters at one point.
type Values []Value

// Values takes a point that the space holds.
func (s Space) Values(point bayes.Point) Values {
	values := make(Values, len(s))
	for i := range s {
		values[i] = Value{&s[i], point[i]}
	}
	return values
}

// Exact writes the value as a file would have it.
func (v Value) Exact() string {
	if v.Choices > 0 {
		return v.Options[int(v.Number)]
	}
	return Quantity{v.Number, v.Unit}.Exact()
}

func (v Value) String() string {
	if v.Choices > 0 {
		return v.Exact()
	}
	return Quantity{v.Number, v.Unit}.String()
}

// MarshalJSON gives a number in the parameter's unit. A choice is text, unless it reads as a number, true or false.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Choices == 0 {
		return []byte(Quantity{Number: v.Number}.Exact()), nil
	}
	if choice := v.Exact(); json.Valid([]byte(choice)) && strings.IndexAny(choice, "-0123456789tf") == 0 {
		return []byte(choice), nil
	}
	return json.Marshal(v.Exact())
}

// MarshalJSON gives an object with the parameters' names.
func (values Values) MarshalJSON() ([]byte, error) {
	byName := map[string]Value{}
	for _, v := range values {
		byName[v.Name] = v
	}
	return json.Marshal(byName)
}

// Edits set the keys that begin with a prefix, which is cut off. Errors in them are blamed on their parameters.
func (values Values) Edits(prefix string) (edits []yamlfile.Edit) {
	for _, v := range values {
		for _, key := range v.Keys {
			if rest, has := strings.CutPrefix(key, prefix); has {
				edits = append(edits, yamlfile.Edit{Origin: fmt.Sprintf("%v: %s=%s", v.Place, key, v.Exact()), Path: strings.Split(rest, "."), Value: v.Exact()})
			}
		}
	}
	return edits
}
