package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/campaign"
	"github.com/autopilot/autopilot/internal/campaign/queue"
	"github.com/autopilot/autopilot/internal/input"
)

const maxRepeats = 100

type campaigner struct {
	*console
	edits                    editList
	state, htmlPath, csvPath string
	baseline                 bool
	repeat, times            int

	path string
}

// addKeyFlag adds a flag that stands for one key of the file.
func (l *editList) addKeyFlag(command *cobra.Command, key, form, usage string) {
	l.addFlag(command.Flags(), key, form, usage, func(argument string, edit func(string, ...string)) error {
		edit(quoted(argument), key)
		return nil
	})
}

func campaignCommand(c *console) *cobra.Command {
	k := &campaigner{console: c, times: 1}
	command := &cobra.Command{
		Use:   "campaign FILE --state FOLDER",
		Short: "Find the best setting, or the worst traffic, in few trials",
		Long: "Search a campaign's parameters by Bayesian optimisation. Every trial is kept in the state folder as it ends,\n" +
			"so the same command resumes, goes on to a larger budget, or just reports.",
		Example: "  autopilot campaign examples/campaigns/te.yaml --state te --html te.html",
		Args:    oneFile("campaign"),
		RunE:    c.action(func(ctx context.Context, args []string) error { return k.run(ctx, args[0]) }),
	}
	flags := command.Flags()
	flags.StringVar(&k.state, "state", "", "the `folder` for the trials")
	k.edits.addKeyFlag(command, "budget", "count", "how many trials to have in all, in place of the file's")
	k.edits.addKeyFlag(command, "seed", "number", "the seed, in place of the file's")
	k.edits.addKeyFlag(command, "sampler", "bayesian|random|sobol", "how to choose trials, in place of the file's")
	k.edits.addKeyFlag(command, "parallel", "count", "the most trials at once, in place of the file's")
	flags.BoolVar(&k.baseline, "baseline", false, "then spend the same budget on random search, to compare")
	flags.Var(countFlag(&k.repeat, 1<<30), "repeat", "only measure the trial with this number again")
	flags.Var(countFlag(&k.times, maxRepeats), "times", "how often --repeat does so (default: once)")
	flags.StringVar(&k.htmlPath, "html", "", "write a report with plots to this `file`")
	flags.StringVar(&k.csvPath, "csv", "", "write all trials to this `file`")
	_ = command.MarkFlagRequired("state") // it exists
	return command
}

func (k *campaigner) run(ctx context.Context, path string) error {
	c, err := campaign.Load(path, k.edits.edits...)
	switch k.path = path; {
	case err != nil:
		return err
	case k.baseline && c.IsSafe():
		return input.Flag("--baseline").Errorf("random search is not safe; leave this flag out, or remove `safe`")
	case k.times > 1 && k.repeat == 0:
		return input.Flag("--times").Errorf("no trial is named; add --repeat with its number")
	case k.repeat > 0 && (k.baseline || k.htmlPath != "" || k.csvPath != ""):
		return input.Flag("--repeat").Errorf("this only measures; give --baseline, --html and --csv in a run of their own")
	}
	store, err := campaign.Open(k.state, c)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := checkOutputs(append(c.Files(), filepath.Join(k.state, campaign.LogName)), k.htmlPath, k.csvPath); err != nil {
		return err
	}
	runner := &campaign.Runner{Campaign: c, Store: store, Hands: campaign.Here{Campaign: c}}
	if c.Workers != nil && (k.repeat > 0 || runner.HasWork(k.baseline)) {
		coordinator, err := queue.Coordinate(ctx, c, store.ID, k.logger(slog.LevelInfo, false))
		if err != nil {
			return err
		}
		defer coordinator.Close()
		runner.Hands = coordinator
	}
	if k.repeat > 0 {
		err = k.again(ctx, runner)
	} else if err = k.search(ctx, runner); err == nil {
		err = k.report(c, store)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; the trials that ended are kept, and the same command goes on from there")
	}
	return err
}

// search shows a bar on a terminal, and elsewhere a line for each improvement.
func (k *campaigner) search(ctx context.Context, runner *campaign.Runner) error {
	bar := newProgressBar(k.stderr, "trials")
	defer bar.close()
	runner.Hear = func(t *campaign.Trial, done, budget int) {
		note, best := string(t.Lane), runner.Best(runner.Store.Counted(t.Lane))
		if best != nil {
			note += fmt.Sprintf(", best %s %.6g", printable(runner.Goals[0].Metric), runner.Value(best))
		}
		bar.update(done, budget)
		if bar.note(note); best == t && !bar.isShown() {
			_, _ = fmt.Fprintf(k.stderr, "%d/%d %s\n", done, budget, note)
		}
	}
	return runner.Run(ctx, k.baseline)
}

func workerCommand(c *console) *cobra.Command {
	logFormat, w := "text", queue.Worker{Parallel: 1}
	command := &cobra.Command{
		Use:   "worker CAMPAIGN...",
		Short: "Measure trials for campaigns that run elsewhere",
		Long: "Measure trials from the queue on NATS until stopped. A worker runs only the objectives of the files that it is\n" +
			"given, and takes nothing but the parameters' values from the queue.",
		Example: "  autopilot worker campaign.yaml --parallel 4",
		Args:    cobra.MinimumNArgs(1),
		RunE: c.action(func(ctx context.Context, paths []string) error {
			for _, path := range paths {
				listed, err := campaign.Load(path)
				switch {
				case err != nil:
					return err
				case listed.Workers == nil:
					return listed.Place.Errorf("this campaign measures its own trials; add `workers: {nats: URL, group: NAME}`")
				case listed.Alone() && w.Parallel > 1:
					return input.Flag("--parallel").Errorf("two trials of %s at once would disturb each other; leave this flag out", path)
				}
				w.Campaigns = append(w.Campaigns, listed)
			}
			host, _ := os.Hostname() // the name is only for people
			w.Name, w.Log = cmp.Or(w.Name, fmt.Sprintf("%s/%d", host, os.Getpid())), c.logger(slog.LevelInfo, logFormat == "json")
			if err := w.Run(ctx); err != nil || !c.asJSON {
				return err
			}
			return printJSON(c, map[string]int{"campaigns": len(paths)})
		}),
	}
	command.Flags().Var(countFlag(&w.Parallel, campaign.MaxParallel), "parallel", "how many trials to measure at once (default 1)")
	command.Flags().StringVar(&w.Name, "name", "", "the `name` that trials give this worker (default: its host and process)")
	command.Flags().Var(choiceFlag(&logFormat, "text", "json"), "log-format", "the form of the log on standard error")
	return command
}

// shellWord quotes text for a POSIX shell, unless it is plain.
func shellWord(text string) string {
	plain := func(r rune) bool {
		return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("_./-", r)
	}
	if text != "" && !slices.ContainsFunc([]rune(text), func(r rune) bool { return !plain(r) }) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
