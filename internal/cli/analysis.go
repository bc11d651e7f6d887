package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/experiments"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/twin"
)

const (
	maxRuns = 1000
	// maxTableRows is how much of a long table is printed. The other outputs have all of it.
	maxTableRows = 24
)

// An analysis is what simulate and whatif share: the scenario, the twin's options and the outputs.
type analysis struct {
	*console
	engine            string
	runs              int
	seed              uint64
	htmlPath, csvPath string
	correctionPath    string
	extra             *extraJobs // nil unless the command has --job
	changes           *editList  // the command's, which decide whether a bare fabric needs a job

	correction *models.File
	source     string
	text       []byte
	scenario   *scenario.Scenario // as it is written
}

func (a *analysis) addFlags(flags *pflag.FlagSet) {
	flags.Var(choiceFlag(&a.engine, "flow", "fluid", "packet"), "engine", "the level of detail (default: flow without roce in the scenario, else the finest that answers in seconds)")
	flags.Var(countFlag(&a.runs, maxRuns), "runs", "how many hash functions and markings to average over (default: up to 32 where the hash matters, else 1)")
	flags.Uint64Var(&a.seed, "seed", 1, "the seed of the hash functions, the marking and the policies")
	flags.StringVar(&a.correctionPath, "correction", "", "correct the flow engine's times of jobs by the model in this `file`, or by the one that is 'shipped'")
	flags.StringVar(&a.htmlPath, "html", "", "write a report with the fabric, timelines and plots to this `file`")
	flags.StringVar(&a.csvPath, "csv", "", "write the results as a table to this `file`")
}

func (a *analysis) options(progress *progressBar) twin.Options {
	options := twin.Options{Engine: twin.Auto, Seed: a.seed, Runs: a.runs, Progress: progress.update}
	for _, engine := range []twin.Engine{twin.Flow, twin.Fluid, twin.Packet} {
		if a.engine == engine.String() {
			options.Engine = engine
		}
	}
	return options
}

// read takes the scenario's text from a file, or from a running daemon if the source is its URL.
func (a *analysis) read(ctx context.Context, source string) (err error) {
	if a.source = source; strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://") {
		a.text, err = (&client{url: strings.TrimSuffix(source, "/api/v1/scenario")}).call(ctx, "scenario", nil)
	} else {
		a.text, err = scenario.Read(source)
	}
	return err
}

// load builds the scenario with some edits, and makes sure that no output would overwrite a part of it.
func (a *analysis) load(edits ...yamlfile.Edit) (*scenario.Scenario, twin.Case, error) {
	var err error
	if a.scenario == nil {
		if a.scenario, err = scenario.Parse(a.source, a.text); err != nil {
			return nil, twin.Case{}, err
		}
		if a.remark(importNotes(a.scenario.Imported)); a.extra != nil {
			if err := a.addExtraJobs(); err != nil {
				return nil, twin.Case{}, err
			}
		}
		if a.correction, err = a.readCorrection(); err != nil {
			return nil, twin.Case{}, err
		}
	}
	s, err := a.scenario.Edited(edits...)
	if err != nil {
		return nil, twin.Case{}, err
	}
	htmlPath, _ := filepath.Abs(a.htmlPath) // without a working folder, writing fails anyway
	if csvPath, _ := filepath.Abs(a.csvPath); a.htmlPath != "" && htmlPath == csvPath {
		err = input.Flag("--csv").Errorf("--html names the same file; give each its own")
	}
	c := offline.Case(s)
	c.Correction = a.correction
	return s, c, cmp.Or(err, checkOutput(a.htmlPath, s.Files), checkOutput(a.csvPath, s.Files))
}

func (a *analysis) readCorrection() (*models.File, error) {
	switch {
	case a.correctionPath == "":
		return nil, nil
	case a.engine != "" && a.engine != twin.Flow.String():
		return nil, input.Flag("--correction").Errorf("it corrects only the flow engine; leave out the one or --engine")
	case len(a.scenario.Jobs) == 0:
		return nil, input.Flag("--correction").Errorf("it corrects only jobs, and the scenario has none; leave it out")
	case a.correctionPath == "shipped":
		return readModel("", models.CorrectionKind)
	}
	a.scenario.Files = append(a.scenario.Files, a.correctionPath)
	return readModel(a.correctionPath, models.CorrectionKind)
}

func checkWorkload(s *scenario.Scenario) error {
	if len(s.Jobs)+len(s.Flows)+len(s.Demands.Rows) == 0 {
		return s.Place.Errorf("the scenario has no traffic; add `jobs`, `flows` or demands, or try a preset with --job")
	}
	return nil
}

