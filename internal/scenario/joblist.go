package scenario

import (
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// maxJobs bounds a job list.
const maxJobs = 10_000

// A JobList is what a scheduler publishes: the `jobs` of a scenario and nothing else.
type JobList struct {
	Version yamlfile.At[int] `yaml:"version"`
	Jobs    []jobSpec        `yaml:"jobs"`
}

type jobSpec struct {
	Place   input.Place           `yaml:"-"`
	Name    string                `yaml:"name"`
	Hosts   []yamlfile.At[string] `yaml:"hosts,omitempty"`
	Workers int                   `yaml:"workers,omitempty"`
	Steps   []stepSpec            `yaml:"steps"`
}

// ParseJobs reads a job list that came from the named source.
func ParseJobs(source string, text []byte, topology *fabric.Topology) ([]fabric.Job, error) {
	var list JobList
	if err := yamlfile.Decode(source, text, &list); err != nil {
		return nil, err
	}
	if err := yamlfile.CheckVersion(list.Version, input.Place{File: source, Line: 1}, "job list"); err != nil {
		return nil, err
	}
	return list.build(topology)
}

// MarshalJSON writes the list in the form that ParseJobs reads.
func (l JobList) MarshalJSON() ([]byte, error) {
	text, err := yaml.Marshal(l)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}

// build makes the jobs, and fills in the hosts of those that give only a number of workers.
func (l JobList) build(topology *fabric.Topology) ([]fabric.Job, error) {
	if len(l.Jobs) > maxJobs {
		return nil, l.Jobs[maxJobs].Place.Errorf("there are more than %d jobs; leave out those that send nothing", maxJobs)
	}
	if err := l.place(topology); err != nil {
		return nil, err
	}
	table := routing.New(topology, topology.Capacities(), fabric.Settings{})
	nextGPU, names := make([]int, len(topology.Hosts)), map[string]bool{}
	var jobs []fabric.Job
	for i := range l.Jobs {
		spec := &l.Jobs[i]
		if spec.Name == "" || names[spec.Name] {
			return nil, spec.Place.Errorf("a job's name is missing or used twice (%q); give each job its own `name`", spec.Name)
		}
		names[spec.Name] = true
		b := jobBuilder{topology: topology, nextGPU: nextGPU, job: fabric.Job{Name: spec.Name}}
		if err := b.build(spec, table); err != nil {
			return nil, err
		}
		jobs = append(jobs, b.job)
	}
	return jobs, nil
}

// place gives each unplaced job the first GPUs that no job names.
func (l JobList) place(topology *fabric.Topology) error {
	used := make([]int, len(topology.Hosts))
	for i := range l.Jobs {
		for _, name := range slices.Concat(l.Jobs[i].Hosts, l.Jobs[i].servers()) {
			host, err := findHost(topology, name)
			if err != nil {
				return err
			}
			used[host]++
		}
	}
	host := 0
	for i := range l.Jobs {
		spec := &l.Jobs[i]
		if (len(spec.Hosts) == 0) == (spec.Workers == 0) && (spec.Workers == 0 || spec.Workers != len(spec.Hosts)) {
			return spec.Place.Errorf("job %q needs either `hosts`, in rank order, or a number of `workers`; give one of them", spec.Name)
		}
		for len(spec.Hosts) < spec.Workers {
			if host == len(used) {
				return spec.Place.Errorf("job %q needs %d GPUs but only %d are free; add hosts or give it fewer workers", spec.Name, spec.Workers, len(spec.Hosts))
			}
			if used[host] >= topology.Hosts[host].GPUs {
				host++
				continue
			}
			used[host]++
			spec.Hosts = append(spec.Hosts, yamlfile.At[string]{Value: topology.Hosts[host].Name, Place: spec.Place})
		}
	}
	return nil
}
