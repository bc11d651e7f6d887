package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/kvcache"
	"github.com/autopilot/autopilot/internal/ordering"
	"github.com/autopilot/autopilot/internal/report"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// maxServiceCases bounds a ranking in which services are played.
const maxServiceCases = 1000

// A serviceAnswer is what a change does to a store under one design, or to replicas under one protocol.
type serviceAnswer struct {
	Name string `json:"name"`
	Way  string `json:"way"`
	// Slowdown is the greater of the rise in latency and the fall in throughput, and null if it is newly cut off or overloaded.
	Slowdown  *float64 `json:"slowdown"`
	LatencyUS figures  `json:"latency_us"`
	PerS      figures  `json:"per_s"`
	Repair    string   `json:"repair,omitempty"`

	before, after, repaired serviceState
}

type serviceState struct {
	latency    fabric.Seconds
	perSecond  float64
	choice     string // the size or the placement
	bottleneck string
	known      bool
}

func (s serviceState) String() string {
	switch {
	case !s.known:
		return "-"
	case s.perSecond == 0:
		return "cut off"
	}
	return latencyText(s.latency, s.perSecond) + ", " + perSecond(s.perSecond)
}

func (a serviceAnswer) slowdown() float64 {
	switch {
	case !a.before.known || a.before.perSecond == 0:
		return 1
	case finite(a.before.latency, 1) == nil:
		return a.before.perSecond / a.after.perSecond
	}
	return max(float64(a.after.latency/a.before.latency), a.before.perSecond/a.after.perSecond)
}

func newServiceAnswer(name, way string, before, after, repaired serviceState) serviceAnswer {
	a := serviceAnswer{Name: name, Way: way, before: before, after: after, repaired: repaired}
	a.Slowdown = finite(a.slowdown(), 1)
	a.LatencyUS = figures{nil, finite(after.latency, 1e6), finite(repaired.latency, 1e6)}
	if a.PerS = (figures{nil, &after.perSecond, &repaired.perSecond}); before.known {
		a.LatencyUS.Before, a.PerS.Before = finite(before.latency, 1e6), &before.perSecond
	}
	if repaired.choice != after.choice {
		a.Repair = repaired.choice
	}
	return a
}

// A serviceBaseline is the services of the scenario as it is written, with what was chosen for each.
type serviceBaseline struct {
	studies    map[string]*kvcache.Study
	offered    map[string]float64
	states     map[[2]string]serviceState // by name and way, like the rest
	sizes      map[[2]string]int
	placements map[[2]string]ordering.Placement
}

func storeState(r kvcache.Result) serviceState {
	return serviceState{r.Latency, r.QueriesPerSecond, strconv.Itoa(r.Items) + " items", cmp.Or(r.Fallback, r.Bottleneck), true}
}

func groupState(r ordering.Result) serviceState {
	return serviceState{r.Mean, r.CapacityPerSecond, placementText(r.Placement), r.Bottleneck, true}
}

// writtenOver keeps of a placement what the scenario leaves open.
func writtenOver(g *ordering.Group, open ordering.Placement) ordering.Placement {
	if g.Written.Leaders != nil {
		open.Leaders = g.Written.Leaders
	}
	open.Switch = cmp.Or(g.Written.Switch, open.Switch)
	return open
}

func newServiceBaseline(q serviceQuestion) *serviceBaseline {
	b := &serviceBaseline{map[string]*kvcache.Study{}, map[string]float64{}, map[[2]string]serviceState{}, map[[2]string]int{}, map[[2]string]ordering.Placement{}}
	for i := range q.Stores {
		study := kvcache.NewStudy(&q.Stores[i], q.seed)
		b.studies[study.Name], b.offered[study.Name] = study, study.Offered(q.network)
		for _, design := range study.Designs {
			key := [2]string{study.Name, string(design)}
			b.sizes[key] = study.Deployed(q.network, design)
			b.states[key] = storeState(study.Evaluate(q.network, design, b.sizes[key], kvcache.Sketched, b.offered[study.Name]))
		}
	}
	for i := range q.Groups {
		g := &q.Groups[i]
		for _, protocol := range g.Protocols {
			key, got := [2]string{g.Name, string(protocol)}, q.evaluate(g, protocol, writtenOver(g, ordering.Place(q.network, g, protocol, g.Written, q.seed)))
			b.placements[key], b.states[key] = got.Placement, groupState(got)
		}
	}
	return b
}

func (b *serviceBaseline) storeAnswers(q serviceQuestion, store *kvcache.Store) (answers []serviceAnswer) {
	study := b.studies[store.Name]
	if study == nil {
		study = kvcache.NewStudy(store, q.seed)
	}
	study = study.For(store)
	offered := cmp.Or(store.OfferedPerSecond, b.offered[store.Name], study.Offered(q.network))
	for _, design := range store.Designs {
		key, best := [2]string{store.Name, string(design)}, study.Size(q.network, design)
		kept, existed := b.sizes[key]
		if !existed {
			kept = best
		}
		with := func(size int) serviceState {
			return storeState(study.Evaluate(q.network, design, size, kvcache.Sketched, offered))
		}
		after, repaired := with(cmp.Or(store.Items, min(kept, store.MaxItems))), with(best)
		if repaired.perSecond <= after.perSecond {
			repaired = after
		}
		answers = append(answers, newServiceAnswer(store.Name, string(design), b.states[key], after, repaired))
	}
	return answers
}

