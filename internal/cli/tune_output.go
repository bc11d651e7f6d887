package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/tuning"
	"github.com/autopilot/autopilot/twin"
)

type tuneOutput struct {
	Objective string `json:"objective"`
	// Before and After are the objective, in seconds or their square. Before is null after a deadlock.
	Before       *float64          `json:"before"`
	After        *float64          `json:"after"`
	WithinBounds bool              `json:"within_bounds"`
	Present      tunedSetting      `json:"present"`
	Chosen       tunedSetting      `json:"chosen"`
	Evaluations  int               `json:"evaluations"`
	Screenings   int               `json:"screenings"`
	Runs         int               `json:"runs"`
	ShortenedBy  float64           `json:"shortened_by"`
	Commands     map[string]string `json:"commands"`
}

type tunedSetting struct {
	TimeS     *float64          `json:"time_s"`
	LatencyS  *float64          `json:"latency_s"`
	PFCPauses float64           `json:"pfc_pauses"`
	Knobs     map[string]uint64 `json:"knobs"`
}

func describeSetting(trial tuning.Trial, rate fabric.BitRate) tunedSetting {
	described := tunedSetting{finite(trial.Time, 1), finite(trial.Latency, 1), trial.Pauses, map[string]uint64{}}
	for part, value := range congestion.Of(trial.RoCE, rate) {
		described.Knobs[congestion.Kinds[part].String()] = value
	}
	return described
}

func (r *tuneRequest) report(title string, c twin.Case, t tuning.Result) error {
	rates := congestion.Rates(c.Topology)
	out := result[tuneOutput]{json: tuneOutput{
		Objective: goalNames[t.Goal], Before: finite(t.Before.Cost(t.Goal), 1), After: finite(t.After.Cost(t.Goal), 1), WithinBounds: t.Met,
		Present: describeSetting(t.Before, rates[0]), Chosen: describeSetting(t.After, rates[0]),
		Evaluations: t.Evaluations, Runs: t.Runs, ShortenedBy: t.Shortened, Commands: map[string]string{},
	}}
	out.csvHeader = "engine,time_s,latency_s,pfc_pauses"
	for _, kind := range congestion.Kinds {
		out.csvHeader += "," + kind.String()
	}
	for _, trial := range t.Trials {
		row := []report.Cell{"packet", report.Number(finite(trial.Time, 1)), report.Number(finite(trial.Latency, 1)), report.Number(&trial.Pauses)}
		if trial.Screened {
			row[0], out.json.Screenings = "fluid", out.json.Screenings+1
		}
		for _, value := range congestion.Of(trial.RoCE, rates[0]) {
			row = append(row, report.Cell(strconv.FormatUint(value, 10)))
		}
		out.csvRows = append(out.csvRows, row)
	}
	timeName := map[bool]string{true: "iteration time", false: "makespan"}[len(c.Jobs) > 0]
	out.page = report.Page{Title: title, Notes: tuningNotes(t, out.json.Screenings), Tables: tuningTables(t, timeName, rates[0]), Charts: []report.Chart{tradeChart(t, timeName)}}
	for _, vendor := range congestion.Vendors {
		if !r.concerns(vendor, c.RoCE) {
			continue
		}
		text, rounded := vendor.Commands(t.After.RoCE, rates)
		listing := report.Listing{Title: vendor.Name, Text: text}
		if out.json.Commands[vendor.Name] = text; rounded {
			listing.Title += fmt.Sprintf(", rounded and so not as measured; --devices %s,mlx5 searches what it holds", vendor.Name)
		}
		out.page.Listings = append(out.page.Listings, listing)
	}
	if err := write(&r.analysis, out); err != nil {
		return err
	}
	if err := show(&r.analysis, out); err != nil || t.Met {
		return err
	}
	return limitError{errors.New("no setting that was tried keeps the bounds, and this is the nearest; loosen them, or give more --evaluations")}
}

