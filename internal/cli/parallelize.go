package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/parallelize"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

type parallelizeOutput struct {
	Model string `json:"model"`
	*strategyOutput
	Stages   []stageOutput   `json:"stages,omitempty"`
	Circuits []bundleOutput  `json:"circuits,omitempty"`
	Cases    []studiedOutput `json:"cases,omitempty"`
}

type strategyOutput struct {
	Fabric       string   `json:"fabric"`
	GPUs         int      `json:"gpus"`
	RateBps      float64  `json:"rate_bps"`
	Cost         float64  `json:"cost"`
	Data         int      `json:"data"`
	Tensor       int      `json:"tensor"`
	Pipeline     int      `json:"pipeline"`
	Order        []string `json:"order"`
	Batch        int      `json:"batch"`
	Microbatches int      `json:"microbatches"`
	MemoryBytes  float64  `json:"memory_bytes"`
	Iterations   float64  `json:"iterations"`
	IterationS   float64  `json:"iteration_s"`
	EstimateS    float64  `json:"estimate_s"`
	TimeS        float64  `json:"time_to_accuracy_s"`
}

type stageOutput struct {
	Operators []string `json:"operators"`
	GPUs      [][]int  `json:"gpus"` // by replica
}

func parallelizeCommand(c *console) *cobra.Command {
	a, edits, study := &analysis{console: c}, &editList{}, ""
	command := &cobra.Command{
		Use:   "parallelize [FILE]",
		Short: "Choose how to split a model over GPUs, and the circuits with it",
		Long:  "Search the batch, the degrees of parallelism and the places of the operators for the least time to accuracy.\nThe file and the flags describe the model, the GPUs and the fabric; flags win.",
		Example: "  autopilot parallelize --model megatron-18b --gpus 1024 --fabric sip-ocs --rate 1Tbps\n" +
			"  autopilot parallelize examples/parallelize/recommender.yaml --study compare\n" +
			"  autopilot parallelize --model transformer --study bandwidth --html bandwidth.html",
		Args: cobra.MaximumNArgs(1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			p, err := readTrainingProblem(args, edits)
			if err != nil {
				return err
			}
			if err := checkOutputs(p.Files, a.htmlPath, a.csvPath); err != nil {
				return err
			}
			var r result[parallelizeOutput]
			err = a.interruptibly(ctx, func(progress *progressBar) (err error) {
				if r, err = answerTraining(p, study, progress.update); err != nil {
					return err
				}
				return write(a, r)
			})
			if _, short := errors.AsType[*parallelize.Shortage](err); short {
				return input.Place{File: strings.Join(args, "")}.Wrap(err)
			} else if err != nil {
				return err
			}
			return show(a, r)
		}),
	}
	flags := command.Flags()
	for _, f := range []struct{ name, form, key, usage string }{
		{"model", "name", "model", "a preset, such as megatron-18b, transformer or llama3-70b"},
		{"gpus", "count", "gpus", "how many GPUs (default 1024)"},
		{"fabric", "kind", "fabric.kind", "sip-ocs (the default), sip-ring, topoopt, fat-tree or servers"},
		{"rate", "rate", "fabric.rate", "of each GPU, over all its ports (default 1024Gbps)"},
		{"ports", "count", "fabric.ports", "of each GPU (default 16 on sip-ocs, 4 on topoopt)"},
		{"memory", "size", "gpu.memory", "of each GPU (default 80GB)"},
		{"curve", "file", "accuracy.curve", "iterations to accuracy, as batch,iterations (default: an assumed curve)"},
		{"batch", "count", "fixed.batch", "the samples in one iteration, if they are not to be searched"},
	} {
		edits.addFlag(flags, f.name, f.form, f.usage, func(value string, edit func(string, ...string)) error {
			if _, err := strconv.Atoi(value); err != nil || f.form != "count" {
				value = quoted(value)
			}
			edit(value, strings.Split(f.key, ".")...)
			return nil
		})
	}
	edits.addSetFlag(flags)
	flags.Lookup("set").Usage = "change any key of the file, such as prices.optical_port=300 or fixed.tensor=8"
	flags.Var(choiceFlag(&study, "compare", "scaling", "bandwidth", "split"), "study", "compare with lesser searches and fat-trees; weak against strong scaling; time or the best split against the rate")
	flags.StringVar(&a.htmlPath, "html", "", "write a report with plots to this `file`")
	flags.StringVar(&a.csvPath, "csv", "", "write the results as a table to this `file`")
	return command
}

func readTrainingProblem(args []string, edits *editList) (*parallelize.Problem, error) {
	if len(args) == 0 {
		if !slices.ContainsFunc(edits.edits, func(e yamlfile.Edit) bool { return e.Path[0] == "model" || e.Path[0] == "operators" }) {
			return nil, input.Place{}.Errorf("there is no model; give a file, or a preset as in --model megatron-18b")
		}
		return parallelize.Parse("the command line", []byte("version: 1"), edits.edits...)
	}
	text, err := input.Read(args[0], input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return nil, err
	}
	return parallelize.Parse(args[0], text, edits.edits...)
}

