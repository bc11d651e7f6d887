package twin

import (
	"cmp"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/workload"
)

// What a timeline keeps.
const (
	traceSamples     = 400
	tracedLinks      = 6
	tracedSenders    = 6
	tracedJobs       = 32
	tracedRanks      = 16 // of each job
	maxSpansPerRank  = 600
	tracedIterations = 2
)

// A Timeline is the start of one run.
type Timeline struct {
	Times []fabric.Seconds // at which the series are sampled
	Spans [][]Span         // for each of the first jobs: what a few of its ranks did
	// Throughput, in bit/s since the previous sample, is that of the fullest links.
	Throughput []Series
	// Queues, in bytes, are the deepest ones. Allowed, in bit/s, is the rate that congestion control gives
	// the slowest flow of each of the first jobs, and the first flows. The flow engine has neither.
	Queues, Allowed []Series
}

// A Span is an operation as one rank, the first of its group, saw it.
type Span struct {
	Rank       int
	Kind       fabric.OpKind
	Start, End fabric.Seconds
}

// A Series has a value for each of a timeline's times.
type Series struct {
	Name   string
	Values []float64
}

// Trace plays the first run of a forecast again and records it, for up to two iterations of the
// slowest job or until the flows end. The case and options must be those of the forecast.
func Trace(c Case, options Options, forecast Forecast) Timeline {
	if len(c.Jobs)+len(c.Flows) == 0 {
		return Timeline{}
	}
	r, horizon := newModel(c, options).newRun(forecast.Engine, c.table(), 0), traceHorizon(c, forecast)
	var t Timeline
	r.player.OnTask = t.spanRecorder(r, horizon)
	for i := range r.programs {
		if i == len(c.Jobs) {
			r.player.Play(i, 0, 1)
		} else if r.footprints[i].dropped == 0 {
			r.player.Play(i, r.starts[i], unending)
		}
	}
	s := newSampler(r, forecast)
	for sample := 1; sample <= traceSamples && horizon > 0; sample++ {
		now := horizon * fabric.Seconds(sample) / traceSamples
		for ended := true; ended; {
			_, ended = r.player.Next(now)
		}
		t.Times = append(t.Times, now)
		s.sample(horizon / traceSamples)
	}
	for job := range c.Jobs { // what is under way at the horizon is heard of only when it ends
		r.player.Stop(job)
	}
	for ended := true; ended; {
		_, ended = r.player.Next(engine.Never)
	}
	t.Throughput, t.Queues, t.Allowed = s.throughput, s.deepestQueues(), s.allowed
	return t
}

func traceHorizon(c Case, forecast Forecast) (horizon fabric.Seconds) {
	iterations := fabric.Seconds(min(len(c.Jobs), tracedIterations))
	for _, job := range forecast.Jobs {
		if job.Iteration.High != engine.Never {
			horizon = max(horizon, iterations*job.Iteration.High)
		}
	}
	for i, flow := range c.Flows {
		if length := forecast.Completion[i]; length != engine.Never {
			horizon = max(horizon, flow.Start+length)
		} else if forecast.Deadlock != "" { // show it forming
			horizon = max(horizon, flow.Start+fabric.Seconds(float64(flow.Size)/workload.NICRate(c.Topology, flow.Src).BytesPerSecond()))
		}
	}
	return horizon * 1.02
}

