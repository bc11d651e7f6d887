package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/topofile"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// maxDemandCells bounds rows times pairs.
const maxDemandCells = 50_000_000

type demandSpec struct {
	Place input.Place     `yaml:"-"`
	Src   name            `yaml:"src"`
	Dst   name            `yaml:"dst"`
	Rate  *fabric.BitRate `yaml:"rate"`
}

func (s *Scenario) loadDemands(doc *document) error {
	named := doc.DemandsFile.Place
	if len(doc.Demands) > 0 {
		named = doc.Demands[0].Place
	}
	switch stray := cmp.Or(doc.FirstRow.Place, doc.RowLength.Place); {
	case !doc.DemandsFile.Given() && stray != input.Place{}:
		return stray.Errorf("this key applies to a demand series; add `demands_file` or remove it")
	case named == input.Place{}:
		return nil
	case len(s.Jobs)+len(s.Flows) > 0 || len(doc.Demands) > 0 && doc.DemandsFile.Given():
		return named.Errorf("the scenario has both demands and other traffic; keep either `demands_file`, `demands`, or jobs and flows")
	case len(doc.Demands) > 0:
		return s.listDemands(doc.Demands)
	}
	if s.RowLength = doc.RowLength.Or(1); s.RowLength < 1e-3 {
		return doc.RowLength.Place.Errorf("demands_interval is %v; give at least 1ms", s.RowLength)
	}
	var err error
	if s.Demands, err = readDemands(named.Resolve(doc.DemandsFile.Value), named, s.Topology); err != nil {
		return err
	}
	if doc.FirstRow.Value >= len(s.Demands.Rows) {
		return doc.FirstRow.Place.Errorf("demands_first_row is %d; the series has rows 0 to %d", doc.FirstRow.Value, len(s.Demands.Rows)-1)
	}
	s.Demands.Rows = s.Demands.Rows[doc.FirstRow.Value:]
	return nil
}

// listDemands makes a series of one row.
func (s *Scenario) listDemands(specs []demandSpec) error {
	routes, rates := routing.New(s.Topology, s.Topology.Capacities(), fabric.Settings{}), map[fabric.Pair]fabric.BitRate{}
	for _, spec := range specs {
		if !spec.Src.Given() || !spec.Dst.Given() || spec.Rate == nil {
			return spec.Place.Errorf("a demand needs all its keys; write it like {src: a, dst: b, rate: 2Gbps}")
		}
		src, srcErr := Switch(s.Topology, spec.Src)
		dst, dstErr := Switch(s.Topology, spec.Dst)
		if err := cmp.Or(srcErr, dstErr); err != nil {
			return err
		}
		if src == dst || !routes.Reachable(src, dst) {
			return spec.Place.Errorf("%q is the source itself or unreachable from it; give two switches that links join", spec.Dst.Value)
		}
		rates[fabric.Pair{Src: src, Dst: dst}] += *spec.Rate
	}
	s.RowLength, s.Demands = 1, fabric.Demands{Pairs: slices.SortedFunc(maps.Keys(rates), fabric.Pair.Compare), Rows: make([][]fabric.BitRate, 1)}
	for _, pair := range s.Demands.Pairs {
		s.Demands.Rows[0] = append(s.Demands.Rows[0], rates[pair])
	}
	return nil
}

// readDemands reads a series: a column `t`, and a column `src>dst` of Mbit/s for each pair.
func readDemands(path string, namedAt input.Place, topology *fabric.Topology) (fabric.Demands, error) {
	text, err := input.Read(path, namedAt, input.MaxTableBytes)
	if err != nil {
		return fabric.Demands{}, err
	}
	table, ok := input.NewTable(path, text, func(cells []string) bool {
		return input.WithColumns("t")(cells) && slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, ">") })
	})
	if !ok {
		return fabric.Demands{}, input.Place{File: path, Line: 1}.Errorf("this is not a demand series; begin it with a header like t,a>b,b>a")
	}
	step := table.Column("t")
	pairs, columns, err := demandColumns(table, step, topology)
	if err != nil {
		return fabric.Demands{}, err
	}
	demands, previous := fabric.Demands{Pairs: pairs}, -1.0
	for table.Next() {
		t := table.Number(step)
		if t <= previous {
			table.Failf("t is %v after %v; sort the rows by t and give each step once", t, previous)
		}
		row := make([]fabric.BitRate, len(columns))
		for i, column := range columns {
			row[i] = topofile.Rate(table, column)
		}
		if demands.Rows, previous = append(demands.Rows, row), t; len(demands.Rows)*len(row) > maxDemandCells {
			table.Failf("the series has more than %d values; give a part of it", maxDemandCells)
		}
	}
	if len(demands.Rows) == 0 || len(pairs) == 0 {
		table.Failf("the series has no demands; add a row for each step, and a column for each pair of different switches")
	}
	return demands, table.Err()
}

// demandColumns returns the pairs in order, and the column of each.
func demandColumns(table *input.Table, step int, topology *fabric.Topology) (pairs []fabric.Pair, columns []int, err error) {
	routes := routing.New(topology, topology.Capacities(), fabric.Settings{})
	columnOf := map[fabric.Pair]int{}
	for column, heading := range table.Header {
		// A heading that is not a pair is a note, unless it names a node and so may be a mistyped pair.
		namesNode := func(node fabric.Node) bool {
			return len(node.Name) > 1 && strings.Contains(heading, node.Name) || strings.HasPrefix(heading, node.Name)
		}
		if column == step || !strings.Contains(heading, ">") && !slices.ContainsFunc(topology.Nodes, namesNode) {
			continue
		}
		pair, err := parsePair(heading, table.Place(), topology)
		if err != nil {
			return nil, nil, err
		}
		if _, twice := columnOf[pair]; twice {
			return nil, nil, table.Place().Errorf("the column %q comes twice; add the two up or remove one", heading)
		}
		if !routes.Reachable(pair.Src, pair.Dst) {
			return nil, nil, table.Place().Errorf("the destination of %q is unreachable from its source; add links that join them", heading)
		}
		if columnOf[pair] = column; pair.Src != pair.Dst {
			pairs = append(pairs, pair)
		}
	}
	slices.SortFunc(pairs, fabric.Pair.Compare)
	for _, pair := range pairs {
		columns = append(columns, columnOf[pair])
	}
	return pairs, columns, nil
}

func parsePair(heading string, place input.Place, topology *fabric.Topology) (fabric.Pair, error) {
	src, dst, ok := strings.Cut(heading, ">")
	if !ok {
		return fabric.Pair{}, place.Errorf("the column %.60q is not a pair; name it like src>dst, or remove it", heading)
	}
	var ends [2]fabric.NodeID
	for i, name := range []string{src, dst} {
		name = strings.TrimSpace(name)
		if _, exact := topology.NodeNamed(name); !exact {
			name = cmp.Or(onlySpelling(topology, name), name)
		}
		var err error
		if ends[i], err = Switch(topology, yamlfile.At[string]{Value: name, Place: place}); err != nil {
			return fabric.Pair{}, err
		}
	}
	return fabric.Pair{Src: ends[0], Dst: ends[1]}, nil
}

// onlySpelling is the name of the one node that differs from name only in case, if there is just one.
func onlySpelling(topology *fabric.Topology, name string) string {
	var found []string
	for i := range topology.Nodes {
		if strings.EqualFold(topology.Nodes[i].Name, name) {
			found = append(found, topology.Nodes[i].Name)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}
