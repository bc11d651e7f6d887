package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/colocate"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/models"
)

const usualColocateCases, maxColocateCases = 200, 100_000

type colocateFlags struct {
	agentFlags
	goal, method, test, policyModel, overloadModel, undo string
	cases                                                int
	force, freeSharing                                   bool
	seed                                                 uint64
}

func colocateCommand(c *console) *cobra.Command {
	f := &colocateFlags{agentFlags: agentFlags{console: c}, goal: "balance", test: "learned"}
	command := &cobra.Command{
		Use:   "colocate [CHAINS]",
		Short: "Give network functions CPU cores, and compare the result with the usual heuristics",
		Long: "Choose a core for each function in the file CHAINS, and with --agent pin its process there.\n" +
			"Without a file, compare the methods on generated chains and 16 simulated cores.",
		Example: "  autopilot colocate --goal pack\n  autopilot colocate examples/chains.yaml\n  autopilot colocate chains.yaml --agent 127.0.0.1:9339 --undo undo.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE:    c.action(f.run),
	}
	flags := command.Flags()
	flags.Var(choiceFlag(&f.goal, colocate.GoalNames()...), "goal", "spread the load, or use few cores")
	flags.Var(choiceFlag(&f.method, "policy", "search"), "method", "what chooses the cores (default: the policy if it beat the search when it was trained, or is given)")
	flags.Var(choiceFlag(&f.test, colocate.TestNames()...), "test", "what tells that a core is overloaded")
	flags.StringVar(&f.policyModel, "model", "", "use the policy in this `file`")
	flags.StringVar(&f.overloadModel, "overload-model", "", "use the learned test in this `file`")
	flags.Var(countFlag(&f.cases, maxColocateCases), "cases", fmt.Sprintf("how many hosts to generate (default %d)", usualColocateCases))
	flags.BoolVar(&f.freeSharing, "free-sharing", false, "simulate cores that lose nothing by switching between functions")
	flags.Uint64Var(&f.seed, "seed", 1, "the seed of the generated chains and of the choices")
	flags.StringVar(&f.undo, "undo", "", "with --agent, keep the former CPUs in this new `file`")
	flags.BoolVar(&f.force, "force", false, "with --agent, pin even if a core would be overloaded")
	f.addFlags(flags)
	command.MarkFlagsRequiredTogether("agent", "undo")
	command.AddCommand(restoreCommand(c), measureCommand(c), forwardCommand(c))
	return command
}

func colocateKinds() []modelKind {
	generated := func(train func(uint64, func(done, total int)) (*models.File, error), score func(*models.File, uint64) (models.Score, error)) func(context.Context, *dataFlags) (course, error) {
		return func(_ context.Context, d *dataFlags) (course, error) {
			if d.demands+d.topology+d.history != "" || len(d.scenarios) > 0 {
				return course{}, input.Place{}.Errorf("this kind learns only from generated chains; leave out --demands, --topology, --history and --scenario")
			}
			return course{
				train: func(progress func(done, total int)) (*models.File, error) { return train(d.seed, progress) },
				score: func(model *models.File) (models.Score, error) { return score(model, d.seed) },
			}, nil
		}
	}
	return []modelKind{
		{models.ColocationKind, "chooses cores for network functions", generated(colocate.TrainPolicy, colocate.ScorePolicy), func(model *models.File) error {
			_, err := colocate.NewPlanner(model, models.Shipped(models.OverloadKind), 0)
			return err
		}},
		{models.OverloadKind, "tells whether network functions overload a core", generated(colocate.TrainOverload, colocate.ScoreOverload), func(model *models.File) error {
			_, err := colocate.NewPlanner(models.Shipped(models.ColocationKind), model, 0)
			return err
		}},
	}
}

func (f *colocateFlags) problems(args []string) ([]*colocate.Problem, error) {
	switch {
	case len(args) == 0 && f.address != "":
		return nil, input.Flag("--agent").Errorf("generated chains have no processes; give a file of chains")
	case len(args) == 0:
		return colocate.HeldOut(cmp.Or(f.cases, usualColocateCases), f.seed), nil
	case f.cases > 0:
		return nil, input.Flag("--cases").Errorf("a file is one case; leave out the one or the other")
	}
	p, err := colocate.Load(args[0])
	return []*colocate.Problem{p}, err
}

// methods begins with the chosen one.
func (f *colocateFlags) methods(policy *models.File) []colocate.Method {
	chosen := colocate.Method{
		Policy: f.method == "policy" || f.method == "" && (f.policyModel != "" || policy.HeldOut.Wins()),
		Test:   colocate.TestKind(slices.Index(colocate.TestNames(), f.test)),
	}
	others := []colocate.Method{{Policy: true, Test: colocate.Learned}, {Policy: true, Test: colocate.Sum}, {Policy: true, Test: colocate.EqualShare}, {Test: colocate.Learned}}
	return append([]colocate.Method{chosen}, slices.DeleteFunc(others, func(m colocate.Method) bool { return m == chosen })...)
}

func (f *colocateFlags) run(ctx context.Context, args []string) error {
	problems, err := f.problems(args)
	policy, badPolicy := readModel(f.policyModel, models.ColocationKind)
	overload, badOverload := readModel(f.overloadModel, models.OverloadKind)
	if err = cmp.Or(err, badPolicy, badOverload); err != nil {
		return err
	}
	planner, err := colocate.NewPlanner(policy, overload, f.seed)
	if err != nil {
		return err
	}
	goal, methods, scheduler := colocate.Goal(slices.Index(colocate.GoalNames(), f.goal)), f.methods(policy), colocate.UsualScheduler()
	if f.freeSharing {
		scheduler = colocate.Scheduler{}
	}
	output, bar := colocateOutput{Goal: f.goal, Method: methods[0].String(), Cases: len(problems)}, newProgressBar(f.stderr, "comparing")
	err = interruptible(ctx, func() (err error) {
		if output.Methods, err = planner.Compare(problems, goal, methods, scheduler, bar.update); err != nil || len(args) == 0 {
			return err
		}
		plan, err := planner.Plan(problems[0], goal, methods[0])
		output.Cores = coresOf(problems[0], plan)
		return err
	})
	if bar.close(); err == nil && f.address != "" {
		output.Applied, err = true, f.apply(ctx, args[0], output.Cores)
	}
	if err != nil {
		return err
	}
	return f.print(output)
}
