// Package campaign runs searches: it reads what may vary and what to measure, chooses the trials, and keeps each on disk as it ends.
package campaign

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/campaign/objective"
	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/models/bayes"
)

// Limits of one campaign.
const (
	maxBudget      = 2000
	MaxParallel    = 64
	maxConstraints = 8
)

// Samplers are the ways to choose trials, by their names.
var Samplers = map[string]bayes.Sampler{"bayesian": bayes.Bayesian, "random": bayes.Random, "sobol": bayes.Sobol}

type text = yamlfile.At[string]

type document struct {
	Place       input.Place                 `yaml:"-"`
	Version     yamlfile.At[int]            `yaml:"version"`
	Name        string                      `yaml:"name"`
	Description string                      `yaml:"description"`
	Goal        text                        `yaml:"goal"`
	Budget      yamlfile.At[int]            `yaml:"budget"`
	Seed        yamlfile.At[int]            `yaml:"seed"`
	Sampler     text                        `yaml:"sampler"`
	Parallel    yamlfile.At[int]            `yaml:"parallel"`
	Timeout     yamlfile.At[fabric.Seconds] `yaml:"timeout"`
	MaxFailures yamlfile.At[int]            `yaml:"max_failures"`
	Parameters  map[string]space.Spec       `yaml:"parameters"`
	Trials      []map[string]text           `yaml:"trials"`
	Objective   *objective.Spec             `yaml:"objective"`
	Second      *secondSpec                 `yaml:"second"`
	Constraints []constraintSpec            `yaml:"constraints"`
	Guide       *guideSpec                  `yaml:"guide"`
	Safe        *safeSpec                   `yaml:"safe"`
	Workers     *config.WorkersSpec         `yaml:"workers"`
}

type secondSpec struct {
	Place  input.Place `yaml:"-"`
	Metric text        `yaml:"metric"`
	Goal   text        `yaml:"goal"`
}

type constraintSpec struct {
	Place     input.Place                 `yaml:"-"`
	Metric    text                        `yaml:"metric"`
	Min       yamlfile.At[space.Quantity] `yaml:"min"`
	Max       yamlfile.At[space.Quantity] `yaml:"max"`
	Parameter text                        `yaml:"parameter"`
	AtMost    text                        `yaml:"at_most"`
}

type guideSpec struct {
	objective.Spec `yaml:",inline"`
	Budget         yamlfile.At[int] `yaml:"budget"`
}

type safeSpec struct {
	Place   input.Place                 `yaml:"-"`
	Start   map[string]text             `yaml:"start"`
	MaxStep yamlfile.At[float64]        `yaml:"max_step"`
	MaxLoss yamlfile.At[space.Quantity] `yaml:"max_loss"`
}

// A Goal is a metric, and which way is better.
type Goal struct {
	Metric   string
	Maximize bool
}

// A bound is a constraint on a metric, from above or below.
type bound struct {
	metric string
	limit  float64
	sign   float64 // 1 for a max, and -1 for a min
}

// A Campaign is a checked campaign file.
type Campaign struct {
	Place       input.Place
	Name        string
	Space       space.Space
	Objective   objective.Objective
	Goals       []Goal // one or two
	Budget      int
	Seed        uint64
	Sampler     string
	Parallel    int
	Workers     *config.Workers // nil if the trials are measured here
	Timeout     time.Duration
	MaxFailures int

	listed      []bayes.Point // nil if the trials are searched for
	bounds      []bound
	orders      [][2]int // parameters, the first of which must not exceed the second
	safe        *bayes.Safety
	guide       objective.Objective
	guideMetric string
	guideBudget int
}

// Problems is [yamlfile.Problems] for a campaign.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[document](path, text, []string{"version", "objective", "parameters", "parameters.*"}, func(edits ...yamlfile.Edit) error {
		_, err := Load(path, edits...)
		return err
	})
}

// Schema is a campaign's JSON Schema.
func Schema() []byte { return yamlfile.Schema[document]("An autopilot campaign") }

