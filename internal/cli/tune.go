package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/tuning"
	"github.com/autopilot/autopilot/twin"
)

const maxEvaluations, maxScreenings = 1000, 2000

// leastUnscreened is the fewest evaluations that leave room for a search beside the race.
const leastUnscreened = 4

var goalNames = map[tuning.Goal]string{tuning.LeastTime: "time", tuning.LeastLatency: "latency", tuning.LeastProduct: "product"}

type tuneRequest struct {
	analysis
	tuning.Options
	outputPath, goal         string
	devices                  []string
	minThroughput, maxPauses float64
	unscreened               bool
}

func tuneCommand(c *console) *cobra.Command {
	r, edits := &tuneRequest{analysis: analysis{console: c}}, &editList{}
	command := &cobra.Command{
		Use:   "tune SCENARIO",
		Short: "Search ECN thresholds and DCQCN parameters for a workload",
		Long: "Search switches' thresholds and NICs' parameters together in the twin, and print them as each vendor spells them.\n" +
			"The status is 3 if no setting keeps the bounds.",
		Example: "  autopilot tune examples/incast.yaml -o tuned.yaml --html trade.html\n" +
			"  autopilot tune examples/incast.yaml --minimize latency --min-throughput 0.95 --max-pauses 0 --devices cumulus,mlx5",
		Args: oneFile("scenario"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			if err := r.read(ctx, args[0]); err != nil {
				return err
			}
			return r.run(ctx, edits)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&r.outputPath, "output", "o", "", "write the scenario with the chosen settings to this `file`, as JSON if it ends in .json")
	flags.Var(choiceFlag(&r.goal, "time", "latency", "product"), "minimize", "what to lower (default: time, or the product for flows of which some are under 100 kB)")
	flags.Var(secondsFlag(&r.MaxTime), "max-time", "the longest mean iteration time of jobs, or makespan of flows")
	flags.Var(numberFlag(&r.minThroughput, 0.01, 1), "min-throughput", "the same bound, as a part of the throughput under perfectly fair sharing")
	flags.Var(secondsFlag(&r.MaxLatency), "max-latency", "the longest mean time of flows under 100 kB or, with none, of a packet in queues")
	flags.Var(numberFlag(&r.maxPauses, 0, 1e12), "max-pauses", "the most PFC pause frames in a run")
	r.maxPauses = -1 // no bound, which the help should not show as a default
	flags.StringSliceVar(&r.devices, "devices", nil, "turn only what these can hold: "+strings.Join(vendorNames(), ", ")+", or a profile's file (default: any switch, and mlx5)")
	flags.Var(countFlag(&r.Evaluations, maxEvaluations), "evaluations", "the most runs of the packet engine, from 2 (default: 60, or fewer if they are slow)")
	flags.Var(countFlag(&r.Screenings, maxScreenings), "screenings", "how many settings the fluid engine tries first (default 300)")
	flags.BoolVar(&r.unscreened, "no-screening", false, "leave the fluid engine out")
	flags.Uint64Var(&r.Seed, "seed", 1, "the seed of the search, the hash functions and the marking")
	flags.StringVar(&r.htmlPath, "html", "", "write a report with the trade between time and latency to this `file`")
	flags.StringVar(&r.csvPath, "csv", "", "write every trial to this `file`")
	edits.addSetFlag(flags)
	return command
}

func vendorNames() (names []string) {
	for _, v := range congestion.Vendors {
		names = append(names, v.Name)
	}
	return names
}

func (r *tuneRequest) run(ctx context.Context, edits *editList) error {
	s, c, err := r.load(edits.edits...)
	if err != nil {
		return err
	}
	c.RoCE = cmp.Or(c.RoCE, new(fabric.DefaultRoCE()))
	if err := cmp.Or(checkWorkload(s), checkOutputs(s.Files, r.outputPath, r.htmlPath, r.csvPath), r.settleOptions(c)); err != nil {
		return err
	}
	var tuned tuning.Result
	progress := newProgressBar(r.stderr, "tuning")
	r.Progress = progress.update
	err = interruptible(ctx, func() (err error) {
		tuned, err = tuning.Tune(ctx, c, r.Options)
		return err
	})
	progress.close()
	if limit, refused := errors.AsType[*twin.LimitError](err); refused {
		return input.Place{File: r.source}.Errorf("the %v engine cannot do this: %s; tune a smaller or plainer part of the fabric", limit.Engine, limit.Reason)
	} else if errors.Is(err, tuning.ErrNothingToTune) {
		return input.Place{File: r.source}.Wrap(err)
	} else if err != nil {
		return err
	}
	if r.outputPath != "" {
		if err := writeScenario(r.scenario, r.outputPath, slices.Concat(edits.edits, scenario.CongestionEdits(tuned.After.RoCE))...); err != nil {
			return err
		}
	}
	return r.report(cmp.Or(s.Name, r.source), c, tuned)
}

func (r *tuneRequest) settleOptions(c twin.Case) (err error) {
	for goal, name := range goalNames {
		if name == r.goal {
			r.Goal = goal
		}
	}
	if r.Evaluations == 1 {
		return input.Flag("--evaluations").Errorf("one run cannot compare two settings; give 2 or more")
	}
	if r.unscreened && r.Evaluations > 0 && r.Evaluations < leastUnscreened {
		return input.Flag("--evaluations").Errorf("without screening, so few runs would try nothing new; give %d or more", leastUnscreened)
	}
	if r.unscreened {
		r.Screenings = -1
	}
	if r.maxPauses >= 0 {
		r.MaxPauses = &r.maxPauses
	}
	if r.Knobs, err = limitsOf(r.devices, c.RoCE); err != nil || r.minThroughput == 0 || len(c.Jobs)+len(c.Flows) == 0 {
		return err
	}
	c.Headers, c.Calibration = true, nil // as in the packet engine
	fair, err := twin.Predict(c, twin.Options{Seed: r.Seed})
	if err != nil {
		return input.Place{File: r.source}.Wrap(err)
	}
	bound := tuning.PerformanceOf(c, fair).Time / fabric.Seconds(r.minThroughput)
	r.MaxTime = min(cmp.Or(r.MaxTime, bound), bound)
	return nil
}

// limitsOf is what all the named devices can hold, and nil for none.
func limitsOf(devices []string, roce *fabric.RoCE) (all congestion.Limits, err error) {
	for _, name := range devices {
		own := congestion.Limits{}
		if at := slices.Index(vendorNames(), name); at >= 0 {
			own = congestion.Vendors[at].Limits(roce)
		} else if !profile.IsFile(name) {
			return nil, input.Flag("--devices").Errorf("there is no device %.40q; give a profile's file, or any of %s", name, strings.Join(vendorNames(), ", "))
		} else if p, err := profile.Load(name); err != nil {
			return nil, err
		} else {
			for _, knob := range p.Writes.Knobs {
				own[knob.Kind.Value] = fabric.Bounds{Min: uint64(knob.Min), Max: uint64(knob.Max), Step: uint64(knob.Step)}
			}
		}
		if all, err = all.And(own); err != nil {
			return nil, input.Flag("--devices").Errorf("%w; tune for each make by itself", err)
		}
	}
	return all, nil
}
