package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/twin"
)

const usualSuggestions, maxSuggestions = 6, 64

type suggestOutput struct {
	Experiments []suggestedOutput `json:"experiments"`
	Jobs        []narrowedOutput  `json:"jobs"`
}

type suggestedOutput struct {
	Collective string `json:"collective"`
	Bytes      int64  `json:"bytes"`
	Ranks      int    `json:"ranks"`
	Hosts      string `json:"hosts"`
	Command    string `json:"command"`
	// DoubtAfter is the mean half-width of the jobs' intervals, as a part of their times, after this one and those before it.
	DoubtAfter float64 `json:"doubt_after"`
}

type narrowedOutput struct {
	Name    string      `json:"name"`
	BeforeS rangeOutput `json:"before_s"`
	AfterS  rangeOutput `json:"after_s"`
}

type suggestRequest struct {
	analysis
	measurementFiles
	outputPath string
	count      int
}

func suggestCommand(c *console) *cobra.Command {
	r := &suggestRequest{analysis: analysis{console: c, engine: twin.Flow.String()}, count: usualSuggestions}
	command := &cobra.Command{
		Use:   "suggest SCENARIO",
		Short: "Name the few nccl-tests runs that would tell the twin most about the scenario's jobs",
		Example: "  autopilot suggest fabric.yaml -o trials.yaml\n" +
			"  autopilot campaign trials.yaml --state trials\n" +
			"  autopilot calibrate fabric.yaml --campaign trials -o fitted.yaml",
		Args: oneFile("scenario"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			if err := r.read(ctx, args[0]); err != nil {
				return err
			}
			return r.run(ctx)
		}),
	}
	flags := command.Flags()
	r.measurementFiles.addFlags(flags)
	flags.Var(countFlag(&r.count, maxSuggestions), "count", "how many to suggest (default 6)")
	flags.StringVarP(&r.outputPath, "output", "o", "", "write a campaign that runs them to this `file`, and "+launcherName+" beside it if there is none")
	flags.Uint64Var(&r.seed, "seed", 1, "the seed of the hash functions")
	return command
}

func (r *suggestRequest) run(ctx context.Context) error {
	s, c, err := r.load()
	if err != nil {
		return err
	}
	if err := checkOutputs(slices.Concat(s.Files, r.paths()), r.outputPath); err != nil {
		return err
	}
	m, err := r.measurements(&c)
	if err != nil {
		return err
	}
	var suggestion twin.Suggestion
	err = r.interruptibly(ctx, func(*progressBar) (err error) {
		suggestion, err = twin.Suggest(c, m.timings, r.count, twin.Options{Seed: r.seed})
		return err
	})
	if err != nil {
		return cmp.Or(ctx.Err(), m.blame(err), s.Place.Wrap(err))
	}
	out, page := describeSuggestion(c, suggestion)
	page.Notes = slices.Concat(m.notes, []string{
		fmt.Sprintf("With %s so far, unknown costs leave a job's time open by %s on average. The intervals are of 90%%, and leave out the hash.",
			english.Count(len(m.timings), "measurement"), doubtText(meanDoubt(suggestion.Before))),
		"Run each with the fabric otherwise idle. One that is named twice is worth measuring twice.",
	})
	if len(c.Calibration) > 0 {
		page.Notes = append(page.Notes, "The scenario's calibration does not say how sure it is, so only the measurements that are given count.")
	}
	if r.outputPath != "" {
		if err := writeCampaign(r.outputPath, out.Experiments); err != nil {
			return err
		}
		page.Notes = append(page.Notes, fmt.Sprintf("Fit %s to your cluster, run `autopilot campaign %s --state DIR` with a new DIR, and give calibrate `--campaign DIR`.", launcherName, shellWord(r.outputPath)))
	}
	return showPage(r.console, page, out)
}

func meanDoubt(intervals []twin.Range[fabric.Seconds]) (mean float64) {
	for _, r := range intervals {
		mean += float64((r.High-r.Low)/r.Mean) / float64(2*len(intervals))
	}
	return mean
}

func doubtText(part float64) string { return fmt.Sprintf("±%.1f%%", 100*part) }

// hostList is as mpirun takes it: h1:8,h2:8.
func hostList(topology *fabric.Topology, ranks []fabric.Rank) string {
	var hosts []string
	for i, rank := range ranks {
		if i+1 == len(ranks) || ranks[i+1].Host != rank.Host {
			hosts = append(hosts, fmt.Sprintf("%s:%d", topology.Hosts[rank.Host].Name, rank.GPU+1))
		}
	}
	return strings.Join(hosts, ",")
}

func describeSuggestion(c twin.Case, s twin.Suggestion) (out suggestOutput, page report.Page) {
	trials, jobs := [][]string{{"", "SIZE", "OPEN AFTER IT", "COMMAND"}}, [][]string{{"JOB", "FORECAST", "INTERVAL NOW", "EXPECTED AFTER"}}
	for i, trial := range s.Trials {
		o := suggestedOutput{Collective: benchmarkNames[trial.Ops[0].Kind], Bytes: int64(trial.Ops[0].Size), Ranks: len(trial.Ranks), Hosts: hostList(c.Topology, trial.Ranks), DoubtAfter: meanDoubt(s.After[i])}
		hosts := o.Hosts
		if plain := strings.NewReplacer(":", "", ",", "").Replace(hosts); shellWord(plain) != plain {
			hosts = shellWord(hosts)
		}
		o.Command = fmt.Sprintf("mpirun -np %d -H %s %s_perf -b %d -e %[4]d -g 1", o.Ranks, hosts, o.Collective, o.Bytes)
		out.Experiments, trials = append(out.Experiments, o), append(trials, []string{strconv.Itoa(i + 1), roughSize(float64(o.Bytes)), doubtText(o.DoubtAfter), o.Command})
	}
	asOutput := func(r twin.Range[fabric.Seconds]) rangeOutput {
		return rangeOutput{float64(r.Mean), float64(r.Low), float64(r.High)}
	}
	ends := func(r rangeOutput) string { return roughTime(r.Low) + " to " + roughTime(r.High) }
	for i, job := range c.Jobs {
		o := narrowedOutput{job.Name, asOutput(s.Before[i]), asOutput(s.After[len(s.After)-1][i])}
		out.Jobs, jobs = append(out.Jobs, o), append(jobs, []string{o.Name, roughTime(o.BeforeS.Value), ends(o.BeforeS), ends(o.AfterS)})
	}
	page.Tables = [][][]string{trials, jobs}
	return out, page
}
