package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/experiments"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/twin"
)

// A whatIf is one question.
type whatIf struct {
	*analysis
	edits       editList
	sweep       sweep
	eachFailure string
	maxSlowdown float64
	at, state   string
}

func whatIfCommand(c *console) *cobra.Command {
	w := &whatIf{analysis: &analysis{console: c}}
	command := &cobra.Command{
		Use:   "whatif SCENARIO",
		Short: "Ask what a failure or a change would do, and what autopilot would make of it",
		Long: "Compare a scenario before and after some changes, both untouched and after autopilot's own repair.\n" +
			"SCENARIO is a file, or the URL of a running daemon for its present state, or with --at a daemon's configuration.\n" +
			"Changes can be repeated and mixed.",
		Example: "  autopilot whatif examples/rings.yaml --fail spine2 --max-slowdown 1.2\n" +
			"  autopilot whatif examples/rings.yaml --sweep topology.leaf_spine.spines=2,4,8\n" +
			"  autopilot whatif http://127.0.0.1:9480 --each-failure\n" +
			"  autopilot whatif daemon.yaml --at 90m --fail spine2",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 2 && w.eachFailure != "" {
				return errors.New("a kind of failure needs an equals sign, as in --each-failure=switches")
			}
			return oneFile("scenario")(command, args)
		},
		RunE: c.action(func(ctx context.Context, args []string) error { return w.run(ctx, args[0]) }),
	}
	flags := command.Flags()
	flags.SortFlags = false
	w.addJobFlag(flags, &w.edits)
	w.edits.addWhatIfFlags(flags)
	flags.Var(w.sweep.flag(), "sweep", "answer for each of several values of a key, as for --set")
	flags.Var(choiceFlag(&w.eachFailure, "all", "switches", "cables"), "each-failure", "rank every single failure, after the other changes")
	flags.Lookup("each-failure").NoOptDefVal = "all"
	flags.Var(numberFlag(&w.maxSlowdown, 0.01, 1e6), "max-slowdown", "exit with status 3 if, untouched, anything slows by more than this factor or is cut off")
	flags.StringVar(&w.at, "at", "", "start from the fabric as the daemon recorded it at this `time`, in RFC 3339 or as an age like 90m")
	flags.StringVar(&w.state, "state", defaultState, stateUsage)
	w.addFlags(flags)
	return command
}

func (w *whatIf) run(ctx context.Context, source string) error {
	if w.sweep.path != "" && w.eachFailure != "" {
		return input.Flag("--sweep").Errorf("it cannot go with --each-failure; ask one question at a time")
	}
	if err := w.readSource(ctx, source); err != nil {
		return err
	}
	var r result[whatIfOutput]
	err := w.interruptibly(ctx, func(progress *progressBar) (err error) {
		if r, err = w.answer(progress); err != nil {
			return err
		}
		return write(w.analysis, r)
	})
	if err == nil {
		err = show(w.analysis, r)
	}
	if err != nil {
		return err
	}
	return w.gate(&r.json)
}

func (w *whatIf) readSource(ctx context.Context, source string) error {
	if w.at != "" {
		return w.readPast(ctx, source, w.at, w.state)
	}
	if w.state != defaultState {
		return input.Flag("--state").Errorf("it says where the history is; add --at, or leave it out")
	}
	return w.read(ctx, source)
}

// cases returns the scenario as it is, and as changed: once, or for each value of the sweep.
func (w *whatIf) cases() (title string, base twin.Case, changed []twin.Case, err error) {
	s, base, err := w.load()
	if err != nil {
		return "", base, nil, err
	}
	variants := [][]yamlfile.Edit{w.edits.edits}
	if w.sweep.path != "" {
		variants = nil
		for _, value := range w.sweep.values {
			variants = append(variants, append(slices.Clone(w.edits.edits), w.sweep.edit(value)))
		}
	}
	for _, edits := range variants {
		after, c, err := w.load(edits...)
		if err == nil && len(after.Stores)+len(after.Groups) == 0 {
			err = checkWorkload(after)
		}
		if err != nil {
			return "", base, nil, err
		}
		if changed = append(changed, c); c.RoCE != nil && base.RoCE == nil { // or the engine that is chosen could not tell them apart
			base.RoCE = new(fabric.DefaultRoCE())
		}
	}
	return cmp.Or(s.Name, w.source), base, changed, nil
}

func (w *whatIf) answer(progress *progressBar) (r result[whatIfOutput], err error) {
	title, base, changed, err := w.cases()
	if err != nil {
		return r, err
	}
	options := w.options(progress)
	if len(changed) > 1 {
		options.Progress = nil // the bar counts values
	}
	study, err := experiments.NewStudy(base, options)
	if err != nil {
		return r, err
	}
	var shown experiments.Answer
	switch {
	case w.eachFailure != "":
		r, study, shown, err = w.rank(study, changed[0], progress)
	case w.sweep.path != "":
		r, shown, err = w.sweepOver(study, changed, progress)
	default:
		if shown, err = study.Try(changed[0]); err == nil {
			r = describeAnswer(study.Baseline(), shown)
		}
	}
	if err == nil {
		err = w.addServices(&r, progress)
	}
	if err != nil {
		return r, err
	}
	forecast := shown.Untouched.Forecast
	r.json.Engine, r.json.Runs = forecast.Engine.String(), max(forecast.Runs, study.Baseline().Runs)
	r.page.Title, r.page.Options = title, options
	if forecast.Runs, forecast.Exact = r.json.Runs, forecast.Exact && study.Baseline().Exact; len(w.edits.origins) > 0 {
		r.page.Title += ": " + strings.Join(w.edits.origins, " ")
	}
	r.page.Notes = append([]string{w.describeEngine(shown.Untouched.Case, forecast)}, r.page.Notes...)
	return r, nil
}

