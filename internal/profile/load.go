package profile

import (
	"cmp"
	"embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// Default is the profile of a switch that names none, and NIC that of a NIC.
const (
	Default = "openconfig"
	NIC     = "nic"
)

// Interface is the blank for a NIC's name on its host.
const Interface = "interface"

const maxProfileBytes = 1 << 20

//go:embed builtin/*.yaml
var builtIn embed.FS

// BuiltIn lists the profiles that are part of the program.
func BuiltIn() (names []string) {
	files, _ := builtIn.ReadDir("builtin") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

// IsFile tells the path of a profile from a name.
func IsFile(name string) bool { return strings.ContainsAny(name, `./\`) }

var parsedBuiltIn = sync.OnceValue(func() map[string]*Profile {
	profiles := map[string]*Profile{}
	for _, name := range BuiltIn() {
		profiles[name] = &Profile{}
		if err := profiles[name].decodeBuiltIn(name); err != nil {
			panic(err) // the file is part of the program
		}
	}
	return profiles
})

// Load returns a built-in profile, or the one in a file. The caller must not modify it.
func Load(name string) (*Profile, error) { return LoadAt(name, input.Place{}) }

// LoadAt is Load for a name that was given at some place.
func LoadAt(name string, place input.Place) (*Profile, error) {
	if !IsFile(name) {
		return parsedBuiltIn()[cmp.Or(name, Default)], checkName(cmp.Or(name, Default), place)
	}
	text, err := input.Read(name, place, maxProfileBytes)
	if err != nil {
		return nil, err
	}
	p := &Profile{}
	return p, p.decode(name, text)
}

// Problems is [yamlfile.Problems] for a profile.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[Profile](path, text, []string{"version", "extends"}, func(edits ...yamlfile.Edit) error {
		return new(Profile).decode(path, text, edits...)
	})
}

// Schema is the JSON Schema of a profile.
func Schema() []byte { return yamlfile.Schema[Profile]("An autopilot profile of a kind of device") }

func checkName(name string, place input.Place) error {
	if slices.Contains(BuiltIn(), name) {
		return nil
	}
	return place.Errorf("there is no built-in profile %.40q; use one of %s", name, strings.Join(BuiltIn(), ", "))
}

func (p *Profile) decodeBuiltIn(name string) error {
	text, _ := builtIn.ReadFile("builtin/" + name + ".yaml") // the name has been checked
	return p.decode(name+".yaml", text)
}

// decode lays a profile over the one that it extends.
func (p *Profile) decode(file string, text []byte, edits ...yamlfile.Edit) error {
	var own Profile
	if err := yamlfile.Decode(file, text, &own, edits...); err != nil {
		return err
	}
	if err := yamlfile.CheckVersion(own.Version, input.Place{File: file, Line: 1}, "profile"); err != nil {
		return err
	}
	if base := own.Extends; base.Given() {
		if err := checkName(base.Value, base.Place); err != nil {
			return err
		}
		if err := p.decodeBuiltIn(base.Value); err != nil {
			return err
		}
	}
	names := p.Filled(own.Names)
	inherited := slices.DeleteFunc(p.Telemetry, func(s Source) bool {
		return slices.Contains(own.Without, s.Metric.Value) || slices.ContainsFunc(own.Telemetry, func(o Source) bool { return o.Metric.Value == s.Metric.Value })
	})
	if err := yamlfile.Decode(file, text, p, edits...); err != nil {
		return err
	}
	p.Names, p.Telemetry = names, slices.Concat(own.Telemetry, inherited)
	for i := range own.Telemetry {
		if err := own.Telemetry[i].check(); err != nil {
			return err
		}
	}
	return p.Writes.check(names)
}

// Blanks lists, in order, what a configuration may fill in this profile or a built-in one, so that one list of names serves a mixed fabric.
func (p *Profile) Blanks() []string {
	blanks := []string{"network_instance"} // gRIBI's
	for _, vendor := range append(slices.Collect(maps.Values(parsedBuiltIn())), p) {
		blanks = slices.AppendSeq(blanks, maps.Keys(vendor.Names))
		for _, knob := range vendor.Writes.Knobs {
			blanks = append(blanks, knob.Set.Blanks()...)
		}
	}
	slices.Sort(blanks)
	return slices.DeleteFunc(slices.Compact(blanks), func(blank string) bool { return blank == "port" })
}

// Filled returns the profile's names with others laid over them.
func (p *Profile) Filled(names map[string]string) Names {
	filled := Names{}
	maps.Copy(filled, p.Names)
	maps.Copy(filled, names)
	return filled
}
