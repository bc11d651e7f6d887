package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/workload"
	"github.com/autopilot/autopilot/twin"
)

const (
	matrixSide = 240.0
	// maxCells is how many rows and columns are drawn. A larger matrix is summed into blocks.
	maxCells = 64
	// decadesShown is how far below the largest cell the colours reach.
	decadesShown = 4
)

type matrixDrawing struct {
	Caption string
	Cells   []box
	Scale   []legendEntry
}

// A matrix sums traffic between numbered ends into blocks.
type matrix struct {
	ends, block, side int
	cells             []float64
}

func newMatrix(ends int) *matrix {
	block := (ends + maxCells - 1) / maxCells
	side := (ends + block - 1) / block
	return &matrix{ends, block, side, make([]float64, side*side)}
}

func (m *matrix) add(src, dst int, value float64) { m.cells[src/m.block*m.side+dst/m.block] += value }

// draw is nil for a matrix with no traffic.
func (m *matrix) draw(caption string, name func(end int) string, quantity func(float64) string) *matrixDrawing {
	largest := slices.Max(m.cells)
	if largest == 0 {
		return nil
	}
	d := &matrixDrawing{Caption: caption, Scale: heatLegend(func(v float64) string { return quantity(largest * math.Pow(10, decadesShown*(v-1))) })}
	ends := func(block int) string {
		if m.block == 1 {
			return name(block)
		}
		return name(block*m.block) + " to " + name(min((block+1)*m.block, m.ends)-1)
	}
	if d.Caption += fmt.Sprintf(", from row to column, %s to %s", name(0), name(m.ends-1)); m.block > 1 {
		d.Caption += fmt.Sprintf(" in blocks of %d", m.block)
	}
	size := matrixSide / float64(m.side)
	for i, value := range m.cells {
		if row, column := i/m.side, i%m.side; value > 0 {
			colour, tip := heat(1+math.Log10(value/largest)/decadesShown), fmt.Sprintf("%s → %s: %s", ends(row), ends(column), quantity(value))
			d.Cells = append(d.Cells, box{tenth(float64(column) * size), tenth(float64(row) * size), tenth(size), tenth(size), colour, tip})
		}
	}
	return d
}

func jobMatrix(topology *fabric.Topology, job *fabric.Job) *matrixDrawing {
	m, position := newMatrix(len(job.Ranks)), map[fabric.Rank]int{}
	for i, rank := range slices.Backward(job.Ranks) {
		position[rank] = i
	}
	for leg, bytes := range workload.Compile(topology, job).Matrix() {
		m.add(position[leg.Src], position[leg.Dst], bytes)
	}
	return m.draw("Bytes per iteration", func(rank int) string { return fmt.Sprint("rank ", rank) }, amount)
}

// trafficMatrix shows the flows or the demands, among the nodes that have any.
func trafficMatrix(c twin.Case) *matrixDrawing {
	pairs, values := slices.Clone(c.Demands.Pairs), make([]float64, len(c.Demands.Pairs))
	for _, row := range c.Demands.Rows {
		for i, rate := range row {
			values[i] += float64(rate) / float64(len(c.Demands.Rows))
		}
	}
	caption, quantity := "Mean demand", func(rate float64) string { return fabric.BitRate(rate).String() }
	for _, flow := range c.Flows {
		pairs, values = append(pairs, fabric.Pair{Src: flow.Src, Dst: flow.Dst}), append(values, float64(flow.Size))
		caption, quantity = "Bytes in flows", amount
	}
	var nodes []fabric.NodeID
	for _, pair := range pairs {
		nodes = append(nodes, pair.Src, pair.Dst)
	}
	if slices.Sort(nodes); len(nodes) == 0 {
		return nil
	}
	nodes = slices.Compact(nodes)
	m := newMatrix(len(nodes))
	for i, pair := range pairs {
		src, _ := slices.BinarySearch(nodes, pair.Src)
		dst, _ := slices.BinarySearch(nodes, pair.Dst)
		m.add(src, dst, values[i])
	}
	return m.draw(caption, func(end int) string { return c.Topology.Nodes[nodes[end]].Name }, quantity)
}