// Load reads the campaign at path, after some edits.
func Load(path string, edits ...yamlfile.Edit) (*Campaign, error) {
	content, err := input.Read(path, input.Place{}, input.MaxDocumentBytes)
	doc := document{Place: input.Place{File: path, Line: 1}}
	if err == nil {
		err = yamlfile.Decode(path, content, &doc, edits...)
	}
	if err = cmp.Or(err, yamlfile.CheckVersion(doc.Version, doc.Place, "campaign")); err != nil {
		return nil, err
	}
	c := &Campaign{Place: doc.Place, Name: cmp.Or(doc.Name, path)}
	if c.Space, err = space.Build(doc.Parameters, doc.Place); err != nil {
		return nil, err
	}
	for _, read := range []func(*document) error{c.readGoals, c.readConstraints, c.readGuide, c.readSafety, c.readEffort, c.readListed} {
		if err := read(&doc); err != nil {
			return nil, err
		}
	}
	_, err = bayes.New(c.search(Search))
	return c, doc.Place.Wrap(err)
}

// metricOf checks a name against an objective's metrics, as far as those are known. No name gives the default.
func metricOf(o objective.Objective, name text) (string, error) {
	switch {
	case !name.Given() && o.Metrics == nil:
		return objective.ValueMetric, nil
	case !name.Given():
		return o.Metrics[0], nil
	case o.Metrics != nil && !slices.Contains(o.Metrics, name.Value):
		return "", name.Place.Errorf("the objective has no metric %.40q; use one of %s", name.Value, strings.Join(o.Metrics, ", "))
	}
	return name.Value, nil
}

func (c *Campaign) addGoal(metric, goal text) error {
	name, err := metricOf(c.Objective, metric)
	way := strings.Replace(goal.Or("minimize"), "ise", "ize", 1)
	if c.Goals = append(c.Goals, Goal{name, way == "maximize"}); way != "minimize" && way != "maximize" {
		return goal.Place.Errorf("the goal is %.40q; give minimize or maximize", goal.Value)
	}
	return err
}

func (c *Campaign) readGoals(doc *document) (err error) {
	if doc.Objective == nil {
		return doc.Place.Errorf("the campaign has no objective; add one, like `objective: {command: [./measure.sh]}`")
	}
	if c.Objective, err = doc.Objective.Build(c.Space); err != nil {
		return err
	}
	if err := c.addGoal(doc.Objective.Metric, doc.Goal); err != nil || doc.Second == nil {
		return err
	}
	if metric := doc.Second.Metric; metric.Or(c.Goals[0].Metric) == c.Goals[0].Metric {
		return doc.Second.Place.Errorf("the second goal needs a metric of its own; write it like {metric: edits, goal: minimize}")
	}
	return c.addGoal(doc.Second.Metric, doc.Second.Goal)
}

func (c *Campaign) readConstraints(doc *document) error {
	for i, spec := range doc.Constraints {
		onMetric, onOrder := spec.Metric.Given() && (spec.Min.Given() || spec.Max.Given()), spec.Parameter.Given() && spec.AtMost.Given()
		switch {
		case i == maxConstraints:
			return spec.Place.Errorf("there are too many constraints; give at most %d", maxConstraints)
		case onMetric == onOrder || (spec.Metric.Given() || spec.Min.Given() || spec.Max.Given()) && (spec.Parameter.Given() || spec.AtMost.Given()):
			return spec.Place.Errorf("the constraint is not clear; write it like {metric: pfc_pauses, max: 0} or {parameter: kmin, at_most: kmax}")
		case onOrder:
			low, lowErr := c.Space.Find(spec.Parameter)
			high, highErr := c.Space.Find(spec.AtMost)
			if err := cmp.Or(lowErr, highErr); err != nil {
				return err
			}
			if a, b := &c.Space[low], &c.Space[high]; a.Unit != b.Unit || a.Choices+b.Choices > 0 || a.Min > b.Max {
				return spec.Place.Errorf("%s can never be at most %s; give two ranges with the same unit that allow it", a.Name, b.Name)
			}
			if c.isAtMost(high, low) {
				return spec.Place.Errorf("the constraints put %s and %s in a circle; remove this one, or use one parameter with `set`", c.Space[low].Name, c.Space[high].Name)
			}
			c.orders = append(c.orders, [2]int{low, high})
			continue
		case spec.Min.Given() && spec.Max.Given() && spec.Min.Value.Number > spec.Max.Value.Number:
			return spec.Place.Errorf("nothing meets this constraint; give a min below its max")
		}
		metric, err := metricOf(c.Objective, spec.Metric)
		if err != nil {
			return err
		}
		if spec.Max.Given() {
			c.bounds = append(c.bounds, bound{metric, spec.Max.Value.Number, 1})
		}
		if spec.Min.Given() {
			c.bounds = append(c.bounds, bound{metric, spec.Min.Value.Number, -1})
		}
	}
	return nil
}