// spanRecorder follows each job's first rank, and the ranks after it in a pipeline.
func (t *Timeline) spanRecorder(r *run, horizon fabric.Seconds) func(int, *workload.Task, fabric.Seconds, fabric.Seconds) {
	t.Spans = make([][]Span, min(len(r.Jobs), tracedJobs))
	counts := make([]map[int32]int, len(t.Spans))
	for job := range counts {
		last := r.programs[job].Tasks[0].Rank
		counts[job] = map[int32]int{last: 0}
		for _, op := range r.Jobs[job].Ops {
			if op.Kind == fabric.Send && op.Group[0] == int(last) && op.Peers[0] > int(last) && len(counts[job]) < tracedRanks {
				last = int32(op.Peers[0])
				counts[job][last] = 0
			}
		}
	}
	return func(job int, task *workload.Task, start, end fabric.Seconds) {
		if end = min(end, horizon); job >= len(counts) || end <= start {
			return
		}
		if count, traced := counts[job][task.Rank]; traced && count < maxSpansPerRank {
			span := Span{int(task.Rank), r.Jobs[job].Ops[task.Op].Kind, start, end}
			if task.Phase == workload.NoPhase {
				span.Kind = fabric.Compute
			}
			t.Spans[job], counts[job][task.Rank] = append(t.Spans[job], span), count+1
		}
	}
}

type sampler struct {
	*run
	links      []fabric.LinkID
	carried    []float64 // by link
	last       []float64 // by traced link
	throughput []Series
	senders    [][2]int32 // the transfers of each of allowed
	allowed    []Series
	queues     map[fabric.LinkID][]float64
	samples    int
}

func newSampler(r *run, forecast Forecast) *sampler {
	s := &sampler{run: r, queues: map[fabric.LinkID][]float64{}}
	for link, load := range forecast.Load {
		if load > 0 {
			s.links = append(s.links, fabric.LinkID(link))
		}
	}
	fill := func(link fabric.LinkID) fabric.BitRate { return forecast.Load[link] / r.table.Capacity()[link] }
	slices.SortStableFunc(s.links, func(a, b fabric.LinkID) int { return cmp.Compare(fill(b), fill(a)) })
	s.links = s.links[:min(len(s.links), tracedLinks)]
	for _, link := range s.links {
		s.throughput, s.last = append(s.throughput, Series{Name: r.Topology.LinkName(link)}), append(s.last, 0)
	}
	if r.queued == nil {
		return s
	}
	for job := range min(len(r.Jobs), tracedSenders) {
		first := r.footprints[job].first
		s.senders, s.allowed = append(s.senders, [2]int32{first, first + int32(len(r.programs[job].Transfers))}), append(s.allowed, Series{Name: r.Jobs[job].Name})
	}
	for i, flow := range r.Flows[:min(len(r.Flows), tracedSenders-len(s.senders))] {
		id, name := r.footprints[len(r.Jobs)].first+int32(i), r.Topology.Nodes[flow.Src].Name+" to "+r.Topology.Nodes[flow.Dst].Name
		s.senders, s.allowed = append(s.senders, [2]int32{id, id + 1}), append(s.allowed, Series{Name: name})
	}
	return s
}

func (s *sampler) sample(interval fabric.Seconds) {
	s.carried = s.network.Carried(s.carried)
	for i, link := range s.links {
		s.throughput[i].Values = append(s.throughput[i].Values, 8*max(s.carried[link]-s.last[i], 0)/float64(interval))
		s.last[i] = s.carried[link]
	}
	for i, transfers := range s.senders {
		s.allowed[i].Values = append(s.allowed[i].Values, float64(s.queued.AllowedRate(transfers[0], transfers[1])))
	}
	for id := 0; s.queued != nil && id < len(s.Topology.Links); id++ {
		if link := fabric.LinkID(id); s.queued.Carrier.Queue(link) > 0 {
			if s.queues[link] == nil {
				s.queues[link] = make([]float64, traceSamples)
			}
			s.queues[link][s.samples] = s.queued.Carrier.Queue(link)
		}
	}
	s.samples++
}

func (s *sampler) deepestQueues() []Series {
	var all []Series
	for link, values := range s.queues {
		all = append(all, Series{s.Topology.LinkName(link), values})
	}
	slices.SortFunc(all, func(a, b Series) int {
		return cmp.Or(cmp.Compare(slices.Max(b.Values), slices.Max(a.Values)), cmp.Compare(a.Name, b.Name))
	})
	return all[:min(len(all), tracedLinks)]
}
