package packet

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/autopilot/autopilot/fabric"
)

// tickingSender is DCQCN with timers that really tick, in whole microseconds.
type tickingSender struct {
	fabric.DCQCN
	line, rate, target, alpha float64
	stage, age, sinceCut      int
	started, everCut          bool
	forAlpha, forCut          bool
}

func (s *tickingSender) notify() { s.forAlpha, s.forCut, s.started = s.started, true, true }

func (s *tickingSender) tick() {
	if !s.started {
		return
	}
	due := func(count int, interval fabric.Seconds) bool {
		return count%int(math.Round(float64(interval)*1e6)) == 0
	}
	if s.age++; due(s.age, s.AlphaInterval) {
		if s.alpha *= 1 - s.G; s.forAlpha {
			s.alpha += s.G
		}
		s.forAlpha = false
	}
	if s.sinceCut++; s.everCut && due(s.sinceCut, s.IncreaseInterval) {
		if s.stage == s.FastRecoverySteps {
			s.target = min(s.line, s.target+float64(s.AdditiveStep))
		} else if s.stage > s.FastRecoverySteps {
			s.target = min(s.line, s.target+float64(s.HyperStep))
		}
		s.rate, s.stage = (s.rate+s.target)/2, s.stage+1
	}
	if due(s.age, s.DecreaseInterval) && s.forCut {
		if s.stage > 0 || s.ClampTarget {
			s.target = s.rate
		}
		s.rate = max(float64(s.MinRate), s.rate*(1-s.alpha/2))
		s.stage, s.sinceCut, s.everCut, s.forCut = 0, 0, true, false
	}
}

func TestReplayedTimersMatchTickingOnes(t *testing.T) {
	const microsecond, line = 1_000_000, 100e9
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		us := func(least, most int) fabric.Seconds { return fabric.Seconds(least+random.IntN(most-least+1)) / 1e6 }
		settings := fabric.DCQCN{
			G: 1.0 / 64, AlphaInterval: us(1, 5), DecreaseInterval: us(1, 6), IncreaseInterval: us(7, 20),
			FastRecoverySteps: random.IntN(4), AdditiveStep: 20e6, HyperStep: 50e6, MinRate: 1e9, ClampTarget: seed%2 == 0,
		}
		control, got := newControl(&settings), newSender(line)
		want := tickingSender{DCQCN: settings, line: line, rate: line, target: line, alpha: 1}
		var now ticks
		for range 200 {
			// Each notification comes a little later after a tick than the first did, and so ties with no timer.
			got.notify(now, control)
			want.notify()
			for range 1 << random.IntN(1+random.IntN(14)) {
				now += microsecond
				want.tick()
			}
			now += 2 * cutLag
			if rate := float64(got.rateAt(now, control)); math.Abs(rate/want.rate-1) > 1e-9 {
				t.Fatalf("seed %d: at %v the rate is %v; want %v", seed, now.seconds(), rate, want.rate)
			}
		}
	}
}
