package survey

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/telemetry/state"
)

// clockTolerance is how far a device's clock may be from ours without a remark.
const clockTolerance = 10 * time.Second

// A Finding is the state of one device.
type Finding struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	NIC     bool   `json:"nic"`
	// CircuitSwitch means that it sends no telemetry, and is only asked for its circuits.
	CircuitSwitch bool `json:"circuit_switch"`
	Connects      bool `json:"connects"`
	// Problem is why it cannot be watched, or empty.
	Problem string `json:"problem"`
	Profile string `json:"profile"`
	// Offers are by metric. Missing are those of its profile that did not come, and Refused says by path which it objected to.
	Offers   map[string]Offer  `json:"offers"`
	Missing  []string          `json:"missing"`
	Refused  map[string]string `json:"refused"`
	Rejected map[string]uint64 `json:"rejected"`
	// Writable is what could be written, and Unreadable why its settings cannot be read.
	Writable   []string `json:"writable"`
	Unreadable string   `json:"unreadable"`
	// Policies says by name why one cannot work on this device, or has "" for one that can.
	Policies map[string]string `json:"policies"`
	Notes    []string          `json:"notes"`
}

// An Offer is how much of a metric a device sends.
type Offer struct {
	Subjects int     `json:"subjects"`
	AgeS     float64 `json:"age_s"` // of the oldest
}

// Diagnose also reads each device's settings, and those of the circuit switches. hasJobs says whether a job list is configured.
func (s *Survey) Diagnose(ctx context.Context, circuitSwitches []fabric.Device, hasJobs bool) []Finding {
	findings := make([]Finding, len(s.Devices)+len(circuitSwitches))
	hasNICs := slices.ContainsFunc(s.Devices, func(d Device) bool { return !s.Topology.Nodes[d.Node].IsSwitch() })
	var reading sync.WaitGroup
	for i, d := range s.Devices {
		reading.Go(func() {
			f := s.telemetryOf(d)
			f.advise(s.Topology, d.Node, s.settingsOf(ctx, d, &f), hasJobs, hasNICs)
			if hasNICs && !f.NIC {
				f.addCongestionNotes(d)
			}
			findings[i] = f
		})
	}
	for i, device := range circuitSwitches {
		reading.Go(func() { findings[len(s.Devices)+i] = s.askCircuitSwitch(ctx, device, hasJobs) })
	}
	reading.Wait()
	return findings
}

func (s *Survey) askCircuitSwitch(ctx context.Context, device fabric.Device, hasJobs bool) Finding {
	f := Finding{
		Name: s.Topology.Nodes[device.Node].Name, Address: device.Address, CircuitSwitch: true, Connects: true, Profile: device.Profile,
		Offers: map[string]Offer{}, Missing: []string{}, Writable: []string{}, Notes: []string{},
	}
	can := s.settingsOf(ctx, Device{Device: device}, &f)
	if f.Connects = f.Unreadable == ""; !f.Connects {
		f.Problem = "its circuits cannot be read, and a daemon waits for them: " + strings.TrimPrefix(f.Unreadable, f.Name+": ")
	}
	f.advise(s.Topology, device.Node, can, hasJobs, false)
	return f
}

func (s *Survey) telemetryOf(d Device) Finding {
	f := Finding{
		Name: d.Name, Address: d.Address, NIC: !s.Topology.Nodes[d.Node].IsSwitch(), Problem: d.Health.Failure, Profile: d.Health.Profile, Refused: d.Health.Refused, Rejected: d.State.Tally.ByName(),
		Offers: map[string]Offer{}, Missing: []string{}, Writable: []string{}, Notes: []string{},
	}
	rates, offset := 0, time.Duration(0)
	for _, subjects := range d.State.Subjects {
		for _, subject := range subjects {
			for metric := range profile.Metrics {
				if series := subject.Find(metric); series != nil {
					offer := f.Offers[metric.String()]
					f.Offers[metric.String()] = Offer{offer.Subjects + 1, max(offer.AgeS, s.Ended.Sub(series.At).Seconds())}
				}
			}
			if series := subject.Find(profile.OutOctets); series != nil && series.HasRate {
				if rates++; series.StampNS != 0 {
					offset = time.Unix(0, series.StampNS).Sub(series.At)
				}
			}
		}
	}
	if vendor, err := profile.Load(f.Profile); err == nil {
		for _, source := range vendor.Telemetry {
			if name := source.Metric.Value.String(); f.Offers[name].Subjects == 0 && !slices.Contains(f.Missing, name) {
				f.Missing = append(f.Missing, name)
			}
		}
	}
	switch f.Connects = len(f.Offers)+len(f.Refused) > 0 || f.Problem == "" && d.Health.Answered; {
	case f.Problem != "":
	case f.NIC && d.Health.Answered && f.Offers[profile.OutOctets.String()].Subjects == 0:
		f.Problem = fmt.Sprintf("its host has no interface %s; give the right one as `names: {interface: NAME}`", d.Names[profile.Interface])
	case !f.Connects:
		f.Problem = "it did not answer in time; check the address, or give a longer --duration"
	case f.Offers[profile.OutOctets.String()].Subjects == 0:
		f.Problem = "it sends no port counters; give it another `profile`"
	case rates == 0:
		f.Problem = "no two samples of a counter gave a rate; see what was rejected, or give a longer --duration"
	}
	s.addNotes(d, &f, offset)
	return f
}

func (s *Survey) addNotes(d Device, f *Finding, clockOffset time.Duration) {
	var unheard []string
	for _, link := range s.Topology.Nodes[d.Node].Out {
		if port, first := s.Topology.PortOf(link); first == link && d.State.Subjects[state.Port][port].Find(profile.OutOctets) == nil {
			unheard = append(unheard, port)
		}
	}
	if f.Problem == "" && !f.NIC && unheard != nil {
		f.Notes = append(f.Notes, fmt.Sprintf("the topology has %s, for which it sends no counters; use the switch's own port names", english.List(unheard, 4)))
	}
	if clockOffset.Abs() > clockTolerance {
		f.Notes = append(f.Notes, fmt.Sprintf("its clock is %v from ours, which does no harm to rates", clockOffset.Round(time.Second)))
	}
	if d.Health.Slowed > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("it samples some paths only every %v", d.Health.Slowed))
	}
}

func (s *Survey) settingsOf(ctx context.Context, d Device, f *Finding) (can fabric.Abilities) {
	if !f.Connects {
		return can
	}
	d.Profile = f.Profile
	a, err := actuator.New(s.Topology, []fabric.Device{d.Device})
	if err != nil {
		f.Unreadable = err.Error()
		return can
	}
	defer a.Close()
	held := a.Read(ctx, d.Node)
	if held.Err != nil {
		f.Unreadable = held.Err.Error()
		return can
	}
	can = a.Abilities()[d.Node]
	kinds := map[string]bool{"routes": can.Routes.Ways > 0, "weights": can.Routes.Ways > 1 && can.Routes.MaxWeight > 1, "tunnels": can.Tunnels.Ways > 0, "trees": can.Trees}
	for knob := range held.Settings.Knobs {
		kinds[knob.Kind.String()] = true
	}
	maps.DeleteFunc(kinds, func(_ string, has bool) bool { return !has })
	f.Writable = slices.AppendSeq(f.Writable, maps.Keys(kinds))
	slices.Sort(f.Writable)
	return can
}
