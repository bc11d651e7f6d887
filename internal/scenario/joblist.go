package scenario

import (
	"cmp"
	"slices"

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

// ParseJobs reads a job list that came from the named source.
func ParseJobs(source string, text []byte, topology *fabric.Topology) (list JobList, jobs []fabric.Job, err error) {
	if err := yamlfile.Decode(source, text, &list); err != nil {
		return list, nil, err
	}
	if err := yamlfile.CheckVersion(list.Version, input.Place{File: source, Line: 1}, "job list"); err != nil {
		return list, nil, err
	}
	jobs, err = list.build(topology)
	return list, jobs, err
}

// MarshalJSON writes the list in the form that ParseJobs reads.
func (l JobList) MarshalJSON() ([]byte, error) { return yamlfile.EncodeJSON(l) }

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
		spec := &l.Jobs[i]
		for n, given := range slices.Concat(spec.Hosts, spec.servers()) {
			host, err := findHost(topology, given)
			if err != nil {
				return err
			}
			if used[host]++; n < len(spec.Hosts) {
				used[host] += spec.gpusEach() - 1
			}
		}
	}
	firstFree := 0
	for i := range l.Jobs {
		for firstFree < len(used) && used[firstFree] >= topology.Hosts[firstFree].GPUs {
			firstFree++
		}
		if err := l.Jobs[i].place(topology, used, firstFree); err != nil {
			return err
		}
	}
	for i := range l.Jobs {
		if err := l.Jobs[i].resize(topology, used); err != nil {
			return err
		}
	}
	return nil
}

// resize keeps a placed job's first GPUs or adds to them, and leaves its data parallelism to follow.
func (spec *jobSpec) resize(topology *fabric.Topology, used []int) error {
	if !spec.Resize.Given() {
		return nil
	}
	spec.Place, spec.Workers, spec.Resize = spec.Resize.Place, spec.Resize.Value, yamlfile.At[int]{}
	if spec.Hosts = spec.Hosts[:min(len(spec.Hosts), spec.Workers/spec.gpusEach())]; spec.Parallelism != nil {
		spec.Parallelism.Data = 0
	}
	return spec.place(topology, used, 0)
}

// place adds hosts until the job has its number of workers.
func (spec *jobSpec) place(topology *fabric.Topology, used []int, host int) error {
	each, workers := spec.gpusEach(), spec.Workers
	if len(spec.Hosts) == 0 {
		workers = cmp.Or(workers, spec.impliedWorkers())
	}
	switch {
	case workers == 0 && len(spec.Hosts) == 0:
		return spec.Place.Errorf("job %q has no GPUs; give its `hosts`, in rank order, or a number of `workers`", spec.Name)
	case workers%each != 0 || workers > 0 && workers < len(spec.Hosts)*each:
		return spec.Place.Errorf("job %q has %d workers, which does not fit %d hosts with gpus_per_host %d; make them agree", spec.Name, workers, len(spec.Hosts), each)
	}
	for len(spec.Hosts)*each < workers {
		if host == len(used) {
			return spec.Place.Errorf("job %q needs %d GPUs but only %d are free; add hosts or give it fewer workers", spec.Name, workers, len(spec.Hosts)*each)
		}
		if used[host]+each > topology.Hosts[host].GPUs {
			host++
			continue
		}
		used[host] += each
		spec.Hosts = append(spec.Hosts, name{Value: topology.Hosts[host].Name, Place: spec.Place})
	}
	return nil
}
