package fabric_test

import (
	"encoding"
	"fmt"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/testenv"
)

func checkUnits[T comparable, P interface {
	*T
	encoding.TextUnmarshaler
	encoding.TextMarshaler
}](t *testing.T, good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		var got, again T
		if err := P(&got).UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q reads as %v (%v), want %v", text, got, err, want)
		}
		written, _ := P(&got).MarshalText()
		if err := P(&again).UnmarshalText(written); err != nil || again != want {
			t.Errorf("%q is written as %q, which reads as %v (%v)", text, written, again, err)
		}
	}
	for _, text := range bad {
		if err := P(new(T)).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), "; ") {
			t.Errorf("%q gives %v, want a problem and a remedy", text, err)
		}
	}
}

func TestUnits(t *testing.T) {
	checkUnits(t, map[string]fabric.Bytes{"528MB": 528e6, "4 MiB": 4 << 20, "1.5GB": 15e8, "48B": 48, "400KB": 400e3, "0": 0, "1e3B": 1000},
		"528", "528Mb", "-1MB", "MB", "1e99TB", "5 parsecs", "", "1,5GB", "NaNB")
	checkUnits(t, map[string]fabric.BitRate{"100Gbps": 1e11, "100G": 1e11, "100 Gb/s": 1e11, "2.5 Gbit/s": 25e8, "450GB/s": 3.6e12, "9920Mbps": 992e7, "100GbE": 1e11},
		"100", "100GB", "100Gbs", "fast", "-1Gbps")
	checkUnits(t, map[string]fabric.Seconds{"250ms": 0.25, "1us": 1e-6, "1µs": 1e-6, "1000ns": 1e-6, "5min": 300, "1m30s": 90, "0": 0, "2h": 7200},
		"30", "-1s", "1 fortnight", "1e400s")
}

func TestElements(t *testing.T) {
	topology := testenv.Scenario(t, `topology:
  hosts: [{name: h, nics: 2}]
  switches: [a, b, "a--b:x"]
  links: [{a: a, b: b, rate: 1G}, {a: b, b: a, rate: 1G}, {a: h/nic0, b: a, rate: 1G}, {a: h/nic1, b: "a--b:x", rate: 1G}]`).Topology
	for name, cables := range map[string]int{"a": 3, "a--b": 2, "b--a": 2, "a:Ethernet2": 1, "h": 2, "h/nic1": 1, "h--a": 1, "a--b:x": 1, "h--a--b:x": 1} {
		if element, err := topology.Element(name); err != nil || len(element.Links) != 2*cables {
			t.Errorf("%s has %d links (%v), want %d", name, len(element.Links), err, 2*cables)
		}
	}
	for name, want := range map[string]string{"c": "no element", "h--b": "no cable joins", "a:Ethernet9": "Ethernet1 to Ethernet3", "": "no element"} {
		if _, err := topology.Element(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", name, err, want)
		}
	}
}

func TestSilenceIsNotFailure(t *testing.T) {
	topology := testenv.Scenario(t, testenv.LeafSpine(2)).Topology
	s := fabric.Snapshot{Topology: topology, Links: make([]fabric.LinkState, len(topology.Links))}
	s.Links[1].Up = fabric.Observed[bool]{Value: true, Quality: fabric.Stale}
	s.Links[2].Up = fabric.Observed[bool]{Value: false, Quality: fabric.Stale}
	s.Links[3].Speed = fabric.Observed[fabric.BitRate]{Value: 25e9, Quality: fabric.Fresh}
	if got := fmt.Sprint(s.Capacities()[:4]); got != "[100Gbps 100Gbps 0bps 25Gbps]" {
		t.Errorf("capacities are %s", got)
	}
}

func ExampleDiff() {
	var t fabric.Topology
	leaf, _ := t.AddSwitch("leaf")
	spine, _ := t.AddSwitch("spine")
	uplink, _ := t.Connect(fabric.Link{From: leaf, To: spine, Rate: 100e9}, fabric.Link{})

	var ecmp fabric.Settings
	pinned := fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{{Src: leaf, Dst: spine}: {{Link: uplink, Weight: 1}}}}
	change := fabric.Diff(ecmp, pinned)
	fmt.Println(change.Len(), "edit, onto", t.LinkName(change.Routes[0].After[0].Link))
	fmt.Println(pinned.With(change.Inverse()).Len(), "entries after the undo")
	// Output:
	// 1 edit, onto leaf>spine
	// 0 entries after the undo
}
