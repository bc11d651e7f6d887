package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/placing/cluster"
)

type clusterFlags struct {
	placerFlags
	setup   cluster.Setup
	jobs    int
	routing string
	methods []string
}

type clusterOutput struct {
	Jobs    int              `json:"jobs"`
	GPUs    int              `json:"gpus"`
	Scale   float64          `json:"scale"`
	Stretch float64          `json:"stretch"`
	Results []cluster.Result `json:"results"`
}

func placeReplayCommand(c *console) *cobra.Command {
	f := &clusterFlags{placerFlags: placerFlags{analysis: analysis{console: c}}, setup: cluster.Setup{Load: cluster.UsualLoad}}
	command := &cobra.Command{
		Use:   "replay SCENARIO TRACE",
		Short: "Replay a job trace with a queue, beside random, first fit and Slurm's best fit",
		Long: "Submit the jobs of TRACE, a table of submit_s, gpus and duration_s, to the scenario's fabric. Each takes whole hosts and gets\n" +
			"one of four models at random. The twin slows the jobs that share links, which makes others wait.",
		Example: "  autopilot place replay examples/cluster.yaml examples/cluster-jobs.csv",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a scenario and a job trace")
			}
			return nil
		},
		RunE: c.action(f.run),
	}
	flags := command.Flags()
	f.addFlags(flags)
	flags.Var(numberFlag(&f.setup.Scale, 0.001, 1024), "scale", "multiply each job's GPUs by this (default: a host's GPUs, so that each becomes a host)")
	flags.Var(numberFlag(&f.setup.Load, 0, cluster.MaxLoad), "load", "stretch the submissions until jobs ask for this part of the GPU time; 0 keeps them")
	flags.Var(secondsFlag(&f.setup.Restart), "restart", fmt.Sprintf("the time that a job loses when it migrates (default %v)", cluster.UsualRestart))
	flags.Var(countFlag(&f.jobs, cluster.MaxJobs), "jobs", "replay only the first so many jobs")
	flags.Var(choiceFlag(&f.routing, "ecmp", "pinning"), "routing", "replay under only this (default: each)")
	flags.StringSliceVar(&f.methods, "methods", cluster.Methods, "the `names` of the ways of placing to compare")
	return command
}

func (f *clusterFlags) open(ctx context.Context, args []string) (*cluster.Cluster, error) {
	if len(f.methods) == 0 || slices.ContainsFunc(f.methods, func(method string) bool { return !slices.Contains(cluster.Methods, method) }) {
		return nil, input.Flag("--methods").Errorf("%.60q are not all methods; give some of %s", f.methods, strings.Join(cluster.Methods, ","))
	}
	if err := f.read(ctx, args[0]); err != nil {
		return nil, err
	}
	s, c, err := f.load()
	trace, badTrace := cluster.ReadTrace(args[1], input.Place{})
	options, badOptions := f.placerOptions()
	if err = cmp.Or(err, badTrace, badOptions); err != nil {
		return nil, err
	}
	f.setup.Case, f.setup.Trace, f.setup.Options = c, trace[:min(cmp.Or(f.jobs, len(trace)), len(trace))], options
	return cluster.New(f.setup, s.Place)
}

func (f *clusterFlags) run(ctx context.Context, args []string) error {
	c, err := f.open(ctx, args)
	if err != nil {
		return err
	}
	routings := map[string][]bool{"": {false, true}, "ecmp": {false}, "pinning": {true}}[f.routing]
	bar, replays, done := newProgressBar(f.stderr, "replaying"), len(routings)*len(f.methods), 0
	var counting sync.Mutex
	results, err := parallel.Map(replays, nil, func(i int) (cluster.Result, error) {
		return c.Replay(f.methods[i%len(f.methods)], routings[i/len(f.methods)], func() error {
			counting.Lock()
			defer counting.Unlock()
			done++
			bar.update(done, replays*len(c.Trace))
			return ctx.Err()
		})
	})
	if bar.close(); err != nil {
		return err
	} else if f.asJSON {
		return printJSON(f.console, clusterOutput{len(c.Trace), c.GPUs, c.Scale, c.Stretch, results})
	}
	f.say("%s on %d GPUs, with sizes times %.3g and submissions stretched by %.3g.\n\n", english.Count(len(c.Trace), "job"), c.GPUs, c.Scale, c.Stretch)
	table := [][]string{{"ROUTING", "METHOD", "SLOWDOWN", "PER JOB", "MEAN WAIT", "95% WAIT", "FULL", "MOVES"}}
	for _, r := range results {
		table = append(table, []string{
			map[bool]string{false: "ecmp", true: "pinning"}[r.Pinned], r.Method, fmt.Sprintf("%.2f%%", 100*r.Slowdown), fmt.Sprintf("%.2f%%", 100*r.JobSlowdown),
			fmt.Sprintf("%.0fs", r.MeanWaitS), fmt.Sprintf("%.0fs", r.P95WaitS), fmt.Sprintf("%.1f%%", 100*r.Full), fmt.Sprint(r.Moves),
		})
	}
	f.table(table)
	f.say("\nSlowdown is the GPU time that jobs of several hosts lose to the network and to moves, in the twin. Per job, each counts the same.\n")
	return nil
}
