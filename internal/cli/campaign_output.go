package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/internal/campaign"
	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/report"
)

type trialOutput struct {
	Number     int                `json:"number"`
	Parameters space.Values       `json:"parameters"`
	Value      *float64           `json:"value"`
	Feasible   bool               `json:"feasible"`
	Metrics    map[string]float64 `json:"metrics,omitempty"`
	Seconds    float64            `json:"duration_s"`
	Worker     string             `json:"worker,omitempty"`
	Error      string             `json:"error,omitempty"`
	Output     string             `json:"output,omitempty"`
}

type campaignOutput struct {
	Best       *trialOutput       `json:"best"`
	Likeliest  *trialOutput       `json:"likeliest,omitempty"`
	Front      []*trialOutput     `json:"front,omitempty"`
	Importance map[string]float64 `json:"importance,omitempty"`
	Files      []string           `json:"files,omitempty"`
	Reproduce  string             `json:"reproduce,omitempty"`
	Trials     []*trialOutput     `json:"trials"`
	Guide      []*trialOutput     `json:"guide,omitempty"`
	Baseline   []*trialOutput     `json:"baseline,omitempty"`
}

type repeatOutput struct {
	Original *trialOutput   `json:"original"`
	Repeats  []*trialOutput `json:"repeats"`
}

func describeTrial(c *campaign.Campaign, t *campaign.Trial) *trialOutput {
	if t == nil {
		return nil
	}
	output := &trialOutput{t.Number, c.Space.Values(t.Point), nil, c.Feasible(t), t.Metrics, t.Seconds, t.Worker, t.Error, t.Output}
	if t.Succeeded() {
		output.Value = new(c.Value(t))
	}
	return output
}

func describeTrials(c *campaign.Campaign, trials []*campaign.Trial) (outputs []*trialOutput) {
	for _, t := range trials {
		outputs = append(outputs, describeTrial(c, t))
	}
	return outputs
}

// trialTable has a row for each trial, with its goals and parameters.
func trialTable(c *campaign.Campaign, labels []string, trials []*campaign.Trial) [][]string {
	table := [][]string{{"", "TRIAL"}}
	for _, goal := range c.Goals {
		table[0] = append(table[0], goal.Metric)
	}
	for _, p := range c.Space {
		table[0] = append(table[0], p.Name)
	}
	for i, t := range trials {
		row := []string{labels[min(i, len(labels)-1)], strconv.Itoa(t.Number)}
		for _, goal := range c.Goals {
			if row = append(row, "failed"); t.Succeeded() {
				row[len(row)-1] = fmt.Sprintf("%.6g", t.Metrics[goal.Metric])
			}
		}
		for _, value := range c.Space.Values(t.Point) {
			row = append(row, value.String())
		}
		table = append(table, row)
	}
	return table
}

func findingsPage(f *campaign.Findings) report.Page {
	page, failed := report.Page{Title: f.Name}, slices.DeleteFunc(slices.Clone(f.Trials), (*campaign.Trial).Succeeded)
	note := fmt.Sprintf("%s by the %s sampler", english.Count(len(f.Trials), "trial"), f.Samplers())
	if len(f.Guides) > 0 {
		note += fmt.Sprintf(", after %d of the guide", len(f.Guides))
	}
	if page.Notes = append(page.Notes, note+"."); len(failed) > 0 {
		last := failed[len(failed)-1]
		page.Notes = append(page.Notes, fmt.Sprintf("%d failed. In trial %d, %s.", len(failed), last.Number, last.Error))
	}
	if at := slices.IndexFunc(f.Trials, func(t *campaign.Trial) bool { return t.Seed != f.Seed }); at >= 0 {
		page.Notes = append(page.Notes, fmt.Sprintf("Trial %d had the seed %d, and not %d. For a search with another seed, give --state a new folder.", f.Trials[at].Number, f.Trials[at].Seed, f.Seed))
	}
	if len(f.Trials) < f.Budget {
		page.Notes = append(page.Notes, "No other point is left to try.")
	}
	if f.Best == nil {
		return page
	}
	labels, shown := []string{"best"}, []*campaign.Trial{f.Best}
	if f.Likeliest != nil && f.Value(f.Likeliest) != f.Value(f.Best) {
		labels, shown = append(labels, "best allowing for noise"), append(shown, f.Likeliest)
	}
	if f.BaselineBest != nil {
		labels, shown = append(labels, "random search's best"), append(shown, f.BaselineBest)
	}
	page.Tables = append(page.Tables, trialTable(f.Campaign, append(labels, "on the front"), append(shown, slices.DeleteFunc(slices.Clone(f.Front), func(t *campaign.Trial) bool { return t == f.Best })...)))
	if len(f.Importance) > 1 {
		importance := [][]string{{"PARAMETER", "IMPORTANCE"}}
		for _, at := range f.Ranked() {
			importance = append(importance, []string{f.Space[at].Name, fmt.Sprintf("%.0f%%", 100*f.Importance[at])})
		}
		page.Tables = append(page.Tables, importance)
	}
	return page
}

