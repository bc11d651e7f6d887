package cli

import (
	"bytes"
	"context"
	"encoding/csv"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/daemon/archive"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/scenario"
)

type export struct {
	*console
	span           span
	output, format string
	force          bool
}

type exportOutput struct {
	Rows      int     `json:"rows"`
	Pairs     int     `json:"pairs"`
	IntervalS float64 `json:"interval_s"`
	LeftOut   int     `json:"left_out"`
}

func exportCommand(c *console) *cobra.Command {
	e := &export{console: c}
	command := &cobra.Command{
		Use:   "export SOURCE -o FILE",
		Short: "Write a topology for other tools, or the demands that a daemon recorded",
		Long: "Write the topology of a scenario, a configuration or any file that `import` reads. The output's name says in which format.\n" +
			"From a daemon's configuration, a CSV file gets the recorded demands, as a series for demands_file.",
		Example: "  autopilot export examples/rings.yaml -o rings.clab.yml\n  autopilot export daemon.yaml --state state --from 7d -o week.csv",
		Args:    oneFile("source"),
		RunE:    c.action(func(ctx context.Context, args []string) error { return e.run(ctx, args[0]) }),
	}
	flags := command.Flags()
	e.span.addFlags(flags)
	flags.StringVar(&e.span.state, "state", defaultState, stateUsage)
	flags.StringVarP(&e.output, "output", "o", "", "the `file` to write")
	flags.Var(choiceFlag(&e.format, "dot", "graphml", "containerlab", "csv", demandsFormat), "format", "what to write (default: by the output's name)")
	flags.BoolVar(&e.force, "force", false, forceUsage)
	return command
}

func (e *export) run(ctx context.Context, path string) error {
	if e.output == "" {
		return input.Flag("-o").Errorf("it is missing; name the file to write")
	}
	if err := checkNewOutputs(e.force, []string{path}, e.output); err != nil {
		return err
	}
	text, err := scenario.Read(path)
	if err != nil {
		return err
	}
	format, err := e.chooseFormat(kindOf(text).name == "config")
	if err != nil {
		return err
	}
	if format != demandsFormat {
		return e.writeTopology(path, text, format)
	}
	topology, series, err := e.readSeries(ctx, path, e.span)
	if err != nil {
		return err
	}
	if err := writeOutput(e.output, seriesCSV(topology, &series)); err != nil {
		return err
	}
	if e.asJSON {
		return printJSON(e.console, exportOutput{len(series.Rows), len(series.Pairs), float64(series.Interval), series.LeftOut})
	}
	e.say("Wrote %s of %s, each a mean over %v, to %s.\n", english.Count(len(series.Rows), "row"), english.Count(len(series.Pairs), "pair"), series.Interval, e.output)
	if series.LeftOut > 0 {
		e.say("Left out %s with an unknown rate or another interval.\n", english.Count(series.LeftOut, "row"))
	}
	return nil
}

// seriesCSV has t in seconds since 1970, and rates in Mbit/s.
func seriesCSV(topology *fabric.Topology, series *archive.Series) []byte {
	var out bytes.Buffer
	writer, record := csv.NewWriter(&out), []string{"t"}
	for _, pair := range series.Pairs {
		record = append(record, string(report.Text(topology.Nodes[pair.Src].Name+">"+topology.Nodes[pair.Dst].Name)))
	}
	_ = writer.Write(record) // a buffer never fails
	for i, row := range series.Rows {
		record[0] = strconv.FormatFloat(float64(series.Times[i].UnixMicro())/1e6, 'f', 6, 64)
		for column, rate := range row {
			record[1+column] = strconv.FormatFloat(math.Round(float64(rate))/1e6, 'f', -1, 64)
		}
		_ = writer.Write(record)
	}
	writer.Flush()
	return out.Bytes()
}
