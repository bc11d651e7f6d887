package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/modelstore"
	"github.com/autopilot/autopilot/models"
)

// What a model is to a daemon.
const (
	inUse, earlier, reverted, unused = "in use", "earlier", "reverted", "unused"
	shippedFile                      = "shipped"
)

// freshSeed gives generated data other than that of `train`.
const freshSeed = 1001

type modelsTool struct {
	dataFlags
	force bool
}

type listedModel struct {
	File    string `json:"file"`
	State   string `json:"state,omitempty"`
	Problem string `json:"problem,omitempty"`
	models.Card
	Score *models.Score `json:"score,omitempty"` // in a comparison
	model *models.File
}

type modelsOutput struct {
	Models []listedModel `json:"models"`
}

func modelsCommand(c *console) *cobra.Command {
	m := &modelsTool{dataFlags: dataFlags{console: c}}
	command := &cobra.Command{
		Use:     "models",
		Short:   "List, compare, promote and revert a daemon's models",
		Example: "  autopilot models --state state",
		Args:    cobra.NoArgs,
		RunE:    c.action(func(context.Context, []string) error { return m.list() }),
	}
	command.PersistentFlags().StringVar(&m.span.state, "state", defaultState, "the daemon's state `folder`")
	compare := &cobra.Command{
		Use:     "compare [FILE]...",
		Short:   "Score models on the same data, beside those in use and the shipped ones",
		Example: "  autopilot models compare mine.json --history daemon.yaml --from 2d",
		RunE:    c.action(m.compare),
	}
	m.addFlags(compare.Flags(), freshSeed)
	promote := &cobra.Command{
		Use:     "promote FILE",
		Short:   "Have the daemon use a model from its next plan on",
		Example: "  autopilot models promote mine.json --state state",
		Args:    oneFile("model"),
		RunE:    c.action(func(_ context.Context, args []string) error { return m.promote(args[0]) }),
	}
	promote.Flags().BoolVar(&m.force, "force", false, "even if it did no better than the unlearned method when it was trained")
	command.AddCommand(compare, promote,
		&cobra.Command{Use: "list", Short: "List the promoted and the shipped models", Example: "  autopilot models list --state state",
			Args: cobra.NoArgs, RunE: command.RunE},
		&cobra.Command{
			Use: "revert KIND", Short: "Go back to the model before the one in use", Example: "  autopilot models revert forecaster --state state",
			Args: oneKind,
			RunE: c.action(func(_ context.Context, args []string) error { return m.revert(args[0]) }),
		})
	return command
}

func (m *modelsTool) store() modelstore.Store { return modelstore.In(m.span.state) }

func listed(path, kind, state string) listedModel {
	model, err := readModel(path, kind)
	l := listedModel{File: cmp.Or(path, shippedFile), State: state, Card: models.Card{Kind: kind}}
	if err != nil {
		l.Problem = err.Error()
	} else if model != nil {
		l.Card, l.model = model.Card, model
	}
	if path == "" && !l.HeldOut.Wins() {
		l.State = unused
	}
	return l
}

// known lists the models of each kind from the latest to the shipped one.
func (m *modelsTool) known() (all []listedModel, err error) {
	entries, err := m.store().List()
	for _, kind := range modelKinds {
		state := inUse
		for _, entry := range append(slices.Clip(entries), modelstore.Entry{Kind: kind.name}) {
			if entry.Kind == kind.name && entry.Reverted {
				all = append(all, listed(entry.Path, kind.name, reverted))
			} else if entry.Kind == kind.name {
				all, state = append(all, listed(entry.Path, kind.name, state)), earlier
			}
		}
	}
	return all, err
}

func (m *modelsTool) list() error {
	all, err := m.known()
	if err != nil {
		return err
	}
	return m.print(all, "HELD OUT", func(l listedModel) models.Score { return l.HeldOut })
}

func (m *modelsTool) print(all []listedModel, heading string, scoreOf func(listedModel) models.Score) error {
	if m.asJSON {
		return printJSON(m.console, modelsOutput{all})
	}
	table, notes := [][]string{{"KIND", "FILE", "STATE", heading, "UNLEARNED", "TRAINED ON"}}, []string{""}
	for _, l := range all {
		if l.model == nil {
			table, notes = append(table, []string{l.Kind, l.File, "set aside", "-", "-", "-"}), append(notes, l.Problem)
			continue
		}
		score := scoreOf(l)
		table = append(table, []string{l.Kind, l.File, cmp.Or(l.State, "-"), fmt.Sprintf("%.4g", score.Value), fmt.Sprintf("%.4g", score.BaselineValue), l.Training.Data})
		note := fmt.Sprintf("A %s's score is its %s; lower is better. The unlearned method is %s.", l.Kind, score.Measure, score.Baseline)
		if l.Score != nil {
			note += " The data is " + score.Data + "."
		}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	m.table(table)
	for _, note := range notes {
		m.say("%s\n", printable(note))
	}
	return nil
}

// compare takes the kinds of the files, or without any, all kinds that the data can serve.
func (m *modelsTool) compare(ctx context.Context, paths []string) error {
	known, err := m.known()
	if err != nil {
		return err
	}
	var given, scored []listedModel
	for _, path := range paths {
		model, err := readModel(cmp.Or(path, "."), "")
		if err != nil {
			return err
		}
		given = append(given, listedModel{File: path, Card: model.Card, model: model})
	}
	for _, kind := range modelKinds {
		ofKind := func(l listedModel) bool { return l.Kind == kind.name }
		if !slices.ContainsFunc(given, ofKind) && (len(given) > 0 || m.demands+m.history != "" && kind.name != models.ForecasterKind) {
			continue
		}
		data, err := kind.course(ctx, &m.dataFlags)
		for _, l := range slices.Concat(given, known) {
			if err == nil && ofKind(l) && l.model != nil && (l.State == "" || l.State == inUse || l.File == shippedFile) {
				l.Score = new(models.Score)
				err = interruptible(ctx, func() (err error) {
					*l.Score, err = data.score(l.model)
					return err
				})
				scored = append(scored, l)
			}
		}
		if err != nil {
			return err
		}
	}
	return m.print(scored, "SCORE", func(l listedModel) models.Score { return *l.Score })
}

func (m *modelsTool) promote(path string) error {
	model, err := readModel(cmp.Or(path, "."), "")
	if err != nil {
		return err
	}
	if score := model.HeldOut; !score.Wins() && !m.force {
		return input.Place{File: path}.Errorf("its held-out score of %.4g is no better than the %.4g of %s; train it on more data, or add --force", score.Value, score.BaselineValue, printable(score.Baseline))
	}
	if folder, err := os.Stat(m.span.state); err != nil || !folder.IsDir() {
		return input.Place{File: m.span.state}.Errorf("there is no such folder; give --state the daemon's state folder, or make it first")
	}
	if _, err := m.store().Promote(model); err != nil {
		return err
	}
	return m.changed(model.Kind)
}

func (m *modelsTool) revert(kind string) error {
	if _, err := m.store().Revert(kind); err != nil {
		return err
	}
	return m.changed(kind)
}

func (m *modelsTool) changed(kind string) error {
	path, err := m.store().InUse(kind)
	if err != nil || m.asJSON {
		return cmp.Or(err, m.list())
	}
	used := cmp.Or(path, "the shipped "+kind)
	if now := listed(path, kind, inUse); now.Problem != "" {
		used = "no " + kind + ", as it sets aside " + printable(now.Problem) + ","
	} else if now.State != inUse {
		used = "the unlearned method"
	}
	m.say("A daemon with --state %s uses %s from its next plan on.\n", m.span.state, used)
	return nil
}
