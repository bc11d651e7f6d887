package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/models/bayes"
)

const (
	surfaceCells = 36
	// imaginedSearches is how many random searches of the fitted surface give the estimate of one.
	imaginedSearches = 31
	imaginedPoints   = 2000
	// axisLetters is how many fit along a plot.
	axisLetters, maxLabelLetters = 96, 32
)

// Draw adds the plots to a page.
func (f *Findings) Draw(page *report.Page) {
	if f.Best == nil || len(f.Trials) < 2 {
		return
	}
	page.Charts = append(page.Charts, f.progress())
	if f.Front != nil {
		page.Charts = append(page.Charts, f.front())
	}
	ranked := slices.DeleteFunc(f.Ranked(), func(at int) bool { return f.Space[at].Choices == 1 })
	if len(ranked) > 0 {
		page.Charts = append(page.Charts, f.section(ranked[0]))
	}
	if len(ranked) > 1 {
		page.Surfaces = f.surfaces(ranked[0], ranked[1])
	}
}

// soFar is the best value after each of some, and infinite before the first.
func (f *Findings) soFar(values []float64) []float64 {
	best := math.Inf(1)
	for i, value := range values {
		if !math.IsInf(value, 0) {
			best = min(best, f.Goals[0].Signed(value))
		}
		values[i] = f.Goals[0].Signed(best)
	}
	return values
}

// values are the trials' for a metric, and infinite for those that are not feasible or not made.
func (f *Findings) values(trials []*Trial, metric string) []float64 {
	values := slices.Repeat([]float64{math.Inf(1)}, len(f.Trials))
	for i, t := range trials[:min(len(trials), len(values))] {
		if f.Feasible(t) {
			values[i] = t.Metrics[metric]
		}
	}
	return values
}

func (f *Findings) progress() report.Chart {
	metric := f.Goals[0].Metric
	chart := report.Chart{Title: "The best so far", XLabel: "trials", YLabel: metric, Lines: []report.Line{{Name: f.Samplers(), Y: f.soFar(f.values(f.Trials, metric))}}}
	for i := range f.Trials {
		chart.X = append(chart.X, float64(i+1))
	}
	if len(f.Baseline) > 0 {
		chart.Lines = append(chart.Lines, report.Line{Name: "random search, measured", Y: f.soFar(f.values(f.Baseline, metric))})
	} else if f.Importance != nil {
		chart.Lines = append(chart.Lines, report.Line{Name: "random search, estimated from the fitted surface without constraints; --baseline measures it", Y: f.imagined()})
	}
	return chart
}

// imagined is the median of random searches in which the fitted surface, give or take its uncertainty, stands in for the objective.
func (f *Findings) imagined() []float64 {
	random, pool := rand.New(rand.NewPCG(f.Seed, 0)), make([]float64, imaginedPoints)
	for i := range pool {
		point := make(bayes.Point, len(f.Space))
		for j := range point {
			point[j] = f.Space[j].At(random.Float64())
		}
		mean, deviation := f.Predict(point)
		pool[i] = mean + deviation*random.NormFloat64()
		if best := f.Value(f.Best); f.Goals[0].Signed(pool[i]) < f.Goals[0].Signed(best) { // nothing better is known to exist
			pool[i] = best
		}
	}
	searches, medians := make([][]float64, imaginedSearches), make([]float64, len(f.Trials))
	for i := range searches {
		for range medians {
			searches[i] = append(searches[i], pool[random.IntN(len(pool))])
		}
		f.soFar(searches[i])
	}
	for trial := range medians {
		slices.SortFunc(searches, func(a, b []float64) int { return cmp.Compare(a[trial], b[trial]) })
		medians[trial] = searches[imaginedSearches/2][trial]
	}
	return medians
}

func (f *Findings) front() report.Chart {
	first, second := f.Goals[0].Metric, f.Goals[1].Metric
	chart := report.Chart{Title: "The trade between the two goals", XLabel: second, YLabel: first}
	others, front := report.Line{Name: "other trials", Dots: true}, report.Line{Name: "the front", Dots: true}
	for _, t := range f.Trials {
		if !f.Feasible(t) {
			continue
		}
		own, other := &others, &front
		if slices.Contains(f.Front, t) {
			own, other = other, own
		}
		chart.X, own.Y, other.Y = append(chart.X, t.Metrics[second]), append(own.Y, t.Metrics[first]), append(other.Y, math.Inf(1))
	}
	chart.Lines = []report.Line{others, front}
	return chart
}

