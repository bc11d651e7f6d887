package twin

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// A model is what all the runs of one prediction share.
type model struct {
	Case
	options  Options
	roce     fabric.RoCE
	packet   fabric.Packet              // for the flow engine; zero unless it counts headers
	programs []*workload.Program        // the jobs', and then the flows' if there are any
	dilated  func() []*workload.Program // the same for the flow engine, with quick jobs in slow motion
	ideal    func() []fabric.Seconds

	forTraining bool
}

func newModel(c Case, options Options) *model {
	m := &model{Case: c, options: options, roce: *cmp.Or(c.RoCE, new(fabric.DefaultRoCE()))}
	if c.Headers {
		m.packet = m.roce.Packet
	}
	if options.Engine >= Auto && (len(c.Calibration) > 0 || c.Correction != nil) {
		m.options.Engine = Flow
	}
	for i := range c.Jobs {
		m.programs = append(m.programs, workload.Compile(c.Topology, &c.Jobs[i]))
		if m.options.Engine == Flow && len(c.Calibration) > 0 {
			m.programs[i].Calibrate(&c.Jobs[i], c.Calibration)
		}
	}
	jobs := m.programs
	m.ideal = sync.OnceValue(func() []fabric.Seconds { return flow.Ideal(c.Topology, jobs, m.packet) })
	if len(c.Flows) > 0 {
		m.programs = append(m.programs, workload.Flows(c.Flows))
	}
	m.dilated = sync.OnceValue(m.dilate)
	return m
}

// dilate keeps a job that is far quicker than the other traffic from taking all of a run's time. One pass of
// it stands for many iterations, which asks the same of the links on average.
func (m *model) dilate() []*workload.Program {
	if len(m.programs) < 2 {
		return m.programs
	}
	horizon := fabric.Seconds(0)
	for i := range m.Jobs {
		if m.pace(i) != engine.Never {
			horizon = max(horizon, fabric.Seconds(m.iterations())*m.pace(i))
		}
	}
	for _, flow := range m.Flows {
		horizon = max(horizon, flow.Start+fabric.Seconds(float64(flow.Size)/workload.NICRate(m.Topology, flow.Src).BytesPerSecond()))
	}
	programs := slices.Clone(m.programs)
	for i := range m.Jobs {
		if factor := min(float64(horizon/m.paceOfPeers(i))/maxPasses, 1e9); factor >= 2 {
			programs[i] = programs[i].Dilated(int(factor))
		}
	}
	return programs
}

// iterations is how many the flow engine plays of the slowest job that shares links.
func (m *model) iterations() int {
	switch {
	case m.options.Iterations > 0:
		return m.options.Iterations
	case slices.ContainsFunc(m.Jobs, isHeld):
		return heldIterations
	}
	return flowIterations
}

// pace is the least time from one of a job's iterations to the next.
func (m *model) pace(job int) fabric.Seconds { return max(m.ideal()[job], m.Jobs[job].Schedule.Period) }

// paceOfPeers is the slowest pace among the jobs that a job may take turns with, since they do so only if all are slowed down alike.
func (m *model) paceOfPeers(job int) fabric.Seconds {
	const widestRatio = 32
	slowest := m.pace(job)
	for other := 0; isHeld(m.Jobs[job]) && other < len(m.Jobs); other++ {
		if isHeld(m.Jobs[other]) && m.pace(other) <= widestRatio*m.pace(job) {
			slowest = max(slowest, m.pace(other))
		}
	}
	return slowest
}

func (m *model) setup(table *routing.Table, seed uint64) engine.Setup {
	return engine.Setup{Topology: m.Topology, Capacity: table.Capacity(), RoCE: m.roce, Knobs: m.Settings.Knobs, Seed: seed}
}

