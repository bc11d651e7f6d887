package scenario

import (
	"cmp"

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
func ParseJobs(source string, text []byte, topology *fabric.Topology, edits ...yamlfile.Edit) (list JobList, jobs []fabric.Job, err error) {
	if err := yamlfile.Decode(source, text, &list, edits...); err != nil {
		return list, nil, err
	}
	if err := yamlfile.CheckVersion(list.Version, input.Place{File: source, Line: 1}, "job list"); err != nil {
		return list, nil, err
	}
	jobs, err = list.build(topology, topology.Capacities(), nil)
	return list, jobs, err
}

// JobListProblems is [yamlfile.Problems] for the keys and quantities of a job list. All else depends on the topology.
func JobListProblems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[JobList](path, text, []string{"version"}, func(edits ...yamlfile.Edit) error {
		var list JobList
		err := yamlfile.Decode(path, text, &list, edits...)
		return cmp.Or(err, yamlfile.CheckVersion(list.Version, input.Place{File: path, Line: 1}, "job list"))
	})
}

// JobListSchema is the JSON Schema of a job list.
func JobListSchema() []byte {
	return yamlfile.Schema[JobList]("A list of running jobs, for an autopilot daemon")
}

// MarshalJSON writes the list in the form that ParseJobs reads.
func (l JobList) MarshalJSON() ([]byte, error) { return yamlfile.EncodeJSON(l) }

// build makes the jobs, and fills in the hosts of those that give only a number of workers.
// Such a job stays where it is among the earlier ones, if it still fits there.
func (l JobList) build(topology *fabric.Topology, capacity []fabric.BitRate, earlier []jobSpec) ([]fabric.Job, error) {
	if len(l.Jobs) > maxJobs {
		return nil, l.Jobs[maxJobs].Place.Errorf("there are more than %d jobs; leave out those that send nothing", maxJobs)
	}
	for i := range l.Jobs {
		l.Jobs[i].keepPlace(topology, earlier)
	}
	if err := l.place(topology, capacity); err != nil {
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