func views(subject string, answer experiments.Answer) []report.View {
	untouched := report.View{Heading: subject + "untouched", Case: answer.Untouched.Case, Forecast: answer.Untouched.Forecast}
	if answer.Edits == 0 {
		return []report.View{untouched}
	}
	return []report.View{untouched, {Heading: subject + "repaired", Case: answer.Repaired.Case, Forecast: answer.Repaired.Forecast}}
}

// sweepOver answers for each value, and also returns the worst answer.
func (w *whatIf) sweepOver(study *experiments.Study, changed []twin.Case, progress *progressBar) (r result[whatIfOutput], worst experiments.Answer, err error) {
	curve := &report.Sweep{Parameter: w.sweep.path, Values: w.sweep.values}
	var answers []namedAnswer
	for i, c := range changed {
		answer, err := study.Try(c)
		if err != nil {
			return r, worst, err
		}
		answers = append(answers, namedAnswer{w.sweep.values[i], answer})
		curve.Untouched, curve.Repaired = append(curve.Untouched, answer.Untouched.Slowdown), append(curve.Repaired, answer.Repaired.Slowdown)
		progress.update(i+1, len(changed))
	}
	r, cases := describeAnswers(study.Baseline(), strings.ToUpper(w.sweep.path), answers)
	worstCase := slices.MaxFunc(answers, func(a, b namedAnswer) int { return cmp.Compare(a.Untouched.Slowdown, b.Untouched.Slowdown) })
	r.json.Sweep, r.page.Sweep, r.page.Views = cases, curve, views("the worst value, "+worstCase.name+", ", worstCase.Answer)
	return r, worstCase.Answer, nil
}

// rank answers for each failure, and also returns the study that it used and the worst answer that cuts nothing off.
func (w *whatIf) rank(study *experiments.Study, changed twin.Case, progress *progressBar) (r result[whatIfOutput], _ *experiments.Study, shown experiments.Answer, err error) {
	var elements []fabric.Element
	if w.eachFailure != "cables" {
		elements = experiments.Switches(changed.Topology)
	}
	if w.eachFailure != "switches" {
		elements = append(elements, slices.DeleteFunc(experiments.Cables(changed.Topology), func(cable fabric.Element) bool {
			return changed.Topology.Dark(cable.Links[0], changed.Settings)
		})...)
	}
	if len(elements) == 0 {
		return r, nil, shown, input.Flag("--each-failure").Errorf("the topology has nothing of that kind to fail; choose another kind")
	}
	if study, err = study.Fit(len(elements)); err != nil {
		return r, nil, shown, err
	}
	failures, err := study.Rank(changed, elements, progress.update)
	if err != nil {
		return r, nil, shown, err
	}
	answers := make([]namedAnswer, len(failures))
	for i, failure := range failures {
		answers[i] = namedAnswer{failure.Element.Name, failure.Answer}
	}
	r, cases := describeAnswers(study.Baseline(), "FAILURE", answers)
	fatal := max(slices.IndexFunc(cases, func(c caseOutput) bool { return !c.CutOff }), 0)
	if r.json.Failures = cases; fatal > 0 { // they would fill the table, and all say the same
		var names []string
		for _, c := range cases[:fatal] {
			names = append(names, c.Name)
		}
		r.page.Notes = append(r.page.Notes, fmt.Sprintf("Of %d failures, %d cut traffic off: %s.", len(cases), fatal, english.List(names, 8)))
		r.page.Tables[0] = slices.Delete(r.page.Tables[0], 1, 1+fatal)
	}
	shown, err = study.Try(experiments.Without(changed, failures[fatal].Element))
	r.page.Views = views("without "+failures[fatal].Element.Name+", ", shown)
	return r, study, shown, err
}

// A limitError means that a limit which the user set was exceeded.
type limitError struct{ error }

func (w *whatIf) gate(out *whatIfOutput) error {
	if w.maxSlowdown == 0 {
		return nil
	}
	cases := slices.Concat(out.Sweep, out.Failures)
	if len(cases) == 0 {
		cases = []caseOutput{out.caseOutput}
	}
	for _, c := range cases {
		subject := "the change"
		if c.Name != "" {
			subject = c.Name
		}
		if err := w.gateServices(subject, &c); err != nil {
			return err
		}
		if c.CutOff || c.Deadlock != "" {
			return limitError{fmt.Errorf("%s leaves traffic that never arrives", subject)}
		}
		if c.Slowdown != nil && *c.Slowdown > w.maxSlowdown*(1+1e-9) { // rounding must not fail a limit of exactly 1
			return limitError{fmt.Errorf("%s gives a slowdown of %.3f, above --max-slowdown %v", subject, *c.Slowdown, w.maxSlowdown)}
		}
	}
	return nil
}
