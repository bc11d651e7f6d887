package packet

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autopilot/autopilot/fabric"
)

func TestAgendaMatchesAStableSort(t *testing.T) {
	for seed := range uint64(30) {
		random, a := rand.New(rand.NewPCG(seed, 0)), &agenda{}
		ahead := func() ticks { return ticks(random.Int64N(1 << random.IntN(1+2*int(seed)%50))) }
		var now ticks
		var want []item
		for step := range int32(3000) {
			if burst := step%500 < 100; burst || random.IntN(4) == 0 {
				it := item{at: now + ahead(), flow: step}
				*a.add(it.at), want = it, append(want, it)
				continue
			}
			slices.SortStableFunc(want, func(x, y item) int { return cmp.Compare(x.at, y.at) })
			limit := now + ahead()
			got := a.next(limit)
			if due := len(want) > 0 && want[0].at <= limit; due != (got != nil) || (due && *got != want[0]) {
				t.Fatalf("seed %d: up to %d came %+v; the first in order is %+v", seed, limit, got, want[:min(len(want), 1)])
			}
			if now = limit; got != nil {
				now, want = got.at, want[1:]
			}
			if a.idle() != (len(want) == 0) {
				t.Fatalf("seed %d: idle is %v with %d left", seed, a.idle(), len(want))
			}
		}
	}
}

func TestLastTickBy(t *testing.T) {
	for _, s := range []fabric.Seconds{0, 0.7e-12, 3.3e-6, 0.3, 36000.1, 1e6} {
		if got := lastTickBy(s); got.seconds() > s || (got+1).seconds() <= s {
			t.Errorf("lastTickBy(%v) = %d, which is not the last", s, got)
		}
	}
}
