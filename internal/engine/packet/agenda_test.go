package packet

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autopilot/autopilot/fabric"
)

func TestAgendaMatchesAStableSort(t *testing.T) {
	type entry struct {
		at ticks
		id itemID
	}
	for seed := range uint64(30) {
		random, a := rand.New(rand.NewPCG(seed, 0)), &agenda{pool: pool{items: make([]item, 1)}}
		ahead := func() ticks { return ticks(random.Int64N(4)) << random.IntN(1+2*int(seed)%50) }
		var now ticks
		var want []entry
		for range 3000 {
			if random.IntN(5) < 2 {
				id, _ := a.create()
				at := now + ahead()
				a.schedule(id, at)
				want = append(want, entry{at, id})
				continue
			}
			slices.SortStableFunc(want, func(x, y entry) int { return cmp.Compare(x.at, y.at) })
			limit := now + ahead()
			due := entry{limit, none}
			if len(want) > 0 && want[0].at <= limit {
				due, want = want[0], want[1:]
			}
			if got := a.next(limit); got != due.id || a.idle() != (len(want) == 0) {
				t.Fatalf("seed %d: up to %d came item %d, idle %v; want %+v with %d left", seed, limit, got, a.idle(), due, len(want))
			}
			if now = due.at; due.id != none {
				a.discard(due.id)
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