func answerTraining(p *parallelize.Problem, study string, progress parallelize.Progress) (r result[parallelizeOutput], err error) {
	r.json.Model, r.page.Title = p.Name, p.Name+" on "+english.Count(p.Fabric.GPUs, "GPU")
	r.csvHeader = "case,fabric,gpus,rate_bps,data,tensor,pipeline,batch,microbatches,iteration_s,iterations,time_to_accuracy_s,cost"
	if study == "" {
		err = describeBest(&r, p)
	} else {
		err = describeStudy(&r, p, study, progress)
	}
	r.page.Notes = append(r.page.Notes, fmt.Sprintf("Iterations are timed by the flow engine, with GPUs of %g TFLOPS and %v.", p.GPU.FLOPS/1e12, p.GPU.Memory))
	if len(p.Files) == 1 {
		r.page.Notes = append(r.page.Notes, "The iterations to accuracy are assumed; give your own with --curve.")
	}
	return r, err
}

func describeBest(r *result[parallelizeOutput], p *parallelize.Problem) error {
	best, err := p.Search()
	if err != nil {
		return err
	}
	out := describeStrategy(r, p, "best", best)
	r.json.strategyOutput = out
	r.page.Notes = append(r.page.Notes,
		fmt.Sprintf("%s reaches its accuracy in %s on %s at %v: %.0f iterations of %v.", r.page.Title, longTime(best.Time()), out.Fabric, p.Fabric.Rate, best.Iterations, best.Iteration),
		fmt.Sprintf("Data %d x tensor %d x pipeline %d, with a batch of %d in %s. The fullest GPU holds %.3gGB.", best.Data, best.Tensor, best.Pipeline, best.Batch, english.Count(best.Microbatches, "microbatch"), best.MemoryBytes/1e9))
	table := [][]string{{"STAGE", "OPERATORS", "FIRST", "LAST", "GPUS OF THE FIRST REPLICA"}}
	for stage := range best.Pipeline {
		s, first := stageOutput{GPUs: make([][]int, best.Data)}, []string{}
		for _, op := range p.Operators[best.Cuts[stage]:best.Cuts[stage+1]] {
			s.Operators = append(s.Operators, op.Name)
		}
		for piece := range best.Tensor {
			for replica := range best.Data {
				s.GPUs[replica] = append(s.GPUs[replica], best.Seat(piece, stage, replica))
			}
			first = append(first, strconv.Itoa(s.GPUs[0][piece]))
		}
		r.json.Stages = append(r.json.Stages, s)
		table = append(table, []string{strconv.Itoa(stage + 1), strconv.Itoa(len(s.Operators)), s.Operators[0], s.Operators[len(s.Operators)-1], english.List(first, 4)})
	}
	r.page.Tables = append(r.page.Tables, table)
	var ofFirst []string
	for _, b := range best.Network.Circuits {
		if r.json.Circuits = append(r.json.Circuits, bundleOutput{Src: strconv.Itoa(b.Src), Dst: strconv.Itoa(b.Dst), Count: b.Count}); b.Src == 0 {
			ofFirst = append(ofFirst, fmt.Sprintf("%s to GPU %d", english.Count(b.Count, "circuit"), b.Dst))
		}
	}
	if ofFirst != nil {
		r.page.Notes = append(r.page.Notes, fmt.Sprintf("GPU 0 has %s; --json has the others.", english.List(ofFirst, 4)))
	}
	return nil
}

// describeStrategy also adds its row to the CSV.
func describeStrategy(r *result[parallelizeOutput], p *parallelize.Problem, name string, s *parallelize.Result) *strategyOutput {
	f := s.Network.Fabric
	out := &strategyOutput{
		string(f.Kind), f.GPUs, float64(f.Rate), p.Prices.Cost(f), s.Data, s.Tensor, s.Pipeline, []string{s.Order[0].String(), s.Order[1].String(), s.Order[2].String()},
		s.Batch, s.Microbatches, s.MemoryBytes, s.Iterations, float64(s.Iteration), float64(s.Estimate), float64(s.Time()),
	}
	row := []report.Cell{report.Text(name), report.Text(out.Fabric)}
	for _, value := range []float64{
		float64(f.GPUs), out.RateBps, float64(s.Data), float64(s.Tensor), float64(s.Pipeline), float64(s.Batch), float64(s.Microbatches), out.IterationS, out.Iterations, out.TimeS, out.Cost,
	} {
		row = append(row, report.Number(&value))
	}
	r.csvRows = append(r.csvRows, row)
	return out
}

// longTime writes a time that may be days.
func longTime(time fabric.Seconds) string {
	switch {
	case time >= 100*3600:
		return fmt.Sprintf("%.1f days", time/86400)
	case time >= 3600:
		return fmt.Sprintf("%.2fh", time/3600)
	case time >= 60:
		return fmt.Sprintf("%.2fmin", time/60)
	}
	return time.String()
}
