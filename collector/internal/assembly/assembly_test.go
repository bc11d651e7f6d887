package assembly

import (
	"testing"
	"time"

	"github.com/autopilot/autopilot/collector/internal/reading"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/testenv"
)

func at(second int) time.Time { return time.Unix(1e9+int64(second), 0) }

func twoSwitches(t *testing.T) (*Assembler, func(device string, second int, r reading.Reading) bool) {
	topology := testenv.Scenario(t, "topology: {switches: [a, b], links: [{a: a, b: b, rate: 1G}]}").Topology
	a := New(topology, []fabric.NodeID{0, 1}, time.Second)
	return a, func(device string, second int, r reading.Reading) bool {
		r.Subject = "Ethernet1"
		var batch reading.Batch
		if err := batch.Decode((&reading.Batch{Device: device, Readings: []reading.Reading{r}}).Append(nil)); err != nil {
			t.Fatal(err)
		}
		return a.Add(&batch, at(second))
	}
}

func TestRatesAreUnknownUnlessMeasured(t *testing.T) {
	a, add := twoSwitches(t)
	for second, step := range []struct {
		why    string
		stampS int64
		octets uint64
		want   fabric.Observed[fabric.BitRate]
	}{
		{"a first sample", 100, 1 << 60, fabric.Observed[fabric.BitRate]{}},
		{"the device's clock sets the rate", 102, 1<<60 + 10, fabric.Observed[fabric.BitRate]{Value: 40, Quality: fabric.Fresh}},
		{"a reset", 103, 5, fabric.Observed[fabric.BitRate]{}},
		{"idle", 104, 5, fabric.Observed[fabric.BitRate]{Value: 0, Quality: fabric.Fresh}},
		{"a clock that steps back", 50, 6, fabric.Observed[fabric.BitRate]{}},
		{"going on from there", 51, 8, fabric.Observed[fabric.BitRate]{Value: 16, Quality: fabric.Fresh}},
	} {
		add("a", second, reading.Reading{Metric: profile.OutOctets, StampNS: step.stampS * 1e9, Number: step.octets})
		if got := a.Snapshot(at(second)).Links[0].Sent.Rate; got != step.want {
			t.Errorf("%s: the rate is %v, want %v", step.why, got, step.want)
		}
	}
	late := a.Snapshot(at(60))
	if sent := late.Links[0].Sent; sent.Rate.Quality != fabric.Stale || sent.Bytes != 12 || sent.Span != 4 || late.Reporting[0] {
		t.Errorf("after a minute of silence the meter is %+v", sent)
	}
}

func TestALinkFromASilentSwitchIsMeasuredAtItsFarEnd(t *testing.T) {
	a, add := twoSwitches(t)
	for second := range 20 {
		stampNS := at(second).UnixNano()
		if second < 10 {
			add("a", second, reading.Reading{Metric: profile.OutOctets, StampNS: stampNS, Number: uint64(second)})
		}
		add("b", second, reading.Reading{Metric: profile.InOctets, StampNS: stampNS, Number: uint64(2 * second)})
		if rate, fresh := a.Snapshot(at(second)).Links[0].Sent.Rate.Get(); second == 9 && rate != 8 || second == 19 && rate != 16 || second > 0 && !fresh {
			t.Errorf("at %d s the rate is %v, and fresh is %v", second, rate, fresh)
		}
	}
}

func TestALinkIsDownIfEitherEndLatelySaidSo(t *testing.T) {
	a, add := twoSwitches(t)
	for _, step := range []struct {
		device      string
		second      int
		up          uint64
		changed, ok bool
	}{
		{"a", 0, 1, true, true},
		{"b", 1, 0, true, false},
		{"a", 2, 1, false, false},
		{"a", 60, 1, true, true}, // b has been silent since
		{"stranger", 61, 0, false, true},
	} {
		changed := add(step.device, step.second, reading.Reading{Metric: profile.Up, Number: step.up})
		if capacity := a.Snapshot(at(step.second)).Capacities(); changed != step.changed || (capacity[0] > 0) != step.ok || capacity[0] != capacity[1] {
			t.Errorf("%+v: changed is %v and the capacities are %v", step, changed, capacity)
		}
	}
}