// concerns reports whether a vendor's commands are wanted. A profile's file may be of any make that has its knobs.
func (r *tuneRequest) concerns(vendor congestion.Vendor, roce *fabric.RoCE) bool {
	if slices.ContainsFunc(r.devices, profile.IsFile) {
		return slices.ContainsFunc(congestion.Limits(r.Knobs).Free(), func(part int) bool { return slices.Contains(vendor.Limits(roce).Free(), part) })
	}
	return len(r.devices) == 0 || slices.Contains(r.devices, vendor.Name)
}

func tuningNotes(t tuning.Result, screenings int) []string {
	notes := []string{fmt.Sprintf("The fluid engine screened %s and the packet engine made %s. The figures are its means over %s.",
		english.Count(screenings, "setting"), english.Count(t.Evaluations, "run"), english.Count(t.Runs, "fresh seed"))}
	if t.Shortened > 1 {
		notes = append(notes, fmt.Sprintf("To be quick, it played sizes and times divided by %.0f, and its results are multiplied back.", t.Shortened))
	}
	if t.After.Pauses > t.Before.Pauses {
		notes = append(notes, "The chosen settings lean on PFC more than the present ones; --max-pauses or --max-latency would rule that out.")
	}
	if t.After.RoCE == t.Before.RoCE {
		notes = append(notes, "Nothing that was tried beats the present settings.")
	}
	return notes
}

func tuningTables(t tuning.Result, timeName string, rate fabric.BitRate) [][][]string {
	results := [][]string{{"RESULT", "BEFORE", "AFTER", "CHANGE"}}
	add := func(name string, before, after float64, spell func(float64) string) {
		change := "-"
		if before > 0 && !math.IsInf(before, 0) {
			change = fmt.Sprintf("%+.1f%%", 100*(after/before-1))
		}
		results = append(results, []string{name, spell(before), spell(after), change})
	}
	seconds := func(s float64) string { return lasting(fabric.Seconds(s), &twin.Forecast{Deadlock: "perhaps"}) }
	add(timeName, float64(t.Before.Time), float64(t.After.Time), seconds)
	add("latency", float64(t.Before.Latency), float64(t.After.Latency), seconds)
	add("PFC pauses", t.Before.Pauses, t.After.Pauses, func(count float64) string { return fmt.Sprintf("%.0f", count) })
	knobs := [][]string{{fmt.Sprintf("KNOB, AT %v", rate), "BEFORE", "AFTER"}}
	before, after := congestion.Of(t.Before.RoCE, rate), congestion.Of(t.After.RoCE, rate)
	for part, kind := range congestion.Kinds {
		knobs = append(knobs, []string{kind.String(), strconv.FormatUint(before[part], 10), strconv.FormatUint(after[part], 10)})
	}
	return [][][]string{results, knobs}
}

// tradeChart leaves out the trials that are far off, which would squeeze the others into a corner.
func tradeChart(t tuning.Result, timeName string) report.Chart {
	const fluid, packet, before, after = 0, 1, 2, 3
	chart := report.Chart{Title: "Latency against " + timeName, XLabel: timeName + " in ms", YLabel: "latency in µs", LogY: true}
	for _, name := range []string{"screened in the fluid engine", "tried in the packet engine", "before", "chosen"} {
		chart.Lines = append(chart.Lines, report.Line{Name: name, Dots: true, Bold: len(chart.Lines) >= before})
	}
	add := func(trial tuning.Trial, line int) {
		if math.IsInf(float64(trial.Time+trial.Latency), 0) || line < before && trial.Time > 1.5*max(t.After.Time, min(t.Before.Time, 2*t.After.Time)) {
			return
		}
		chart.X = append(chart.X, 1e3*float64(trial.Time))
		for i := range chart.Lines {
			chart.Lines[i].Y = append(chart.Lines[i].Y, map[bool]float64{true: 1e6 * float64(trial.Latency), false: math.Inf(1)}[i == line])
		}
	}
	for _, trial := range t.Trials {
		add(trial, map[bool]int{true: fluid, false: packet}[trial.Screened])
	}
	add(t.Before, before)
	add(t.After, after)
	return chart
}
