package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/colocate"
	"github.com/autopilot/autopilot/internal/colocate/forwarding"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/models"
)

// The least trials leave a model its 128 samples once a third is held out.
const leastTrials, usualTrials, mostTrials = 192, 300, 5000

type measureFlags struct {
	*console
	forwarding.Options
	each   fabric.Seconds
	output string
}

type measureOutput struct {
	Trials     int                 `json:"trials"`
	HeldOut    int                 `json:"held_out"`
	Overloaded int                 `json:"overloaded"`
	Disturbed  int                 `json:"disturbed"`
	Tests      []colocate.Mistakes `json:"tests"`
}

func measureCommand(c *console) *cobra.Command {
	f := &measureFlags{console: c, each: 0.2}
	command := &cobra.Command{
		Use:   "measure --cpu N",
		Short: "Train and check the overload test on real processes that share a core",
		Long: "Pin up to 6 processes to one CPU, have them forward UDP packets on loopback at many rates, and see when they fall behind.\n" +
			"Train the overload test on two thirds of the trials, and check it on the rest. It keeps that CPU and one more busy.",
		Example: "  autopilot colocate measure --cpu 1 -o overload.json",
		Args:    cobra.NoArgs,
		RunE:    c.action(f.run),
	}
	flags := command.Flags()
	flags.IntVar(&f.CPU, "cpu", 0, "the `number` of the CPU that they share")
	flags.IntVar(&f.Trials, "trials", usualTrials, "the `count` of mixes of rates and costs to try")
	flags.Var(secondsFlag(&f.each), "each", "how long a trial lasts (default 200ms)")
	flags.Uint64Var(&f.Seed, "seed", 1, "the seed of the mixes and of the training")
	flags.StringVarP(&f.output, "output", "o", "", "write the model to this `file`, for --overload-model")
	_ = command.MarkFlagRequired("cpu") // it exists
	return command
}

func forwardCommand(c *console) *cobra.Command {
	return &cobra.Command{Use: "forward", Hidden: true, Args: cobra.NoArgs, RunE: c.action(func(context.Context, []string) error { return forwarding.Forward() })}
}

func (f *measureFlags) measure(ctx context.Context) (result forwarding.Result, err error) {
	if f.Each = f.each.Duration(); f.Each < 50*time.Millisecond || f.Each > 2*time.Second {
		return result, input.Flag("--each").Errorf("a trial cannot last %v; give 50ms to 2s", f.each)
	}
	if f.Trials < leastTrials || f.Trials > mostTrials {
		return result, input.Flag("--trials").Errorf("there cannot be %d trials; give %d to %d", f.Trials, leastTrials, mostTrials)
	}
	if err := checkOutputs(nil, f.output); err != nil {
		return result, err
	}
	program, err := os.Executable()
	if err != nil {
		return result, err
	}
	bar := newProgressBar(f.stderr, "measuring")
	defer bar.close()
	f.Command, f.Progress = []string{program, "colocate", "forward"}, bar.update
	return forwarding.Measure(ctx, f.Options)
}

func (f *measureFlags) run(ctx context.Context, _ []string) error {
	result, err := f.measure(ctx)
	if err != nil {
		return err
	}
	training, heldOut := result.Trials[:f.Trials*2/3], result.Trials[f.Trials*2/3:]
	output := measureOutput{Trials: f.Trials, HeldOut: len(heldOut), Disturbed: result.Disturbed}
	for _, trial := range result.Trials {
		if trial.Overloaded {
			output.Overloaded++
		}
	}
	model, err := colocate.FitOverload(training, fmt.Sprintf("%d trials of real processes with seed %d", len(training), f.Seed), f.Seed)
	if err == nil {
		output.Tests, model.HeldOut, err = colocate.CheckOverload(model, training, heldOut, fmt.Sprintf("the next %d trials", len(heldOut)))
	}
	if err == nil && f.output != "" {
		err = f.write(model)
	}
	if err != nil {
		return err
	}
	if f.asJSON {
		return printJSON(f.console, output)
	}
	rows := [][]string{{"TEST", "WRONG", "MISSED OVERLOAD", "FALSE ALARM"}}
	for _, m := range output.Tests {
		rows = append(rows, []string{m.Test, fmt.Sprintf("%.1f%%", 100*(m.Missed+m.FalseAlarms)), fmt.Sprintf("%.1f%%", 100*m.Missed), fmt.Sprintf("%.1f%%", 100*m.FalseAlarms)})
	}
	f.table(rows)
	f.say("\nFrom real packets, on the last %d of %d trials. Of them all, %d overloaded the core.\n", output.HeldOut, output.Trials, output.Overloaded)
	if output.Disturbed > 0 {
		f.say("In %d, it seems that something else took the core; a quiet host gives a truer result.\n", output.Disturbed)
	}
	return nil
}

func (f *measureFlags) write(model *models.File) error {
	text, err := model.Encode()
	if err != nil {
		return err
	}
	return writeOutput(f.output, text)
}