func axisOf(p *space.Parameter) report.Axis {
	axis, ticks := report.Axis{Label: p.Name, Ticks: map[float64]string{}}, max(min(p.Choices, 12), 5)
	for i := range ticks {
		number := p.At(float64(i) / float64(ticks-1))
		if p.Choices == 0 && !p.Integer {
			number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 3, 64), 64) // it is a number
		}
		axis.Ticks[min(max(p.Part(number), 0), 1)] = space.Value{Parameter: p, Number: number}.String()
	}
	for at, label := range axis.Ticks {
		if letters, room := []rune(label), min(axisLetters/len(axis.Ticks), maxLabelLetters); p.Choices > 0 && len(letters) > room {
			axis.Ticks[at] = string(letters[:room/3]) + "…" + string(letters[len(letters)-(room-room/3-1):]) // choices often differ at their ends
		}
	}
	return axis
}

func (f *Findings) section(along int) report.Chart {
	const steps = 4 * surfaceCells
	p, point := &f.Space[along], slices.Clone(f.Best.Point)
	chart := report.Chart{Title: fmt.Sprintf("The fitted %s against %s, with all else as in the best trial", f.Goals[0].Metric, p.Name), XLabel: p.Name, XTicks: axisOf(p).Ticks}
	chart.Lines = []report.Line{{Name: "fitted"}, {Name: "two standard deviations above"}, {Name: "and below"}}
	for step := range steps + 1 {
		chart.X = append(chart.X, float64(step)/steps)
		point[along] = p.At(chart.X[step])
		mean, deviation := f.Predict(point)
		for i, sign := range []float64{0, 2, -2} {
			chart.Lines[i].Y = append(chart.Lines[i].Y, mean+sign*deviation)
		}
	}
	return chart
}

func (f *Findings) surfaces(x, y int) []report.Surface {
	px, py, point := &f.Space[x], &f.Space[y], slices.Clone(f.Best.Point)
	mean := report.Surface{X: axisOf(px), Y: axisOf(py), Star: [2]float64{px.Part(point[x]), py.Part(point[y])}}
	for _, t := range f.Trials {
		mean.Marks = append(mean.Marks, [2]float64{px.Part(t.Point[x]), py.Part(t.Point[y])})
	}
	doubt := mean
	mean.Title = fmt.Sprintf("The fitted %s, through the best trial (the triangle); the dots are the other trials", f.Goals[0].Metric)
	doubt.Title = "Its standard deviation"
	for column := range surfaceCells {
		means, deviations := make([]float64, surfaceCells), make([]float64, surfaceCells)
		for row := range surfaceCells {
			point[x], point[y] = px.At((float64(column)+0.5)/surfaceCells), py.At((float64(row)+0.5)/surfaceCells)
			means[row], deviations[row] = f.Predict(point)
		}
		mean.Values, doubt.Values = append(mean.Values, means), append(doubt.Values, deviations)
	}
	return []report.Surface{mean, doubt}
}

// CSV has a row for each trial that has ended, in any lane.
func (c *Campaign) CSV(s *Store) []byte {
	header, names := []report.Cell{"trial", "lane", "feasible", "duration_s", "worker", "error"}, map[string]bool{}
	for _, t := range s.Trials {
		if t.Outcome != nil {
			for name := range t.Metrics {
				names[name] = true
			}
		}
	}
	metrics := slices.Sorted(maps.Keys(names))
	addColumn := func(kind, name string) {
		for slices.Contains(header, report.Text(name)) {
			name = kind + "." + name
		}
		header = append(header, report.Text(name))
	}
	for _, p := range c.Space {
		addColumn("parameter", p.Name)
	}
	for _, name := range metrics {
		addColumn("metric", name)
	}
	rows := [][]report.Cell{header}
	for i := range s.Trials {
		if t := &s.Trials[i]; t.Outcome != nil {
			rows = append(rows, c.row(t, metrics))
		}
	}
	return report.Rows(rows)
}

func (c *Campaign) row(t *Trial, metrics []string) []report.Cell {
	row := []report.Cell{
		report.Cell(strconv.Itoa(t.Number)), report.Text(string(t.Lane)), report.Cell(strconv.FormatBool(c.Feasible(t))), report.Number(&t.Seconds), report.Text(t.Worker), report.Text(t.Error),
	}
	for _, v := range c.Space.Values(t.Point) {
		if row = append(row, report.Cell(space.Quantity{Number: v.Number}.Exact())); v.Choices > 0 {
			row[len(row)-1] = report.Text(v.Exact())
		}
	}
	for _, name := range metrics {
		row = append(row, "")
		if value, has := t.Metrics[name]; has {
			row[len(row)-1] = report.Cell(strconv.FormatFloat(value, 'g', -1, 64))
		}
	}
	return row
}
