package estimation

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/workload"
)

const (
	// A job is watched at so many NICs, in case a switch is silent.
	maxProbes = 3
	// A trace keeps at least its last keptSamples.
	keptSamples = 4096
	// busiestPart of a job's largest volume makes a NIC one of its busiest, which take part in all its communication.
	busiestPart = 0.9
)

// A trace is the samples of one NIC's ports, both ways together.
type trace struct {
	nic    fabric.NodeID
	volume float64 // the bytes that the list expects in an iteration

	at, bytes []float64
	spans     []fabric.Seconds // of its meters, at the last sample
}

// add takes a sample if every one of the meters has a new one.
func (t *trace) add(s *fabric.Snapshot) {
	var spans []fabric.Seconds
	var bytes float64
	for _, out := range s.Topology.Nodes[t.nic].Out {
		for _, link := range []fabric.LinkID{out.Reverse(), out} {
			meter := s.Links[link].Sent
			if meter.Span == 0 || t.spans != nil && meter.Span <= t.spans[len(spans)] {
				return
			}
			spans, bytes = append(spans, meter.Span), bytes+meter.Bytes
		}
	}
	if len(spans) == 0 {
		return
	}
	if len(t.at) == 2*keptSamples {
		t.at, t.bytes = slices.Delete(t.at, 0, keptSamples), slices.Delete(t.bytes, 0, keptSamples)
	}
	t.at, t.bytes, t.spans = append(t.at, float64(spans[0])), append(t.bytes, bytes), spans
}

type watched struct {
	job    fabric.Job
	volume float64  // of its busiest NIC
	traces []*trace // none if all its busiest NICs serve other jobs too
	onTree bool
}

// A Watcher keeps the samples of the listed jobs. The zero value is ready.
type Watcher struct {
	topology *fabric.Topology
	listed   []fabric.Job
	jobs     []watched
}

// Add takes a snapshot. One for every sample tells most. A job's samples count from when it was last listed otherwise,
// or had a branch of an aggregation tree among the settings.
func (w *Watcher) Add(s *fabric.Snapshot, settings fabric.Settings) {
	jobs := s.Jobs.Value
	if same := len(jobs) == len(w.listed) && (len(jobs) == 0 || &jobs[0] == &w.listed[0] || reflect.DeepEqual(jobs, w.listed)); !same {
		w.topology = s.Topology
		w.relist(jobs)
	}
	w.listed = jobs
	onTree := map[string]bool{}
	for key := range settings.Trees {
		onTree[key.Job] = true
	}
	for i := range w.jobs {
		job := &w.jobs[i]
		job.onTree = onTree[job.job.Name]
		for _, t := range job.traces {
			if t.add(s); job.onTree {
				t.at, t.bytes = nil, nil
			}
		}
	}
}

func (w *Watcher) relist(jobs []fabric.Job) {
	volumes, users, earlier := make([]map[fabric.NodeID]workload.Volume, len(jobs)), map[fabric.NodeID]int{}, map[string]watched{}
	for i := range jobs {
		volumes[i] = workload.Compile(w.topology, &jobs[i]).Volumes(w.topology)
		for nic := range volumes[i] {
			users[nic]++
		}
	}
	for _, job := range w.jobs {
		earlier[job.job.Name] = job
	}
	w.jobs = make([]watched, len(jobs))
	for i, job := range jobs {
		now, before, largest := watched{job: job}, earlier[job.Name], 0.0
		for _, v := range volumes[i] {
			largest = max(largest, v.Sent+v.Received)
		}
		if now.volume = largest; !reflect.DeepEqual(before.job, job) {
			before.traces = nil
		}
		var own []*trace
		for _, nic := range slices.Sorted(maps.Keys(volumes[i])) {
			if v := volumes[i][nic]; users[nic] == 1 && largest > 0 && v.Sent+v.Received >= busiestPart*largest {
				own = append(own, &trace{nic: nic, volume: v.Sent + v.Received})
			}
		}
		for probe, count := 0, min(len(own), maxProbes); probe < count; probe++ {
			t := own[probe*len(own)/count] // far apart, and so likely on different switches
			if at := slices.IndexFunc(before.traces, func(old *trace) bool { return old.nic == t.nic }); at >= 0 {
				t = before.traces[at]
			}
			now.traces = append(now.traces, t)
		}
		w.jobs[i] = now
	}
}

// Jobs estimates those of the last list, in its order.
func (w *Watcher) Jobs() []Job {
	estimates := make([]Job, len(w.jobs))
	for i, job := range w.jobs {
		e := &estimates[i]
		switch e.Listed, e.ListedCompute, e.ListedVolume = job.job, computeOf(&job.job), job.volume; {
		case job.volume == 0:
			e.Lack = "it sends nothing over the fabric"
		case job.onTree:
			e.Lack = "it sums on an aggregation tree, so its NICs do not carry what its collectives would; watch it while it has none"
		case len(job.traces) == 0:
			e.Lack = "its busiest NICs serve other jobs too"
		default:
			e.read(w.topology, slices.MaxFunc(job.traces, func(a, b *trace) int { return cmp.Compare(len(a.at), len(b.at)) }))
		}
	}
	return estimates
}
