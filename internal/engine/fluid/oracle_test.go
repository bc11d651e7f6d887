package fluid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/engine/carriertest"
	"github.com/autopilot/autopilot/internal/engine/fluid"
	"github.com/autopilot/autopilot/internal/engine/packet"
	"github.com/autopilot/autopilot/internal/testenv"
)

// An unlikeCase is a three-tier tree of 16 hosts whose settings are unlike those of the references.
type unlikeCase struct {
	name, hostRate, trunkRate, delay, trunkDelay string
	gapUS                                        float64 // between the starts of flows
	roce                                         string
}

var unlikeCases = []unlikeCase{
	{"10G", "10G", "40G", "2us", "2us", 100, "packet: {payload: 1000B}, congestion_control: {dcqcn: {min_rate: 100Mbps}}"},
	{"800G", "800G", "800G", "500ns", "500ns", 1, "ecn: [{port_rate: 800G, kmin: 200kB, kmax: 800kB, pmax: 0.1}], congestion_control: {dcqcn: {increase_interval: 55us}}"},
	{"published timers", "40G", "100G", "1us", "3us", 20, "ecn: [{port_rate: 40G, kmin: 5kB, kmax: 200kB, pmax: 0.01}], congestion_control: {dcqcn: " +
		"{cnp_interval: 50us, alpha_interval: 55us, increase_interval: 55us, fast_recovery_steps: 5, clamp_target: true}}"},
	{"pauses only", "200G", "400G", "300ns", "1us", 5, "switch_buffer: 2MB, congestion_control: {none: {}}"},
	{"pauses and marks", "100G", "200G", "1us", "1us", 5, "switch_buffer: 3MB, ecn: [{port_rate: 100G, kmin: 200kB, kmax: 800kB, pmax: 0.05}]"},
	{"long trunks", "100G", "100G", "1us", "25us", 10, ""},
	{"no delay", "50G", "100G", "0us", "0us", 10, "ecn: [{port_rate: 50G, kmin: 50kB, kmax: 200kB, pmax: 0.2}]"},
	{"fixed window", "100G", "400G", "2us", "2us", 10, "window: {size: 150kB}"},
	{"scaled window", "100G", "100G", "1us", "1us", 10, "window: {size: 200kB, scales_with_rate: true}, ecn: [{port_rate: 100G, kmin: 100kB, kmax: 400kB, pmax: 0.2}]"},
}

func (u unlikeCase) run(t *testing.T) *carriertest.Run {
	var hosts, links, flows []string
	cable := func(a, b, rate, delay string) {
		links = append(links, fmt.Sprintf("{a: %s, b: %s, rate: %s, delay: %s}", a, b, rate, delay))
	}
	for i := range 16 {
		hosts = append(hosts, fmt.Sprint("h", i))
		cable(hosts[i], fmt.Sprint("leaf", i/4), u.hostRate, u.delay)
	}
	for i := range 4 {
		cable(fmt.Sprint("leaf", i), fmt.Sprint("pod", i/2), u.trunkRate, u.trunkDelay)
	}
	cable("pod0", "core", u.trunkRate, u.trunkDelay)
	cable("pod1", "core", u.trunkRate, u.trunkDelay)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		dst := random.IntN(1 + random.IntN(16)) // low numbers are favoured, which makes incasts
		flows = append(flows, fmt.Sprintf("{src: h%d, dst: h%d, size: %s, start: %.3fus}",
			(dst+1+random.IntN(15))%16, dst, []string{"20kB", "300kB", "2MB", "4MB"}[i%4], u.gapUS*(float64(i)+random.Float64())))
	}
	return carriertest.Prepare(testenv.Scenario(t, fmt.Sprintf(
		"topology: {hosts: [%s], switches: [leaf0, leaf1, leaf2, leaf3, pod0, pod1, core], links: [%s]}\nflows: [%s]\nroce: {%s}\n",
		strings.Join(hosts, ", "), strings.Join(links, ", "), strings.Join(flows, ", "), u.roce)))
}

func TestAgreesWithPackets(t *testing.T) {
	for _, u := range unlikeCases {
		t.Run(u.name, func(t *testing.T) { compareWithPackets(t, u.run(t)) })
	}
}

func TestSprayingAgreesWithPackets(t *testing.T) {
	var flows []string
	for i := range 12 {
		for _, spine := range []string{"x", "y"} {
			flows = append(flows, fmt.Sprintf("{src: a%d, dst: b%d, size: %s, start: %dus, via: [a, %s, b]}", i%3, i%2, []string{"20kB", "1MB", "3MB", "5MB"}[i%4], 17*i, spine))
		}
	}
	run := carriertest.Prepare(testenv.Scenario(t, `
topology:
  hosts: [a0, a1, a2, b0, b1]
  switches: [a, b, x, y]
  links: [{a: a0, b: a, rate: 100G}, {a: a1, b: a, rate: 100G}, {a: a2, b: a, rate: 100G}, {a: b0, b: b, rate: 100G}, {a: b1, b: b, rate: 100G},
    {a: a, b: x, rate: 100G}, {a: x, b: b, rate: 100G}, {a: a, b: y, rate: 40G}, {a: y, b: b, rate: 40G}]
flows: [`+strings.Join(flows, ", ")+"]\n"))
	for i := 0; i < len(run.Messages); i += 2 { // both messages of a pair take both spines, 2 to 1
		paths := slices.Concat(run.Messages[i].Paths, run.Messages[i+1].Paths)
		paths[0].Weight = 2
		run.Messages[i].Paths, run.Messages[i+1].Paths = paths, paths
	}
	compareWithPackets(t, run)
}

// compareWithPackets checks the mean completion time of all the messages, and of the mice alone.
func compareWithPackets(t *testing.T, run *carriertest.Run) {
	t.Helper()
	const seeds, bound, mouseBytes = 16, 0.10, 20e3
	var sums [2]struct{ makespan, fct, mice, pauses float64 }
	for i, newCarrier := range []carriertest.New{fluid.New, packet.New} {
		for seed := range uint64(seeds) {
			result := run.Play(newCarrier, seed)
			sums[i].makespan += result.MakespanUS
			sums[i].fct += result.MeanFCTUS
			sums[i].pauses += result.Pauses
			for id, fct := range result.FCTUS {
				if run.Messages[id].Bytes <= mouseBytes {
					sums[i].mice += fct
				}
			}
		}
	}
	ours, theirs := sums[0], sums[1]
	fct, mice := ours.fct/theirs.fct-1, ours.mice/theirs.mice-1
	t.Logf("step %-6v makespan %+6.2f%%  mean FCT %+6.2f%%  mice %+6.2f%%  pauses %.0f against %.0f",
		fluid.Step(run.Setup), 100*(ours.makespan/theirs.makespan-1), 100*fct, 100*mice, ours.pauses/seeds, theirs.pauses/seeds)
	if !(math.Abs(fct) <= bound && math.Abs(mice) <= bound) {
		t.Errorf("want mean completion times within %v of the packet engine's", bound)
	}
}