// play gives the forecast, and the runs that it comes from.
func (m *model) play() (Forecast, []*outcome, error) {
	var beside sync.WaitGroup
	defer beside.Wait()
	if len(m.Jobs) > 0 {
		beside.Go(func() { m.ideal() })
	}
	table := m.table()
	first, err := m.firstRun(table)
	if err != nil {
		return Forecast{}, nil, err
	}
	chosen, work, err := m.choose(first)
	if err != nil {
		return Forecast{}, nil, err
	}
	hashed, marked := table.Hashes() > 0 || (m.options.UnknownPhases || m.options.RandomPhases) && first.contended, chosen != Flow && (len(m.roce.ECN) > 0 || m.Topology.Balancing.Spray)
	runs := 1
	if m.options.Runs > 0 && (hashed || marked) {
		runs = m.options.Runs
	} else if hashed || marked && m.options.AverageMarking {
		runs = min(max(int(budgets[chosen].quick/work), 1), budgets[chosen].maxRuns)
	}
	outcomes := make([]*outcome, runs)
	if chosen == Flow {
		outcomes[0] = first
	}
	if m.fill(outcomes, chosen, table); m.corrects() && m.Correction != nil {
		if err := m.correct(outcomes); err != nil {
			return Forecast{}, nil, err
		}
	}
	forecast := m.summarize(outcomes, chosen)
	if runs > 1 && table.Hashes() > 0 {
		m.average(&forecast, table, first.effort)
	}
	forecast.Exact = !hashed && !marked
	forecast.RunCost = fabric.Seconds(work * budgets[chosen].seconds)
	return forecast, outcomes, nil
}

// fill makes the missing runs on all cores.
func (m *model) fill(outcomes []*outcome, e Engine, table *routing.Table) {
	var workers sync.WaitGroup
	var next atomic.Int64
	var mutex sync.Mutex
	done := 0
	for worker := range min(parallel.Cores(), len(outcomes)) {
		workers.Go(func() {
			own := table
			if worker > 0 {
				own = m.table()
			}
			for i := int(next.Add(1)) - 1; i < len(outcomes); i = int(next.Add(1)) - 1 {
				if outcomes[i] == nil {
					outcomes[i] = m.newRun(e, own, i).play()
				}
				if m.options.Progress != nil {
					mutex.Lock()
					done++
					m.options.Progress(done, len(outcomes))
					mutex.Unlock()
				}
			}
		})
	}
	workers.Wait()
}

func (m *model) summarize(outcomes []*outcome, e Engine) Forecast {
	runs := float64(len(outcomes))
	f := Forecast{
		Engine: e, Runs: len(outcomes), Load: make([]fabric.BitRate, len(m.Topology.Links)), Completion: make([]fabric.Seconds, len(m.Flows)),
		Makespan:        rangeOver(outcomes, func(o *outcome) fabric.Seconds { return o.makespan }),
		PeakUtilization: rangeOver(outcomes, func(o *outcome) float64 { return o.busiest.utilization }),
	}
	busiest := make([]fullest, len(outcomes))
	for run, o := range outcomes {
		busiest[run], f.Pauses, f.Deadlock = o.busiest, f.Pauses+o.pauses/runs, cmp.Or(f.Deadlock, o.deadlock)
		for link, load := range o.load {
			f.Load[link] += load / fabric.BitRate(runs)
		}
		for flow, time := range o.completion {
			f.Completion[flow] += time / fabric.Seconds(runs)
			f.MeanCompletion += time / fabric.Seconds(runs*float64(len(m.Flows)))
		}
	}
	f.Busiest, f.Ports = mostOften(busiest), meanPorts(outcomes)
	f.MakespanInterval = intervalOf(drawsOf(outcomes, func(o *outcome) draw {
		learned := 0.0
		for _, job := range o.jobs {
			learned = max(learned, job.margin)
		}
		return draw{float64(o.makespan), m.margin(learned)}
	}), false, f.Makespan)
	f.PeakInterval = intervalOf(drawsOf(outcomes, func(o *outcome) draw { return draw{o.busiest.utilization, m.margin(0)} }), false, f.PeakUtilization)
	for i := range m.Jobs {
		job := JobForecast{Name: m.Jobs[i].Name, Ideal: m.ideal()[i]}
		job.Iteration = rangeOver(outcomes, func(o *outcome) fabric.Seconds { return o.jobs[i].iteration })
		job.Interval = intervalOf(drawsOf(outcomes, func(o *outcome) draw { return draw{float64(o.jobs[i].iteration), m.margin(o.jobs[i].margin)} }), false, job.Iteration)
		for run, o := range outcomes {
			busiest[run], job.CutOff = o.jobs[i].bottleneck, job.CutOff || o.jobs[i].cutOff
		}
		if job.Bottleneck = mostOften(busiest); math.IsInf(float64(job.Iteration.High), 1) {
			job.Bottleneck = NoLink
		}
		f.Jobs = append(f.Jobs, job)
	}
	return f
}
