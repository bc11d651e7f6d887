package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/mlu"
	"github.com/autopilot/autopilot/internal/report"
)

const busiestLinksShown = 5

type solveOutput struct {
	MLU        float64     `json:"mlu"`
	LowerBound float64     `json:"lower_bound"`
	ECMPMLU    float64     `json:"ecmp_mlu"`
	Gap        float64     `json:"gap"`
	Sweeps     int         `json:"sweeps"`
	Busiest    []solvedUse `json:"busiest"`
}

type solvedUse struct {
	Link        int     `json:"link"`
	Name        string  `json:"name"`
	LoadBPS     float64 `json:"load_bps"`
	CapacityBPS float64 `json:"capacity_bps"`
	Utilization float64 `json:"utilization"`
}

type solveFlags struct {
	topology, demands, paths string
	routes, splits           string
	row                      int
	gap                      float64
}

func teSolveCommand(c *console) *cobra.Command {
	f := solveFlags{gap: 0.001}
	command := &cobra.Command{
		Use:   "solve --topology FILE --demands FILE",
		Short: "Find the routing with the least peak utilisation for one matrix, with a lower bound",
		Example: "  autopilot te solve --topology examples/wan-links.csv --demands examples/wan-demands.csv --row 3\n" +
			"  autopilot te solve --topology wan.graph --demands wan.demands --routes routes.csv\n" +
			"  autopilot te solve --topology topology.csv --demands demands.csv --paths paths.csv --splits splits.csv",
		Args: cobra.NoArgs,
		RunE: c.action(func(ctx context.Context, _ []string) error {
			if err := f.check(); err != nil {
				return err
			}
			var output solveOutput
			err := interruptible(ctx, func() (err error) {
				output, err = f.solve()
				return err
			})
			if err != nil {
				return err
			}
			return output.show(c, f.gap)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.topology, "topology", "", "the network: a topology `file` in any format that a scenario can name, or a scenario")
	flags.StringVar(&f.demands, "demands", "", "the traffic: a `file` of Repetita demands, or a series")
	flags.IntVar(&f.row, "row", 0, "the `number` of the row of a series to solve, counted from 0")
	flags.StringVar(&f.paths, "paths", "", "use only the paths in this `file` of src,dst,rank,path (default: any routing)")
	flags.Var(numberFlag(&f.gap, 1e-6, 1), "gap", "stop when the peak is proved to be within this part of the optimum")
	flags.StringVar(&f.routes, "routes", "", "write each node's shares for each destination to this CSV `file`")
	flags.StringVar(&f.splits, "splits", "", "with --paths, write each path's share to this CSV `file`")
	return command
}

func (f *solveFlags) check() error {
	switch {
	case f.topology == "":
		return input.Flag("--topology").Errorf("the flag is missing; name the network's file")
	case f.demands == "":
		return input.Flag("--demands").Errorf("the flag is missing; name the traffic's file")
	case f.paths != "" && f.routes != "":
		return input.Flag("--routes").Errorf("paths merged by destination can loop; use --splits with --paths")
	case f.paths == "" && f.splits != "":
		return input.Flag("--splits").Errorf("there are no paths to split over; add --paths, or use --routes")
	}
	return nil
}

func (f *solveFlags) solve() (output solveOutput, err error) {
	m, err := f.read()
	if err != nil {
		return output, err
	}
	solver, err := mlu.New(mlu.Problem{Topology: m.problem.Topology, Capacity: m.problem.Capacity, Pairs: m.problem.Pairs})
	if err != nil {
		return output, input.Place{File: f.demands}.Wrap(err)
	}
	ecmp := solver.Solve(m.demand, math.Inf(1))
	if f.paths != "" {
		if solver, err = mlu.New(m.problem); err != nil {
			return output, input.Place{File: f.paths}.Wrap(err)
		}
	}
	solution := solver.Solve(m.demand, f.gap)
	if output.ECMPMLU = ecmp.Peak; f.paths == "" && ecmp.Peak < solution.Peak { // ECMP was already within the gap
		solution.Peak, solution.Splits, solution.Load = ecmp.Peak, ecmp.Splits, ecmp.Load
		solution.LowerBound = min(solution.LowerBound, ecmp.Peak)
	}
	output.MLU, output.LowerBound, output.Sweeps, output.Busiest = solution.Peak, solution.LowerBound, solution.Sweeps, m.busiest(solution.Load)
	if solution.LowerBound > 0 {
		output.Gap = solution.Peak/solution.LowerBound - 1
	}
	switch {
	case f.routes != "":
		err = writeOutput(f.routes, m.routesCSV(solution.Splits))
	case f.splits != "":
		err = writeOutput(f.splits, m.splitsCSV(solution.Shares))
	}
	return output, err
}

func (m *solveCase) busiest(load []fabric.BitRate) []solvedUse {
	uses := []solvedUse{}
	for link, capacity := range m.network.Capacity {
		if load[link] > 0 {
			name := m.network.Topology.LinkName(fabric.LinkID(link))
			uses = append(uses, solvedUse{m.network.Numbers[link], name, float64(load[link]), float64(capacity), float64(load[link] / capacity)})
		}
	}
	slices.SortStableFunc(uses, func(a, b solvedUse) int { return cmp.Compare(b.Utilization, a.Utilization) })
	return uses[:min(len(uses), busiestLinksShown)]
}

// routesCSV quotes each name only once. Cell by cell, writing would take half as long as solving.
func (m *solveCase) routesCSV(splits []mlu.Split) []byte {
	const usualRowBytes = 24
	topology := m.network.Topology
	names := make([][]byte, len(topology.Nodes))
	for i := range names {
		names[i] = bytes.Trim(report.CSV("", [][]report.Cell{{report.Text(topology.Nodes[i].Name)}}), "\n")
	}
	ends := make([][]byte, len(topology.Links))
	for i := range ends {
		ends[i] = fmt.Appendf(nil, ",%s,%s\n", names[topology.Links[i].From], names[topology.Links[i].To])
	}
	out := append(make([]byte, 0, usualRowBytes*len(splits)), "dst,link,share,link_src,link_dst\n"...)
	for _, split := range splits {
		out = append(append(out, names[split.Dst]...), ',')
		out = append(strconv.AppendInt(out, int64(m.network.Numbers[split.Link]), 10), ',')
		out = append(strconv.AppendFloat(out, split.Share, 'g', -1, 64), ends[split.Link]...)
	}
	return out
}

// splitsCSV has a row for each listed path. Those of a pair that the demands lack have no share.
func (m *solveCase) splitsCSV(shares [][]float64) []byte {
	nodes, rows := m.network.Topology.Nodes, make([][]report.Cell, len(m.listed))
	for i, path := range m.listed {
		rows[i] = []report.Cell{report.Text(nodes[path.Pair.Src].Name), report.Text(nodes[path.Pair.Dst].Name), report.Text(path.Name), ""}
	}
	for pair, positions := range m.rowsOf {
		for path, row := range positions {
			rows[row][3] = report.Number(&shares[pair][path])
		}
	}
	return report.CSV("src,dst,path,share", rows)
}

func (o *solveOutput) show(c *console, gap float64) error {
	if o.Gap > gap {
		c.say("The solver reached its work limit after %s, with a gap of %.2g and not the %g that was asked for.\n", english.Count(o.Sweeps, "sweep"), o.Gap, gap)
	}
	if c.asJSON {
		return printJSON(c, o)
	}
	c.table([][]string{{"ROUTING", "PEAK UTILISATION"}, {"ECMP", percent(o.ECMPMLU)}, {"solved", percent(o.MLU)}, {"lower bound", percent(o.LowerBound)}})
	if len(o.Busiest) > 0 {
		table := [][]string{{"BUSIEST LINKS", "NUMBER", "LOAD", "CAPACITY", "UTILISATION"}}
		for _, use := range o.Busiest {
			table = append(table, []string{use.Name, strconv.Itoa(use.Link), fabric.BitRate(use.LoadBPS).String(), fabric.BitRate(use.CapacityBPS).String(), percent(use.Utilization)})
		}
		c.say("\n")
		c.table(table)
	}
	return nil
}
