package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation"
	"github.com/autopilot/autopilot/internal/aggregators"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/workload"
	"github.com/autopilot/autopilot/twin"
)

// A comparison asks which way of summing would help one job.
type comparison struct {
	*analysis
	edits             editList
	job               string
	verify, published bool
	faultPercent      float64
}

type aggregateOutput struct {
	Job          string              `json:"job"`
	Runs         int                 `json:"runs"`
	Best         string              `json:"best"`
	Alternatives []alternativeOutput `json:"alternatives"`
}

type alternativeOutput struct {
	Name       string          `json:"name"`
	IterationS *float64        `json:"iteration_s"`
	Speedup    *float64        `json:"speedup"`
	OthersS    *float64        `json:"others_mean_s,omitempty"`
	Tree       string          `json:"tree,omitempty"`
	Fallback   string          `json:"fallback,omitempty"`
	Verified   *verifiedOutput `json:"verified,omitempty"`
}

func aggregateCommand(c *console) *cobra.Command {
	q := &comparison{analysis: &analysis{console: c}, faultPercent: 1}
	command := &cobra.Command{
		Use:   "aggregate SCENARIO",
		Short: "Ask which kind of in-network aggregation would help a job",
		Long: "Forecast one job with its plain collective, with aggregation and multicast apart and together, and with each of\n" +
			"NetAgg, CamDoop, DAIET, SHARP, iSwitch, SwitchML and ATP. SCENARIO is a file, or the URL of a running daemon.",
		Example: "  autopilot aggregate examples/aggregation.yaml --html report.html\n" +
			"  autopilot aggregate examples/racks.yaml --job policy --verify\n" +
			"  autopilot aggregate --published",
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case command.Flags().Changed("faults") && !q.verify:
				return errors.New("--faults says what --verify does to packets; add that, or leave it out")
			case !q.published:
				return oneFile("scenario")(command, args)
			case len(args) > 0 || q.verify || q.job != "" || q.csvPath != "" || len(q.edits.edits) > 0:
				return errors.New("--published has scenarios of its own, and takes only --html and --json")
			}
			return nil
		},
		RunE: c.action(func(ctx context.Context, args []string) error {
			if q.published {
				return q.showPublished()
			}
			return q.run(ctx, args[0])
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&q.job, "job", "", "the `name` of the job (default: the first that sums gradients)")
	flags.BoolVar(&q.verify, "verify", false, "also play each tree in the packet engine with real values, and check every sum")
	flags.Var(numberFlag(&q.faultPercent, 0, 10), "faults", "the percentage of packets that each link loses, duplicates and reorders for --verify")
	flags.BoolVar(&q.published, "published", false, "print our figures beside three published tables")
	q.edits.addSetFlag(flags)
	flags.Var(countFlag(&q.runs, maxRuns), "runs", "how many hash functions to average over (default: up to 32 where the hash matters, else 1)")
	flags.Uint64Var(&q.seed, "seed", 1, "the seed of the hash functions, the values and the faults")
	flags.StringVar(&q.htmlPath, "html", "", "write the table and its plot to this `file`")
	flags.StringVar(&q.csvPath, "csv", "", "write the table to this `file`")
	return command
}

func (q *comparison) run(ctx context.Context, source string) error {
	if err := q.read(ctx, source); err != nil {
		return err
	}
	var r result[aggregateOutput]
	err := q.interruptibly(ctx, func(progress *progressBar) error {
		s, c, err := q.load(q.edits.edits...)
		if err != nil {
			return err
		}
		job, err := q.findJob(s)
		if err != nil {
			return err
		}
		all, err := aggregators.Compare(c, job, q.options(progress))
		if err != nil {
			return err
		}
		if r = describeAlternatives(all, job); q.verify {
			q.addTrials(&r, all, job, progress)
		}
		r.page.Title = cmp.Or(s.Name, q.source) + ": aggregation for " + r.json.Job
		return write(q.analysis, r)
	})
	if err == nil {
		err = show(q.analysis, r)
	}
	return cmp.Or(err, wrongSums(&r.json))
}

func (q *comparison) findJob(s *scenario.Scenario) (int, error) {
	var names []string
	for i := range s.Jobs {
		job := &s.Jobs[i]
		if names = append(names, job.Name); q.job != "" && q.job != job.Name {
			continue
		}
		if len(workload.Sums(s.Topology, job)) > 0 {
			return i, nil
		} else if q.job != "" {
			return 0, input.Flag("--job").Errorf("%q has no all-reduce or parameter server between hosts, so there is nothing to aggregate; choose another job", q.job)
		}
	}
	if q.job != "" && len(names) > 0 {
		return 0, input.Flag("--job").Errorf("there is no job %.60q; did you mean %q?", q.job, input.Nearest(q.job, names))
	}
	return 0, s.Place.Errorf("no job has an all-reduce or a parameter server between hosts; add one, such as {name: vgg, workers: 8, model: vgg16}")
}

func tableOf(c twin.Case) *routing.Table { return routing.New(c.Topology, c.Capacity, c.Settings) }

