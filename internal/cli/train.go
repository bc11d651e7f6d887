package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/modelstore"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/trafficgen"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

// maxTrainingScenarios keeps training within minutes.
const maxTrainingScenarios = 200

// A modelKind is how one kind of model is trained and scored.
type modelKind struct {
	name, purpose string
	// course reads the data that the flags name, or makes some up.
	course func(context.Context, *dataFlags) (course, error)
	// fits says why a model cannot serve, or nil.
	fits func(*models.File) error
}

// A course is some data. Training holds a part of it out, and scoring uses only that part.
type course struct {
	train func(progress func(done, total int)) (*models.File, error)
	score func(*models.File) (models.Score, error)
}

var modelKinds = slices.Concat([]modelKind{
	{models.ForecasterKind, "forecasts traffic matrices", forecasterCourse, func(model *models.File) error {
		_, err := models.ScoreForecaster(model, []fabric.Demands{trafficgen.Series(0, 3, 100)}, "")
		return err
	}},
	{models.ShortlistKind, "ranks the moves of pins that the twin is to judge", shortlistCourse, func(model *models.File) (trouble error) {
		pinning.New(pinning.Options{Model: model, OnTrouble: func(err error) { trouble = err }})
		return trouble
	}},
	{models.CriticKind, "advises ECN and DCQCN settings", criticCourse, func(model *models.File) (trouble error) {
		dcqcn.New(dcqcn.Options{Model: model, OnTrouble: func(err error) { trouble = err }})
		return trouble
	}},
	{models.CorrectionKind, "corrects the flow engine's times of jobs", correctionCourse, twin.CheckCorrection},
}, colocateKinds(), placeKinds())

func kindNamed(name string, place input.Place) (modelKind, error) {
	var names []string
	for _, kind := range modelKinds {
		if names = append(names, kind.name); kind.name == name {
			return kind, nil
		}
	}
	return modelKind{}, place.Errorf("there is no kind of model %.40q; use %s", name, strings.Join(names, " or "))
}

// readModel reads a file that can serve as a model of a kind, or of any if that is empty. No path gives the shipped one.
func readModel(path, kindName string) (*models.File, error) {
	if path == "" {
		return models.Shipped(kindName), nil
	}
	model, err := modelstore.Read(path)
	if err != nil {
		return nil, err
	}
	kind, err := kindNamed(cmp.Or(kindName, model.Kind), input.Place{File: path})
	if err != nil {
		return nil, err
	}
	return model, input.Place{File: path}.Wrap(kind.fits(model))
}

// dataFlags say what a model is trained or scored on.
type dataFlags struct {
	*console
	topology, demands, history string
	scenarios                  []*scenario.Scenario // that join the data, in training
	span                       span
	seed                       uint64
}

func (d *dataFlags) addFlags(flags *pflag.FlagSet, seed uint64) {
	flags.StringVar(&d.demands, "demands", "", "use the series in this `file`, and not generated data")
	flags.StringVar(&d.topology, "topology", "", "the topology's `file`, for --demands")
	flags.StringVar(&d.history, "history", "", "use the demands recorded by the daemon with this configuration `file`")
	d.span.addFlags(flags)
	flags.Uint64Var(&d.seed, "seed", seed, "the seed of generated data and of the training")
}

// series describes the data too.
func (d *dataFlags) series(ctx context.Context) (_ []fabric.Demands, data string, _ error) {
	describe := func(series fabric.Demands, source string) string {
		return fmt.Sprintf("%s of %s from %s", english.Count(len(series.Rows), "row"), english.Count(len(series.Pairs), "pair"), source)
	}
	switch {
	case (d.demands == "") != (d.topology == "") || d.demands != "" && d.history != "":
		return nil, "", input.Place{}.Errorf("the data is not clear; give --demands with --topology, or --history, or none of them for generated data")
	case d.history != "":
		_, series, err := d.readSeries(ctx, d.history, d.span)
		if err != nil {
			return nil, "", err
		}
		source := fmt.Sprintf("the history of %s, every %v until %s", filepath.Base(d.history), series.Interval, series.Times[len(series.Times)-1].UTC().Format(time.RFC3339))
		return []fabric.Demands{series.Demands}, describe(series.Demands, source), nil
	case d.demands != "":
		topology, err := readTopology(d.topology)
		if err != nil {
			return nil, "", err
		}
		series, err := scenario.ReadDemands(d.demands, input.Place{}, topology)
		return []fabric.Demands{series}, describe(series, filepath.Base(d.demands)), err
	}
	all := trafficgen.Corpus(d.seed)
	return all, fmt.Sprintf("%d generated series with seed %d", len(all), d.seed), nil
}

func forecasterCourse(ctx context.Context, d *dataFlags) (course, error) {
	all, data, err := d.series(ctx)
	for _, s := range d.scenarios {
		if rows := len(s.Demands.Rows); rows < models.MinSeriesRows {
			return course{}, input.Place{File: s.Place.File}.Errorf("it has %s of demands; give a forecaster a scenario with a `demands_file` of at least %d", english.Count(rows, "row"), models.MinSeriesRows)
		}
		all = append(all, s.Demands)
	}
	if len(d.scenarios) > 0 {
		data += " and " + english.Count(len(d.scenarios), "scenario")
	}
	place := input.Place{File: cmp.Or(d.demands, d.history)}
	return course{
		train: func(progress func(done, total int)) (*models.File, error) {
			model, err := models.TrainForecaster(all, data, d.seed, progress)
			return model, place.Wrap(err)
		},
		score: func(model *models.File) (models.Score, error) {
			score, err := models.ScoreForecaster(model, all, data)
			return score, place.Wrap(err)
		},
	}, err
}