func (b *serviceBaseline) groupAnswers(q serviceQuestion, g *ordering.Group) (answers []serviceAnswer) {
	for _, protocol := range g.Protocols {
		key := [2]string{g.Name, string(protocol)}
		after := q.evaluate(g, protocol, writtenOver(g, b.placements[key]))
		repaired := groupState(after)
		if placed := ordering.Place(q.network, g, protocol, after.Placement, q.seed); !placed.Equal(after.Placement) {
			if moved := q.evaluate(g, protocol, placed); moved.Beats(after) {
				repaired = groupState(moved)
			}
		}
		answers = append(answers, newServiceAnswer(g.Name, string(protocol), b.states[key], groupState(after), repaired))
	}
	return answers
}

// addServices answers for the stores and replicas in each case of a result.
func (w *whatIf) addServices(r *result[whatIfOutput], progress *progressBar) error {
	cases, edits := w.serviceCases(&r.json)
	if first, _, err := w.load(edits[0]...); err != nil || len(first.Stores)+len(first.Groups) == 0 {
		return err
	}
	if len(cases) > maxServiceCases {
		return input.Flag("--each-failure").Errorf("stores and replicas are played in at most %d failures, and there are %d; use --each-failure=switches, or name elements with --fail", maxServiceCases, len(cases))
	}
	base, err := w.serviceQuestion()
	if err != nil {
		return err
	}
	baseline := newServiceBaseline(base)
	for i, c := range cases {
		q, err := w.serviceQuestion(edits[i]...)
		if err != nil {
			return err
		}
		for j := range q.Stores {
			c.Services = append(c.Services, baseline.storeAnswers(q, &q.Stores[j])...)
		}
		for j := range q.Groups {
			c.Services = append(c.Services, baseline.groupAnswers(q, &q.Groups[j])...)
		}
		progress.update(i+1, len(cases))
	}
	describeServices(r, cases)
	return nil
}

// serviceCases gives the answers of a result, each with the edits that make its scenario.
func (w *whatIf) serviceCases(out *whatIfOutput) (cases []*caseOutput, edits [][]yamlfile.Edit) {
	add := func(c *caseOutput, more ...yamlfile.Edit) {
		cases, edits = append(cases, c), append(edits, slices.Concat(w.edits.edits, more))
	}
	for i, c := range out.Sweep {
		add(&out.Sweep[i], w.sweep.edit(c.Name))
	}
	for i, c := range out.Failures {
		add(&out.Failures[i], yamlfile.Edit{Origin: "--each-failure", Path: []string{"down", yamlfile.Append}, Value: quoted(c.Name)})
	}
	if cases == nil {
		add(&out.caseOutput)
	}
	return cases, edits
}

func describeServices(r *result[whatIfOutput], cases []*caseOutput) {
	type row struct {
		slowdown float64
		cells    []string
	}
	var rows []row
	for _, c := range cases {
		for _, a := range c.Services {
			name := a.Name + ": " + a.Way
			rows = append(rows, row{a.slowdown(), []string{c.Name, name, a.before.String(), a.after.String(), factor(a.slowdown()), a.repaired.String(), cmp.Or(a.Repair, "-"), a.after.bottleneck}})
			for i, f := range []figures{a.LatencyUS, a.PerS} {
				r.csvRows = append(r.csvRows, []report.Cell{
					report.Text(c.Name), []report.Cell{"latency_us", "per_s"}[i], report.Text(name), report.Number(f.Before), report.Number(f.After), report.Number(f.Repaired), report.Text(a.after.bottleneck),
				})
			}
		}
	}
	if len(r.json.Failures) > 0 {
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.slowdown, a.slowdown) })
	}
	firstColumn := 0
	if cases[0].Name == "" {
		firstColumn = 1
	}
	table := [][]string{[]string{"CASE", "SERVICE", "BEFORE", "AFTER", "CHANGE", "REPAIRED", "BY", "BOTTLENECK"}[firstColumn:]}
	for _, row := range rows {
		table = append(table, row.cells[firstColumn:])
	}
	r.page.Tables = append(slices.DeleteFunc(r.page.Tables, func(t [][]string) bool { return len(t) == 1 }), table)
	r.page.Notes = append(r.page.Notes, "Services are judged apart from other traffic, by mean latency and throughput. Their repair is a new size of cache, leader or sequencer.")
}

// gateServices holds a case's services to --max-slowdown.
func (w *whatIf) gateServices(subject string, c *caseOutput) error {
	for _, a := range c.Services {
		if slowdown := a.slowdown(); math.IsInf(slowdown, 0) {
			return limitError{fmt.Errorf("%s leaves %s %s under %s", subject, a.Name, latencyText(a.after.latency, a.after.perSecond), a.Way)}
		} else if slowdown > w.maxSlowdown*(1+1e-9) {
			return limitError{fmt.Errorf("%s gives %s a slowdown of %.3f under %s, above --max-slowdown %v", subject, a.Name, slowdown, a.Way, w.maxSlowdown)}
		}
	}
	return nil
}
