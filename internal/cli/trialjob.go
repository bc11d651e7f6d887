package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/jobfile"
	"github.com/autopilot/autopilot/internal/training"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// usualWorkers is as many GPUs as a quick answer allows.
const usualWorkers = 256

// A presetJob has zero workers for as many as are usual.
type presetJob struct {
	model, origin string
	workers       int
}

// extraJobs are those of --job, and of any other workload files.
type extraJobs struct {
	presets   []presetJob
	paths     []string
	workloads jobfile.Import
}

// A jobEntry is a job as YAML, and what its faults are blamed on.
type jobEntry struct{ text, origin string }

func (e *extraJobs) addFlag(flags *pflag.FlagSet) {
	flags.Var(&checkedFlag{kind: "MODEL[=GPUS]|FILE", set: func(text string) error {
		if _, err := os.Stat(text); err == nil {
			e.paths = append(e.paths, text)
			return nil
		}
		model, gpus, counted := strings.Cut(text, "=")
		workers, err := strconv.Atoi(gpus)
		if model == "" || counted && (err != nil || workers < 1) || strings.ContainsAny(model, "./") {
			return errors.New("write it like resnet50 or llama3-8b=64, or name a file that exists")
		}
		e.presets = append(e.presets, presetJob{model, "--job " + text, workers})
		return nil
	}}, "job", "add a job to the fabric: a preset such as llama3-8b=64, or a workload that import reads")
}

// entries gives the jobs for a fabric, or for nil, with so many free GPUs. Presets with no size share those that the others leave.
func (e *extraJobs) entries(topology *fabric.Topology, gpus int) (entries []jobEntry, _ error) {
	if err := e.readWorkloads(); err != nil {
		return nil, err
	}
	e.workloads.Fit(topology)
	for _, job := range e.workloads.Jobs {
		entries, gpus = append(entries, jobEntry{job.Entry(), job.Place.String()}), gpus-job.Workers
	}
	unsized, uses := 0, map[string]int{}
	for _, job := range e.presets {
		if _, others := training.FindModel(job.model); others != nil { // before a lack of GPUs hides that
			return nil, input.Flag(job.origin).Errorf("there is no model %.40q, and here the flag adds a job; did you mean %q? The choices are %s",
				job.model, input.Nearest(job.model, others), strings.Join(others, ", "))
		}
		if gpus -= job.workers; job.workers == 0 {
			unsized++
		}
	}
	for _, job := range e.presets {
		name := job.model
		if uses[name]++; uses[name] > 1 {
			name += "-" + strconv.Itoa(uses[name])
		}
		if job.workers == 0 {
			job.workers = max(min(gpus/unsized, usualWorkers), 1)
		}
		entries = append(entries, jobEntry{fmt.Sprintf("{name: %s, model: %s, workers: %d}", yamlfile.Quote(name), yamlfile.Quote(job.model), job.workers), job.origin})
	}
	return entries, nil
}

func (e *extraJobs) readWorkloads() error {
	for _, path := range e.paths {
		data, err := input.ReadBytes(path, input.Place{}, input.MaxTableBytes)
		if err != nil {
			return err
		}
		if format, err := e.workloads.Add(path, data); err != nil {
			return err
		} else if format == "" {
			return input.Place{File: path}.Errorf("this is not a workload that autopilot reads; give %s", jobfile.Known)
		}
	}
	return e.workloads.Finish()
}

func addingJobs(entries []jobEntry) (edits []yamlfile.Edit) {
	for _, entry := range entries {
		edits = append(edits, yamlfile.Edit{Origin: entry.origin, Path: []string{"jobs", yamlfile.Append}, Value: entry.text})
	}
	return edits
}

func (a *analysis) addJobFlag(flags *pflag.FlagSet, changes *editList) {
	a.extra, a.changes = &extraJobs{}, changes
	a.extra.addFlag(flags)
}

// addExtraJobs puts them in the scenario, before any change. A bare fabric gets one, unless the changes bring their own traffic.
func (a *analysis) addExtraJobs() error {
	edited := func(prefix string) bool {
		return slices.ContainsFunc(a.changes.edits, func(e yamlfile.Edit) bool { return strings.HasPrefix(e.Path[0], prefix) })
	}
	isBare, addsTraffic := a.scenario.IsBare(), edited("jobs") || edited("flows")
	if isBare && len(a.scenario.Topology.Hosts) == 0 && !a.scenario.Imported.IsWAN && !edited("demands") {
		if err := a.addTrialHosts(); err != nil {
			return err
		}
	}
	free := countFabric(a.scenario.Topology).GPUs
	if read := a.scenario.Imported; read != nil {
		free = read.JoinedGPUs
	}
	for _, job := range a.scenario.Jobs {
		free -= len(job.Ranks)
	}
	if len(a.extra.presets)+len(a.extra.paths) == 0 && isBare && free > 0 && !addsTraffic {
		a.extra.presets = []presetJob{{model: jobfile.UsualModel, origin: "the trial job"}}
		a.remark([]string{fmt.Sprintf("The fabric has no jobs, so %s runs on its first %s; --job chooses another.", jobfile.UsualModel, english.Count(min(free, usualWorkers), "GPU"))})
	}
	entries, err := a.extra.entries(a.scenario.Topology, free)
	if err != nil || len(entries) == 0 {
		return err
	}
	a.remark(fateNotes(a.extra.workloads.Assumed.Sentences(), a.extra.workloads.SetAside.Sentences()))
	if err := checkOutputs(a.extra.paths, a.htmlPath, a.csvPath); err != nil {
		return err
	}
	a.scenario, err = a.scenario.With(addingJobs(entries)...)
	return err
}
