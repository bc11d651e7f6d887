package world

import (
	"maps"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/engine/packet"
	"github.com/autopilot/autopilot/internal/engine/queued"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// The bounds of a sample. A packet's hop takes a tenth of a microsecond or two.
const (
	maxPacketHops  = 250_000
	maxSampledMice = 2000
	maxPasses      = 4 // of a quick job beside a slow one
	maxSlowdown    = 100
)

// A Sample is a short run of one state of the world in the packet engine. It shares nothing with the world that either modifies.
type Sample struct {
	number   uint64
	topology *fabric.Topology
	capacity []fabric.BitRate
	settings fabric.Settings
	startup  congestion.Setting
	deaf     []bool
	roce     fabric.RoCE
	hashSeed uint64
	mice     mice
	jobs     []sampledJob

	ports           []portEffect
	miceTime        fabric.Seconds
	pausesPerSecond float64
}

type sampledJob struct {
	program  *workload.Program // nil for one that sits the sample out
	passes   int
	slowdown float64 // of its communication, beside the flow engine's
}

type portEffect struct {
	marksPerByte, pausesPerByte, noticesPerByte float64
	peakBytes, miceBytesPerSecond               float64
}

// A timing is how one job fared in one engine.
type timing struct {
	sending, end fabric.Seconds
	passes       int
}

// Play may run on any goroutine.
func (s *Sample) Play() {
	s.settings.Knobs, s.ports = s.allKnobs(), make([]portEffect, len(s.capacity))
	table := routing.New(s.topology, s.capacity, s.settings)
	flows := func() *flow.Network {
		return flow.New(table, flow.Options{HashSeed: s.hashSeed, Packet: s.roce.Packet})
	}
	passBytes, onTree := make([][]float64, len(s.jobs)), map[string]bool{}
	for key := range s.settings.Trees {
		onTree[key.Job] = true
	}
	for i := range s.jobs {
		job := &s.jobs[i]
		if job.slowdown = 1; job.program == nil || onTree[job.program.Name] || slices.ContainsFunc(job.program.Transfers, func(t workload.Transfer) bool { return t.Merged }) {
			job.program = nil // a sum cannot be cut short as a message can
			continue
		}
		job.passes, passBytes[i] = 1, linkBytes(flows(), job.program)
	}
	once, _ := s.playOn(flows(), nil)
	shrink := s.shorten(once, passBytes)
	plain, _ := s.playOn(flows(), nil)

	// Congestion may make the jobs last longer, and the mice must go on as long.
	const spareTime = 2
	span := spareTime * lastEnd(plain)
	if span == 0 {
		span = s.mice.period
	}
	carrier := packet.New(engine.Setup{Topology: s.topology, Capacity: s.capacity, RoCE: s.roce, Knobs: s.settings.Knobs, Seed: s.hashSeed})
	var timings []timing
	timings, s.miceTime = s.playOn(queued.New(carrier, table, s.hashSeed), s.mice.during(span, maxSampledMice))
	s.notePorts(carrier.Ports(), linkBytes(flows(), workload.Flows(s.mice.pattern)))
	for i, t := range timings {
		if job := &s.jobs[i]; t.passes < job.passes { // a deadlock
			job.slowdown = maxSlowdown
		} else if plain[i].sending > 0 {
			job.slowdown = min(max(float64(t.sending/plain[i].sending), 1), maxSlowdown)
			for link, bytes := range passBytes[i] {
				s.pausesPerSecond += s.ports[link].pausesPerByte * bytes * float64(t.passes) / (float64(t.end) * shrink)
			}
		}
	}
}

// allKnobs lays the knobs that have moved over the startup setting. It leaves out traffic classes, which the packet engine lacks.
func (s *Sample) allKnobs() map[fabric.Knob]uint64 {
	knobs := map[fabric.Knob]uint64{}
	for id, node := range s.topology.Nodes {
		for part, kind := range congestion.Kinds {
			if kind.OfNIC() != node.IsSwitch() {
				knobs[fabric.Knob{Node: fabric.NodeID(id), Kind: kind}] = s.startup[part]
			}
		}
	}
	maps.Copy(knobs, s.settings.Knobs)
	maps.DeleteFunc(knobs, func(knob fabric.Knob, _ uint64) bool { return knob.Kind == fabric.TrafficClass })
	for node, deaf := range s.deaf {
		if deaf { // its first cut never comes
			knobs[fabric.Knob{Node: fabric.NodeID(node), Kind: fabric.DecreaseMicroseconds}] = math.MaxInt32
		}
	}
	return knobs
}

// linkBytes is what one pass of a program puts on each link.
func linkBytes(network *flow.Network, program *workload.Program) []float64 {
	first, bytes := network.Register(program), network.Carried(nil)
	program.EachTransfer(func(index int32, times float64) {
		uses, dropped := network.Footprint(first + index)
		for _, use := range uses {
			if int(use.Link) < len(bytes) && dropped == 0 {
				bytes[use.Link] += use.Weight * times * float64(program.Iterations) * program.Transfers[index].Bytes
			}
		}
	})
	return bytes
}

func lastEnd(timings []timing) (last fabric.Seconds) {
	for _, t := range timings {
		last = max(last, t.end)
	}
	return last
}

// shorten has the jobs last about equally long, and divides their sizes and times by what fits them into a sample, which it returns.
func (s *Sample) shorten(once []timing, passBytes [][]float64) (shrink float64) {
	longest, hops := lastEnd(once), 0.0
	for i, t := range once {
		if t.end > 0 {
			s.jobs[i].passes = int(min(math.Round(float64(longest/t.end)), maxPasses))
		}
		for _, bytes := range passBytes[i] {
			hops += float64(s.jobs[i].passes) * bytes / float64(s.roce.Packet.Payload)
		}
	}
	shrink = max(hops/maxPacketHops, 1)
	for i, job := range s.jobs {
		if job.program == nil {
			continue
		}
		short := job.program.Dilated(1)
		for at := range short.Tasks {
			short.Tasks[at].Delay /= fabric.Seconds(shrink)
		}
		for at := range short.Transfers {
			t := &short.Transfers[at]
			t.Bytes, t.Rounds = max(t.Bytes/shrink, 1), max(int32(float64(t.Rounds)/shrink), 1)
		}
		s.jobs[i].program = short
	}
	return shrink
}

// playOn plays each job's passes, or the mice alone if there is none, and times the mice that end meanwhile.
func (s *Sample) playOn(network engine.Network, mice []fabric.Flow) (timings []timing, miceTime fabric.Seconds) {
	player, timings := engine.NewPlayer(network), make([]timing, len(s.jobs))
	var played []int // the player's jobs; the mice come after them
	left, miceEnded := 0, 0
	for i, job := range s.jobs {
		if job.program != nil {
			player.Add(job.program)
			player.Play(len(played), 0, job.passes)
			played, left = append(played, i), left+job.passes
		}
	}
	if len(mice) > 0 {
		player.Add(workload.Flows(mice))
		player.Play(len(played), 0, 1)
	}
	player.OnTask = func(job int, task *workload.Task, start, end fabric.Seconds) {
		if job == len(played) {
			miceTime, miceEnded = miceTime+end-start, miceEnded+1
		} else if task.Phase != workload.NoPhase {
			timings[played[job]].sending += end - start
		}
	}
	for left > 0 || len(played) == 0 {
		pass, ended := player.Next(engine.Never)
		if !ended {
			break
		}
		if pass.Job < len(played) {
			t := &timings[played[pass.Job]]
			t.end, t.passes, left = pass.End, t.passes+1, left-1
		}
	}
	return timings, miceTime / fabric.Seconds(max(miceEnded, 1))
}

func (s *Sample) notePorts(totals []engine.Port, miceBytes []float64) {
	for link, t := range totals {
		bytes, port := max(t.DataBytes, 1), &s.ports[link]
		*port = portEffect{t.Marked / bytes, t.Pauses / bytes, t.Notices / bytes, t.PeakQueueBytes, miceBytes[link] / float64(max(s.mice.period, minPeriod))}
		if s.deaf[s.topology.Links[link].From] {
			port.noticesPerByte = 0
		}
		s.pausesPerSecond += port.pausesPerByte * port.miceBytesPerSecond
	}
}