// interruptibly runs work that never looks at a context, and blames what an engine refuses on the input.
func (a *analysis) interruptibly(ctx context.Context, work func(*progressBar) error) error {
	progress := newProgressBar(a.stderr, "simulating")
	defer progress.close()
	err := interruptible(ctx, func() error { return work(progress) })
	if limit, refused := errors.AsType[*twin.LimitError](err); refused && limit.Instead == twin.Auto {
		return input.Place{File: a.source}.Wrap(err)
	} else if refused {
		return input.Place{File: a.source}.Errorf("the %v engine cannot do this: %s; use --engine %v", limit.Engine, limit.Reason, limit.Instead)
	} else if errors.Is(err, experiments.ErrTooManyFailures) {
		return input.Place{File: a.source}.Errorf("%w; use --each-failure=switches or --engine flow, or name elements with --fail", err)
	}
	return err
}

// describeEngine says which engine ran, why, and how often.
func (a *analysis) describeEngine(c twin.Case, f twin.Forecast) string {
	if len(c.Demands.Rows) > 0 {
		return "Demands divide exactly by ECMP and weights, so no engine is needed."
	}
	why := ""
	switch {
	case c.Correction != nil:
		why = ", with a learned correction"
	case a.engine != "":
	case len(c.Calibration) > 0:
		why = ", which the scenario's calibration is for"
	case c.RoCE == nil:
		why = ", since the scenario says nothing of RoCE"
	default:
		why = ", the finest that can answer in seconds"
	}
	if len(c.Calibration) > 0 && f.Engine != twin.Flow {
		why = ", which takes no calibration"
	}
	runs := english.Count(f.Runs, "run")
	if f.Runs == 1 && !f.Exact && a.runs == 0 {
		runs += " of something random; --runs 8 would show the spread"
	}
	allowance := "take the model to be right"
	if c.Error > 0 {
		allowance = "allow for a twin_error of " + percent(c.Error)
	} else if c.Correction != nil {
		allowance = "allow for the correction's own error"
	}
	return fmt.Sprintf("Engine: %v%s. %s. Intervals %s.", f.Engine, why, runs, allowance)
}

// A result is one analysis in all its forms.
type result[T any] struct {
	json      T
	page      report.Page
	csvHeader string
	csvRows   [][]report.Cell
}

// write saves the files that were asked for.
func write[T any](a *analysis, r result[T]) error {
	if a.csvPath != "" {
		if err := writeOutput(a.csvPath, report.CSV(r.csvHeader, r.csvRows)); err != nil {
			return err
		}
	}
	return writePage(a.htmlPath, r.page)
}

// writePage does nothing without a path.
func writePage(path string, page report.Page) error {
	if path == "" {
		return nil
	}
	html, err := page.HTML()
	if err != nil {
		return fmt.Errorf("drawing the report: %w", err)
	}
	return writeOutput(path, html)
}

func show[T any](a *analysis, r result[T]) error { return showPage(a.console, r.page, r.json) }

func showPage[T any](c *console, page report.Page, asJSON T) error {
	if c.asJSON {
		return printJSON(c, asJSON)
	}
	for _, note := range page.Notes {
		c.say("%s\n", printable(note))
	}
	for _, table := range page.Tables {
		c.say("\n")
		if c.table(table[:min(len(table), 1+maxTableRows)]); len(table) > 1+maxTableRows {
			c.say("and %d more, which --html and --json have\n", len(table)-1-maxTableRows)
		}
	}
	for _, listing := range page.Listings {
		c.say("\n== %s\n%s\n", listing.Title, listing.Text)
	}
	return nil
}

// finite is for JSON and CSV, where what never ends is null.
func finite[T ~float64](value T, scale float64) *float64 {
	if math.IsInf(float64(value), 0) || math.IsNaN(float64(value)) {
		return nil
	}
	return new(float64(value) * scale)
}

// lasting writes a time, or why there is none.
func lasting(time fabric.Seconds, f *twin.Forecast) string {
	switch {
	case !math.IsInf(float64(time), 0):
		return time.String()
	case f.Deadlock != "":
		return "never"
	}
	return "cut off"
}

func linkName(topology *fabric.Topology, link fabric.LinkID) string {
	if link == twin.NoLink {
		return ""
	}
	return topology.LinkName(link)
}

// jobBottleneck is a link, or what else holds the job back.
func jobBottleneck(topology *fabric.Topology, job twin.JobForecast) string {
	switch {
	case job.CutOff:
		return "no path"
	case math.IsInf(float64(job.Iteration.High), 0):
		return "deadlock"
	case job.Collides:
		return "hash collisions, most often on " + topology.LinkName(job.Bottleneck)
	}
	return cmp.Or(linkName(topology, job.Bottleneck), "inside the hosts")
}
