package cli

import (
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/estimation"
	"github.com/autopilot/autopilot/internal/report"
)

type rangeOutput struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A jobEstimateOutput has null for what is unknown.
type jobEstimateOutput struct {
	Name              string       `json:"name"`
	Method            string       `json:"method"`
	PeriodS           *rangeOutput `json:"period_s"`
	VolumeBytes       *rangeOutput `json:"volume_bytes"`
	ComputeS          *rangeOutput `json:"compute_s"`
	ListedVolumeBytes float64      `json:"listed_volume_bytes"`
	ListedComputeS    float64      `json:"listed_compute_s"`
	CountedPeriodS    *float64     `json:"counted_period_s"`
	Samples           int          `json:"samples"`
	SampleIntervalS   float64      `json:"sample_interval_s"`
	SinceChangeS      float64      `json:"since_change_s,omitempty"`
	Lack              string       `json:"lack,omitempty"`
	NeededIntervalS   float64      `json:"needed_interval_s,omitempty"`
}

func threeDigits(x float64) float64 {
	if x <= 0 {
		return 0
	}
	unit := math.Pow(10, math.Floor(math.Log10(x))-2)
	return math.Round(x/unit) * unit
}

func roughTime(seconds float64) string { return fabric.Seconds(threeDigits(seconds)).String() }

func roughSize(bytes float64) string {
	unit := min(int(math.Log10(max(bytes, 1))/3), 4)
	return fmt.Sprintf("%.4g%s", threeDigits(bytes)/math.Pow(1000, float64(unit)), []string{"B", "kB", "MB", "GB", "TB"}[unit])
}

// text leaves out a range that is within 2%.
func (r *rangeOutput) text(format func(float64) string) string {
	switch {
	case r == nil:
		return "unknown"
	case r.Low > 0.98*r.Value && r.High < 1.02*r.Value:
		return format(r.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", format(r.Value), format(r.Low), format(r.High))
}

func describeJobEstimate(job estimation.Job) jobEstimateOutput {
	o := jobEstimateOutput{
		Name: job.Listed.Name, Method: "none", ListedVolumeBytes: job.ListedVolume, ListedComputeS: float64(job.ListedCompute),
		Samples: job.Samples, SampleIntervalS: float64(job.Interval), SinceChangeS: float64(job.SinceChange), Lack: job.Lack, NeededIntervalS: threeDigits(float64(job.Needs)),
	}
	if job.Counted > 0 {
		o.CountedPeriodS = new(float64(job.Counted))
	}
	if job.Method != "" {
		o.Method, o.PeriodS, o.ComputeS = string(job.Method), new(rangeOutput(job.Period)), new(rangeOutput(job.Compute))
		o.VolumeBytes = &rangeOutput{job.Scale.Value * job.ListedVolume, job.Scale.Low * job.ListedVolume, job.Scale.High * job.ListedVolume}
	}
	return o
}

func (e *estimator) showJobs() error {
	jobs, out := e.jobs.Jobs(), estimateOutput{Demands: []demandEstimateOutput{}}
	page := report.Page{Notes: []string{"A volume is the bytes in and out of one of the job's busiest NICs in an iteration."}}
	rows := [][]string{{"JOB", "PERIOD", "VOLUME", "LISTED", "COMPUTE", "LISTED", "FOUND BY"}}
	var periods [][]report.Cell
	for _, job := range jobs {
		o := describeJobEstimate(job)
		out.Jobs = append(out.Jobs, o)
		rows = append(rows, []string{o.Name, o.PeriodS.text(roughTime), o.VolumeBytes.text(roughSize), roughSize(o.ListedVolumeBytes), o.ComputeS.text(roughTime), roughTime(o.ListedComputeS), o.Method})
		if job.SinceChange > 0 {
			page.Notes = append(page.Notes, fmt.Sprintf("%s: its pace changed %s before the end, and only the time since then counts.", o.Name, roughTime(o.SinceChangeS)))
		}
		if job.IsSure() {
			periods = append(periods, []report.Cell{report.Text(o.Name), report.Number(&o.PeriodS.Value)})
			continue
		}
		note := fmt.Sprintf("%s: %s.", o.Name, job.Lack)
		if job.Counted > 0 {
			note += fmt.Sprintf(" If its listed sizes are right, its period is %s.", roughTime(float64(job.Counted)))
		}
		if job.Needs > 0 {
			note += fmt.Sprintf(" Samples came every %s; one every %s should tell.", roughTime(o.SampleIntervalS), roughTime(o.NeededIntervalS))
		}
		page.Notes = append(page.Notes, note)
	}
	if unsure := len(page.Notes) - 1; unsure > maxTableRows {
		page.Notes = append(page.Notes[:1+maxTableRows], fmt.Sprintf("--json says the same of %d more.", unsure-maxTableRows))
	}
	if e.outputPath != "" {
		list, simplified, err := estimatedList(e.last.Topology, jobs)
		if err == nil {
			err = e.save(list, fabric.Demands{})
		}
		if err != nil {
			return err
		}
		if slices.ContainsFunc(jobs, func(job estimation.Job) bool { return !job.IsSure() }) {
			page.Notes = append(page.Notes, "Jobs that are not found by steps or bursts are written as they are listed, unless the counters rule that out.")
		}
		if simplified > 0 {
			page.Notes = append(page.Notes, fmt.Sprintf("Of the jobs, %d cannot be written as steps. Each stands as one compute step and a ring all-reduce with its volume.", simplified))
		}
	}
	if e.csvPath != "" {
		if err := writeOutput(e.csvPath, report.CSV("job,iteration_s", periods)); err != nil {
			return err
		}
	}
	page.Tables = [][][]string{rows}
	return showPage(e.console, page, out)
}
