package world

import (
	"cmp"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
)

// noise is by how much, either way, a counter's pace differs from one sample to the next, and a queue's peak from one reading to the next.
const noise = 0.04

// Counters are what a link's sending port has counted, and the Errors that its receiving port has.
type Counters struct {
	Octets, Marks, Pauses, Notices uint64
	Drops, Errors                  uint64
	QueuePeakBytes                 uint64 // of late
}

type tally struct{ octets, miceOctets, marks, pauses, notices float64 }

// congested is the effect of the latest sample, in a world that models congestion.
type congested struct {
	topology *fabric.Topology // with the delays that packets really meet
	roce     fabric.RoCE
	startup  congestion.Setting
	deaf     []bool // by node: a NIC that runs no DCQCN
	mice     mice

	wanted  uint64 // counts the changes that call for a sample
	effect  *Sample
	since   fabric.Seconds
	tallies []tally // by link, as of since
}

// newCongested gives the fabric dynamics that no scenario states, and so no twin knows.
func newCongested(s *scenario.Scenario, m mice) *congested {
	const (
		noticeSpacing, extraDelay fabric.Seconds = 4e-6, 0.25e-6
		alphaSlowness, usablePart                = 2, 0.75
	)
	topology, stated := *s.Topology, *s.RoCE
	topology.Links = slices.Clone(topology.Links)
	for i := range topology.Links {
		topology.Links[i].Delay += extraDelay
	}
	stated.DCQCN = cmp.Or(stated.DCQCN, fabric.DefaultRoCE().DCQCN)
	c := &congested{topology: &topology, roce: *s.RoCE, mice: m, wanted: 1, deaf: make([]bool, len(topology.Nodes)), tallies: make([]tally, len(topology.Links))}
	c.effect = &Sample{ports: make([]portEffect, len(topology.Links))}
	if rates := congestion.Rates(s.Topology); len(rates) > 0 {
		c.startup = congestion.Of(&stated, rates[0])
	}
	c.startup = congestion.MLX5.Fit(c.startup, c.startup)
	if c.roce.SwitchBuffer = fabric.Bytes(usablePart * float64(c.roce.SwitchBuffer)); c.roce.DCQCN != nil {
		d := *c.roce.DCQCN
		d.CNPInterval, d.AlphaInterval = max(d.CNPInterval, noticeSpacing), alphaSlowness*d.AlphaInterval
		c.roce.DCQCN = &d
	}
	return c
}

func (c *congested) miceOctets(link int, now fabric.Seconds) float64 {
	return c.tallies[link].miceOctets + c.effect.ports[link].miceBytesPerSecond*float64(now-c.since)
}

func jitter(keys ...uint64) float64 {
	hash := uint64(0)
	for _, key := range keys {
		hash = routing.Mix(hash, key)
	}
	return 1 + noise*(2*float64(hash>>11)/(1<<53)-1)
}

// tallyOf has a port count events in step with its octets, so that they stop when its traffic does.
func (w *World) tallyOf(link fabric.LinkID) tally {
	c, octets := w.congested, float64(w.Octets(link))
	base, port := c.tallies[link], c.effect.ports[link]
	sent := (octets - base.octets) * jitter(c.effect.number, uint64(link))
	return tally{octets, c.miceOctets(int(link), w.now), base.marks + sent*port.marksPerByte, base.pauses + sent*port.pausesPerByte, base.notices + sent*port.noticesPerByte}
}

// Counters are those of a link. Without congestion or an incident, all but the octets stay zero.
func (w *World) Counters(link fabric.LinkID) Counters {
	harm := w.harmOf(link)
	c := Counters{Octets: w.Octets(link), Pauses: uint64(harm.pauses), Drops: uint64(harm.drops), Errors: uint64(harm.errors)}
	if w.congested != nil {
		t, peak := w.tallyOf(link), w.congested.effect.ports[link].peakBytes*jitter(math.Float64bits(float64(w.now)), uint64(link))
		c.Marks, c.Pauses, c.Notices, c.QueuePeakBytes = uint64(t.marks), c.Pauses+uint64(t.pauses), uint64(t.notices), uint64(peak)
	}
	return c
}

// Startup is the setting with which all switches and NICs start, and false unless the world models congestion.
func (w *World) Startup() (congestion.Setting, bool) {
	if w.congested == nil {
		return congestion.Setting{}, false
	}
	return w.congested.startup, true
}

// Congestion is the mice's mean completion time, or zero if none run, and the pause frames that the fabric sends each second.
func (w *World) Congestion() (mice fabric.Seconds, pausesPerSecond float64) {
	if w.congested == nil {
		return 0, 0
	}
	return w.congested.effect.miceTime, w.congested.effect.pausesPerSecond
}

func (w *World) wantSample() {
	if w.congested != nil {
		w.congested.wanted++
		w.jobs.awaitsSample = true
	}
}

// Samples numbers the sample of the present state and the one in force, in a world that models congestion.
func (w *World) Samples() (wanted, inForce uint64) {
	return w.congested.wanted, w.congested.effect.number
}

// DueSample is the sample of the present state, or nil if that is in force already. Until one is adopted, the last one's effect lasts.
func (w *World) DueSample() *Sample {
	c := w.congested
	if c == nil || c.effect.number == c.wanted {
		return nil
	}
	s := &Sample{number: c.wanted, topology: c.topology, capacity: w.table.Capacity(), roce: c.roce, hashSeed: w.jobs.hashSeed, deaf: c.deaf}
	s.settings, s.startup, s.jobs = w.settings, c.startup, make([]sampledJob, len(w.jobs.list))
	for i, one := range w.jobs.list {
		if w.jobs.running.Is[i] && one.dropped == 0 {
			s.jobs[i].program = one.program.Dilated(1) // a copy, since an incident may slow its compute
		}
	}
	if w.jobs.running.Is[len(w.jobs.list)] {
		s.mice = c.mice
	}
	return s
}

// Adopt puts a sample that has been played into force.
func (w *World) Adopt(s *Sample) {
	c := w.congested
	for link := range c.tallies {
		c.tallies[link] = w.tallyOf(fabric.LinkID(link))
	}
	c.effect, c.since = s, w.now
	for i, job := range s.jobs {
		w.jobs.slowed.factors[i] = job.slowdown
	}
	w.jobs.retime()
	w.jobs.awaitsSample = s.number != c.wanted
}

// Resample plays and adopts the sample that is due, if one is.
func (w *World) Resample() {
	if s := w.DueSample(); s != nil {
		s.Play()
		w.Adopt(s)
	}
}
