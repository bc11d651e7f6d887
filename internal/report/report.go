// Package report writes results as a page that needs no other file and runs no script, and as CSV.
package report

import (
	"bytes"
	_ "embed"
	"encoding/csv"
	"html/template"
	"strconv"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

// maxJobsShown bounds the timelines and matrices of one page.
const maxJobsShown = 12

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("page").Parse(pageText))

// A Page is one command's result.
type Page struct {
	Title  string
	Notes  []string
	Tables [][][]string // each with its heading first
	Sweep  *Sweep
	// Views are drawn side by side on one scale. The first also gets timelines, matrices and plots.
	Views   []View
	Options twin.Options // with which the first view was forecast
}

// A View is one case with its forecast.
type View struct {
	Heading  string
	Case     twin.Case
	Forecast twin.Forecast
}

// A Sweep is how the slowdown depends on one parameter.
type Sweep struct {
	Parameter           string
	Values              []string
	Untouched, Repaired []float64
}

type jobFigures struct {
	Name     string
	Timeline *timelineDrawing
	Matrix   *matrixDrawing
}

// HTML renders the page.
func (p Page) HTML() ([]byte, error) {
	first := p.Views[0]
	trace := twin.Trace(first.Case, p.Options, first.Forecast)
	content := struct {
		Page
		Maps        []mapDrawing
		Scale       []legendEntry
		Jobs        []jobFigures
		JobsLeft    int
		Kinds       []legendEntry
		Matrix      *matrixDrawing
		Plots       []figure
		SweepFigure *figure
	}{Page: p, Matrix: trafficMatrix(first.Case)}
	content.Maps, content.Scale = drawMaps(p.Views)
	jobs := first.Case.Jobs[:min(len(first.Case.Jobs), maxJobsShown)]
	for i := range jobs {
		content.Jobs = append(content.Jobs, jobFigures{jobs[i].Name, drawTimeline(trace, i), jobMatrix(first.Case.Topology, &jobs[i])})
	}
	content.JobsLeft, content.Kinds = len(first.Case.Jobs)-len(jobs), kindsIn(trace)
	var err error
	if content.Plots, err = plotTrace(trace); err != nil {
		return nil, err
	}
	if p.Sweep != nil {
		if content.SweepFigure, err = plotSweep(p.Sweep); err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	err = pageTemplate.Execute(&out, content)
	return out.Bytes(), err
}

// A Cell of a CSV file is text or a number, and empty if it is neither.
type Cell string

// Text makes a cell that no spreadsheet takes for a formula.
func Text(text string) Cell {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r") == 0 {
		return Cell("'" + text)
	}
	return Cell(text)
}

// Number makes a cell that is empty for nil.
func Number(value *float64) Cell {
	if value == nil {
		return ""
	}
	return Cell(strconv.FormatFloat(*value, 'g', 12, 64))
}

// CSV writes a header and rows.
func CSV(header string, rows [][]Cell) []byte {
	out := bytes.NewBufferString(header + "\n")
	writer := csv.NewWriter(out)
	for _, row := range rows {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = string(cell)
		}
		_ = writer.Write(record) // a buffer never fails
	}
	writer.Flush()
	return out.Bytes()
}

// amount writes bytes to four digits.
func amount(bytes float64) string {
	return strings.Replace(fabric.BitRate(bytes).String(), "bps", "B", 1)
}
