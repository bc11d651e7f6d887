package fluid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine/carriertest"
	"github.com/autopilot/autopilot/internal/engine/fluid"
	"github.com/autopilot/autopilot/internal/engine/packet"
	"github.com/autopilot/autopilot/internal/testenv"
)

func TestContract(t *testing.T) { carriertest.Contract(t, fluid.New) }

// lone sends one message over two links, out of step with another that keeps the engine busy elsewhere.
func lone(t *testing.T, first, second fabric.BitRate, delay fabric.Seconds, size fabric.Bytes) *carriertest.Run {
	return carriertest.Prepare(testenv.Scenario(t, fmt.Sprintf(`
topology:
  hosts: [a, b, c, d]
  switches: [s]
  links: [{a: a, b: s, rate: %v, delay: %[3]v}, {a: s, b: b, rate: %[2]v, delay: %[3]v}, {a: c, b: d, rate: 100G}]
flows: [{src: a, dst: b, size: %[4]v, start: 1.37us}, {src: c, dst: d, size: 1MB}]
roce: {packet: {payload: 1000B, header: 48B, ack: 60B}, congestion_control: {none: {}}}
`, first, second, delay, size)))
}

func TestLoneFlowFollowsFormula(t *testing.T) {
	for _, rate := range []fabric.BitRate{10e9, 100e9, 800e9} {
		for _, delay := range []fabric.Seconds{0, 1e-6, 50e-6} {
			for _, packets := range []float64{1, 7, 10000} {
				got := lone(t, rate, rate, delay, fabric.Bytes(1000*packets)).Play(fluid.New, 1).FCTUS[0]
				want := 1e6 * (((packets+1)*1048+2*60)/rate.BytesPerSecond() + 4*float64(delay))
				if !(math.Abs(got/want-1) < 1e-6) {
					t.Errorf("%v packets at %v over links of %v took %v us; want %v", packets, rate, delay, got, want)
				}
			}
		}
	}
}

func TestLoneFlowOverMixedRatesMatchesPackets(t *testing.T) {
	for _, rates := range [][2]fabric.BitRate{{100e9, 25e9}, {25e9, 400e9}} {
		for _, delay := range []fabric.Seconds{0, 1e-6} {
			for _, size := range []fabric.Bytes{1, 1001, 20500, 1e6} {
				run := lone(t, rates[0], rates[1], delay, size)
				got, want := run.Play(fluid.New, 1).FCTUS[0], run.Play(packet.New, 1).FCTUS[0]
				if !(math.Abs(got/want-1) < 1e-3) {
					t.Errorf("%v at %v over links of %v took %v us; want %v", size, rates, delay, got, want)
				}
			}
		}
	}
}

func TestBytesAreConservedAtExtremeSettings(t *testing.T) {
	for name, change := range map[string]func(*fabric.RoCE){
		"as drawn":              func(*fabric.RoCE) {},
		"buffer below headroom": func(r *fabric.RoCE) { r.SwitchBuffer = 10e3 },
		"no reserve":            func(r *fabric.RoCE) { r.SwitchBuffer, r.PFC.Reserve, r.PFC.ResumeOffset = 10e3, 0, 0 },
		"greedy ports":          func(r *fabric.RoCE) { r.SwitchBuffer, r.PFC.Alpha = 1e6, 64 },
		"one-byte window":       func(r *fabric.RoCE) { r.Window.Size = 1 },
		"everything marked":     func(r *fabric.RoCE) { r.ECN = []fabric.ECN{{PortRate: 100e9, Pmax: 1}} },
		"nothing marked":        func(r *fabric.RoCE) { r.ECN = nil },
		"large acks":            func(r *fabric.RoCE) { r.Packet = fabric.Packet{Payload: 500, Ack: 1000} },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(8) {
				run := carriertest.RandomRun(t, 100+seed)
				change(&run.Setup.RoCE)
				carriertest.CheckPhysics(t, run, run.Play(fluid.New, seed), 1e-6)
			}
		})
	}
}

func TestRingFinishesOrNamesItsDeadlock(t *testing.T) {
	random, deadlocks := rand.New(rand.NewPCG(3, 4)), 0
	const trials = 100
	for trial := range uint64(trials) {
		run, ring := carriertest.RingRun(t)
		run.Setup.RoCE = fabric.DefaultRoCE()
		run.Setup.RoCE.SwitchBuffer = 100e3 << random.IntN(9)
		run.Setup.RoCE.Window.Size = fabric.Bytes(random.IntN(2) * 300e3)
		for i := range run.Messages {
			run.Messages[i].Bytes = fabric.Bytes(1 + random.IntN(4e6))
		}
		result := run.Play(fluid.New, trial)
		if !math.IsInf(result.MakespanUS, 1) {
			carriertest.CheckPhysics(t, run, result, 1e-6)
			continue
		}
		deadlocks++
		if d := result.Carrier.Deadlock(); d == nil || !slices.Equal(slices.Sorted(slices.Values(d.Cycle)), ring) {
			t.Errorf("trial %d never finished and named %v; want the links %v", trial, d, ring)
		}
	}
	if deadlocks == 0 || deadlocks == trials {
		t.Errorf("%d of %d trials deadlocked; want some of each outcome", deadlocks, trials)
	}
}