func shortlistCourse(_ context.Context, d *dataFlags) (course, error) {
	if d.demands+d.topology+d.history != "" {
		return course{}, input.Place{}.Errorf("a shortlist learns from jobs, and not from demands; leave out --demands, --topology and --history")
	}
	given := map[string]twin.Case{}
	for _, s := range d.scenarios {
		given[s.Place.File] = twin.Case{Topology: s.Topology, Capacity: s.Capacity, Jobs: s.Jobs}
	}
	return course{
		train: func(progress func(done, total int)) (*models.File, error) {
			return pinning.TrainShortlist(d.seed, given, progress)
		},
		score: func(model *models.File) (models.Score, error) { return pinning.ScoreShortlist(model, d.seed) },
	}, nil
}

func criticCourse(_ context.Context, d *dataFlags) (course, error) {
	if d.demands+d.topology+d.history != "" || len(d.scenarios) > 0 {
		return course{}, input.Place{}.Errorf("a critic learns only from generated workloads; leave out --demands, --topology, --history and --scenario")
	}
	return course{
		train: func(progress func(done, total int)) (*models.File, error) { return dcqcn.TrainCritic(d.seed, progress) },
		score: func(model *models.File) (models.Score, error) { return dcqcn.ScoreCritic(model, d.seed) },
	}, nil
}

func correctionCourse(_ context.Context, d *dataFlags) (course, error) {
	if d.demands+d.topology+d.history != "" || len(d.scenarios) > 0 {
		return course{}, input.Place{}.Errorf("here a correction learns only from generated workloads, and a daemon trains it on a fabric's own; leave out --demands, --topology, --history and --scenario")
	}
	return course{
		train: func(progress func(done, total int)) (*models.File, error) {
			return twin.TrainCorrection(d.seed, progress)
		},
		score: func(model *models.File) (models.Score, error) { return twin.ScoreCorrection(model, d.seed) },
	}, nil
}

func trainCommand(c *console) *cobra.Command {
	data, output, kinds := &dataFlags{console: c}, "", ""
	var scenarioPaths []string
	for _, kind := range modelKinds {
		kinds += fmt.Sprintf("\n  %-12s%s", kind.name, kind.purpose)
	}
	command := &cobra.Command{
		Use:     "train KIND -o FILE",
		Short:   "Train a model on generated data, a file or a daemon's history",
		Long:    "Train a model, and score it on data that was held out. The kinds are:\n" + kinds,
		Example: "  autopilot train forecaster --history daemon.yaml --state state --from 14d -o mine.json",
		Args:    oneKind,
		RunE:    c.action(func(ctx context.Context, args []string) error { return data.train(ctx, args[0], scenarioPaths, output) }),
	}
	data.addFlags(command.Flags(), 1)
	command.Flags().StringVar(&data.span.state, "state", defaultState, stateUsage)
	command.Flags().StringArrayVar(&scenarioPaths, "scenario", nil, "add the demands or the jobs of the scenario in this `file` to the data; may be repeated")
	command.Flags().StringVarP(&output, "output", "o", "", "the model's `file`")
	_ = command.MarkFlagRequired("output") // it exists
	return command
}

func oneKind(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one kind of model, such as %s, not %d", modelKinds[0].name, len(args))
	}
	_, err := kindNamed(args[0], input.Place{})
	return err
}

// loadScenarios gives all the files that it read. A scenario that is named twice counts once.
func (d *dataFlags) loadScenarios(paths []string) (files []string, _ error) {
	if len(paths) > maxTrainingScenarios {
		return nil, input.Flag("--scenario").Errorf("there are %d scenarios; give at most %d", len(paths), maxTrainingScenarios)
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		s, err := scenario.Load(cmp.Or(path, "."))
		if err != nil {
			return nil, err
		}
		d.scenarios, files = append(d.scenarios, s), append(files, s.Files...)
	}
	return files, nil
}

func (d *dataFlags) train(ctx context.Context, kindName string, scenarioPaths []string, output string) error {
	inputs, err := d.loadScenarios(scenarioPaths)
	if err = cmp.Or(err, checkOutputs(append(inputs, d.topology, d.demands, d.history), cmp.Or(output, "."))); err != nil {
		return err
	}
	data, err := modelKinds[slices.IndexFunc(modelKinds, func(kind modelKind) bool { return kind.name == kindName })].course(ctx, d)
	if err != nil {
		return err
	}
	bar := newProgressBar(d.stderr, "training")
	var model *models.File
	err = interruptible(ctx, func() (err error) {
		model, err = data.train(bar.update)
		return err
	})
	if bar.close(); err != nil {
		return err
	}
	text, err := model.Encode()
	if err != nil {
		return err
	}
	if err := writeOutput(output, text); err != nil {
		return err
	}
	if d.asJSON {
		return printJSON(d.console, model.Card)
	}
	score := model.HeldOut
	d.table([][]string{
		{"trained on", model.Training.Data}, {"scored on", score.Data}, {"by its", score.Measure},
		{"this " + model.Kind, fmt.Sprintf("%.4g", score.Value)}, {score.Baseline, fmt.Sprintf("%.4g", score.BaselineValue)},
	})
	d.say("\nWrote %s. Lower is better; `autopilot models compare` and `promote` take it from here.\n", output)
	return nil
}