// treeStatuses says what has come of each job's tree, and adds that to some notes.
func treeStatuses(c twin.Case, notes []string) ([]aggregation.Status, []string) {
	const mostNotes = 12
	asks := func(job fabric.Job) bool { return aggregation.Asked(&job) != aggregation.Mechanisms{} }
	if c.Capacity == nil || len(c.Settings.Trees) == 0 && !slices.ContainsFunc(c.Jobs, asks) { // a ranking keeps no capacities
		return nil, notes
	}
	all := aggregation.Explain(tableOf(c), c.Jobs)
	refusedFirst := slices.SortedStableFunc(slices.Values(all), func(a, b aggregation.Status) int { return min(len(b.Fallback), 1) - min(len(a.Fallback), 1) })
	for _, status := range refusedFirst[:min(len(all), mostNotes)] {
		notes = append(notes, status.String())
	}
	if len(all) > mostNotes {
		notes = append(notes, fmt.Sprintf("--json has the trees of %s more.", english.Count(len(all)-mostNotes, "job")))
	}
	return all, notes
}

func summarizeAlternative(a aggregators.Alternative, job int, plain fabric.Seconds) alternativeOutput {
	iteration := a.Forecast.Jobs[job].Iteration.Mean
	out := alternativeOutput{Name: a.Name, IterationS: finite(iteration, 1)}
	if finite(plain, 1) != nil {
		out.Speedup = new(float64(plain / iteration))
	}
	if count := len(a.Forecast.Jobs) - 1; count > 0 {
		others := fabric.Seconds(0)
		for _, other := range slices.Delete(slices.Clone(a.Forecast.Jobs), job, job+1) {
			others += other.Iteration.Mean
		}
		out.OthersS = finite(others, 1/float64(count))
	}
	if a.Refusal != nil {
		out.Fallback = a.Refusal.Error()
	} else if statuses, _ := treeStatuses(a.Case, nil); len(statuses) > 0 {
		out.Tree = strings.TrimPrefix(statuses[0].Tree, a.Name+" ")
	}
	return out
}

func describeAlternatives(all []aggregators.Alternative, job int) (r result[aggregateOutput]) {
	plain := all[0].Forecast.Jobs[job]
	r.json, r.csvHeader = aggregateOutput{Job: plain.Name, Runs: all[0].Forecast.Runs}, "name,iteration_s,speedup,others_mean_s,tree,fallback"
	table := [][]string{{"", "ITERATION", "SPEEDUP", "OTHER JOBS", "HOW"}}
	chart := report.BarChart{Title: "Iteration time of " + plain.Name, Kinds: []string{"no help from the network", "the mechanisms apart and together", "published systems"}}
	best := report.Bar{Name: all[0].Name, Time: plain.Iteration.Mean}
	for _, a := range all {
		out, bar := summarizeAlternative(a, job, plain.Iteration.Mean), report.Bar{Name: a.Name, Time: a.Forecast.Jobs[job].Iteration.Mean}
		row := []string{a.Name, lasting(bar.Time, &a.Forecast), factor(float64(plain.Iteration.Mean / bar.Time)), "cut off", out.Tree}
		if out.OthersS != nil {
			row[3] = fabric.Seconds(*out.OthersS).String()
		}
		switch {
		case aggregation.Preset(a.Name) != nil:
			bar.Kind = 2
		case !strings.HasPrefix(a.Name, "plain"):
			bar.Kind = 1
		}
		if a.Refusal != nil {
			row[4] = "stays plain: " + out.Fallback
		} else {
			chart.Bars = append(chart.Bars, bar)
		}
		if bar.Time < best.Time*(1-1e-6) && !strings.HasPrefix(a.Name, "ideal") {
			best = bar
		}
		r.json.Alternatives, table = append(r.json.Alternatives, out), append(table, row)
		r.csvRows = append(r.csvRows, []report.Cell{
			report.Text(out.Name), report.Number(out.IterationS), report.Number(out.Speedup), report.Number(out.OthersS), report.Text(out.Tree), report.Text(out.Fallback),
		})
	}
	for i := 0; i < len(table) && len(all[0].Forecast.Jobs) == 1; i++ {
		table[i] = slices.Delete(table[i], 3, 4)
	}
	verdict := fmt.Sprintf("Nothing here helps job %s.", plain.Name)
	if plain.CutOff {
		verdict = fmt.Sprintf("Job %s is cut off.", plain.Name)
	}
	if r.json.Best = best.Name; best.Name != all[0].Name {
		verdict = fmt.Sprintf("Job %s is fastest with %s: %v in place of %v.", plain.Name, best.Name, best.Time, lasting(plain.Iteration.Mean, &all[0].Forecast))
	}
	r.page.Notes = []string{verdict, fmt.Sprintf("Engine: flow. %s. Trees are static, and only this job has one.", english.Count(r.json.Runs, "run"))}
	if slices.ContainsFunc(all, func(a aggregators.Alternative) bool { return strings.HasPrefix(a.Name, "ideal") }) {
		r.page.Notes = append(r.page.Notes, "Ideal switches have no limits, but all push before any pull. A system that streams does both at once, and so can beat them.")
	}
	if r.page.Tables = [][][]string{table}; finite(plain.Iteration.Mean, 1) != nil {
		r.page.Bars = []report.BarChart{chart}
	}
	return r
}