// isAtMost reports whether the orders so far keep one parameter at or below another.
func (c *Campaign) isAtMost(low, high int) bool {
	return low == high || slices.ContainsFunc(c.orders, func(order [2]int) bool { return order[0] == low && c.isAtMost(order[1], high) })
}

// Alone reports whether two trials at once would disturb each other.
func (c *Campaign) Alone() bool { return c.Objective.Alone || c.guide.Alone }

// Files are all that the campaign reads.
func (c *Campaign) Files() []string {
	return slices.Concat([]string{c.Place.File}, c.Objective.Files, c.guide.Files)
}

func count(given yamlfile.At[int], key string, fallback, most int) (int, error) {
	if value := given.Or(fallback); value >= 1 && value <= most {
		return value, nil
	}
	return 0, given.Place.Errorf("%s is %d; give 1 to %d", key, given.Value, most)
}

func (c *Campaign) readGuide(doc *document) (err error) {
	spec := doc.Guide
	if spec == nil {
		return nil
	}
	if c.guide, err = spec.Build(c.Space); err != nil {
		return err
	}
	metric := spec.Metric
	if !metric.Given() && slices.Contains(c.guide.Metrics, c.Goals[0].Metric) {
		metric = text{Value: c.Goals[0].Metric, Place: spec.Place}
	}
	if c.guideMetric, err = metricOf(c.guide, metric); err != nil {
		return err
	}
	for _, name := range c.metricsOf(Guide)[1:] {
		if _, err := metricOf(c.guide, text{Value: name, Place: spec.Place}); err != nil {
			return err
		}
	}
	c.guideBudget, err = count(spec.Budget, "the guide's budget", 50, maxBudget)
	return err
}

func (c *Campaign) readSafety(doc *document) (err error) {
	spec := doc.Safe
	if spec == nil {
		return nil
	}
	c.safe = &bayes.Safety{MaxStep: spec.MaxStep.Or(0.1), MaxLoss: spec.MaxLoss.Value.Number}
	if c.safe.Start, _, err = c.pointOf(spec.Start, spec.Place); err != nil {
		return err
	}
	switch {
	case !c.Space.Holds(c.safe.Start) || !c.allows(c.safe.Start):
		return spec.Place.Errorf("`start` lacks a parameter or breaks a constraint; give each parameter a value that is known to be good")
	case c.safe.MaxStep <= 0 || c.safe.MaxStep > 1 || c.safe.MaxLoss <= 0:
		return spec.Place.Errorf("safe mode needs a `max_loss` above zero, in the objective's unit, and a `max_step` of up to 100%%; write them like max_loss: 0.05, max_step: 10%%")
	case doc.Sampler.Or("bayesian") != "bayesian":
		return doc.Sampler.Place.Errorf("only the bayesian sampler has a safe mode; remove `sampler` or `safe`")
	}
	return nil
}

func (c *Campaign) readEffort(doc *document) (err error) {
	c.Seed, c.Sampler = uint64(doc.Seed.Or(1)), doc.Sampler.Or("bayesian")
	if _, known := Samplers[c.Sampler]; !known {
		return doc.Sampler.Place.Errorf("there is no sampler %.40q; use bayesian, random or sobol", c.Sampler)
	}
	timeout := doc.Timeout.Or(600)
	if c.Timeout = timeout.Duration(); timeout < 1e-3 || timeout > 7*24*3600 {
		return doc.Timeout.Place.Errorf("the timeout is %v; give 1ms to 168h", timeout)
	}
	if c.Workers, err = doc.Workers.Build(); err != nil {
		return err
	}
	var errs [3]error
	c.Budget, errs[0] = count(doc.Budget, "the budget", 50, maxBudget)
	c.MaxFailures, errs[1] = count(doc.MaxFailures, "max_failures", 8, maxBudget)
	if c.Parallel, errs[2] = count(doc.Parallel, "parallel", 1, MaxParallel); c.Workers != nil && !doc.Parallel.Given() && c.safe == nil && !c.Alone() {
		c.Parallel = MaxParallel
	} else if c.Parallel > 1 && c.Workers == nil && c.Alone() {
		return doc.Parallel.Place.Errorf("two trials at once would disturb each other; remove `parallel`")
	}
	return cmp.Or(errs[:]...)
}