func (k *campaigner) report(c *campaign.Campaign, store *campaign.Store) error {
	f, err := c.Findings(store)
	if err != nil {
		return err
	}
	page, output := findingsPage(f), campaignOutput{
		Best: describeTrial(c, f.Best), Likeliest: describeTrial(c, f.Likeliest), Front: describeTrials(c, f.Front), Importance: map[string]float64{},
		Trials: append([]*trialOutput{}, describeTrials(c, f.Trials)...), Guide: describeTrials(c, f.Guides), Baseline: describeTrials(c, f.Baseline),
	}
	for at, importance := range f.Importance {
		output.Importance[c.Space[at].Name] = importance
	}
	if output.Files, err = store.Crown(f.Best); err != nil {
		return err
	} else if output.Files != nil {
		page.Notes = append(page.Notes, "The best trial made "+strings.Join(output.Files, " and ")+".")
	}
	if f.Best != nil {
		output.Reproduce = fmt.Sprintf("autopilot campaign %s --state %s --repeat %d", shellWord(k.path), shellWord(k.state), f.Best.Number)
		page.Notes = append(page.Notes, "To measure it again: "+output.Reproduce)
	}
	if err := k.save(f, store, page); err != nil {
		return err
	}
	if err := showPage(k.console, page, output); err != nil || f.Best != nil {
		return err
	}
	return errors.New("no trial met the constraints; loosen them, or give a larger --budget")
}

func (k *campaigner) save(f *campaign.Findings, store *campaign.Store, page report.Page) error {
	if k.csvPath != "" {
		if err := writeOutput(k.csvPath, f.CSV(store)); err != nil {
			return err
		}
	}
	if k.htmlPath != "" {
		f.Draw(&page)
	}
	return writePage(k.htmlPath, page)
}

func (k *campaigner) again(ctx context.Context, runner *campaign.Runner) error {
	c, trials := runner.Campaign, runner.Store.Trials
	if k.repeat > len(trials) || trials[k.repeat-1].Outcome == nil || trials[k.repeat-1].Lane == campaign.Guide {
		return input.Flag("--repeat").Errorf("%s has no finished trial %d of the objective; give a number that the campaign has reported", k.state, k.repeat)
	}
	original := trials[k.repeat-1]
	repeats, err := runner.Repeat(ctx, original.Task, k.times)
	if err != nil {
		return err
	}
	var values []float64
	var failure error
	shown := []*campaign.Trial{&original}
	for i := range repeats {
		if shown = append(shown, &repeats[i]); repeats[i].Succeeded() {
			values = append(values, c.Value(&repeats[i]))
		} else {
			failure = fmt.Errorf("in trial %d, %s", repeats[i].Number, printable(repeats[i].Error))
		}
	}
	page := report.Page{Tables: [][][]string{trialTable(c, []string{"at first", "again"}, shown)}}
	if len(values) > 1 {
		mean, deviation := stat.MeanStdDev(values, nil)
		page.Notes = []string{fmt.Sprintf("Measured again, %s has a mean of %.6g and a standard deviation of %.2g.", c.Goals[0].Metric, mean, deviation)}
	}
	return errors.Join(showPage(k.console, page, repeatOutput{describeTrial(c, &original), describeTrials(c, shown[1:])}), failure)
}
