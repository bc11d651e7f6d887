package actuator_test

import (
	"strings"
	"testing"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/lab"
	"github.com/autopilot/autopilot/internal/testenv"
)

func onLab(t *testing.T) (*actuator.Actuator, *lab.Lab, *fabric.Topology) {
	s := testenv.Scenario(t, testenv.LeafSpine(2))
	l, err := lab.Start(s, lab.Options{Speed: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	a, err := actuator.New(s.Topology, l.Devices())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	return a, l, s.Topology
}

// everyKind has a pin, a weighted route and a tunnel, all on leaf1.
func everyKind(t *testing.T, topology *fabric.Topology) fabric.Settings {
	link := func(from, to string) fabric.LinkID { return testenv.Link(t, topology, from, to) }
	settings := testenv.Pin(t, topology, "leaf1", "h3", "spine2")
	settings.Routes[fabric.Pair{Src: 0, Dst: topology.Hosts[3].NICs[0]}] = []fabric.NextHop{{Link: link("leaf1", "spine1"), Weight: 5}, {Link: link("leaf1", "spine2"), Weight: 1}}
	settings.Tunnels = map[fabric.Pair][]fabric.Path{{Src: 0, Dst: 1}: {
		{Links: []fabric.LinkID{link("leaf1", "spine2"), link("spine2", "leaf2")}, Weight: 60},
		{Links: []fabric.LinkID{link("leaf1", "spine1"), link("spine1", "leaf2")}, Weight: 4},
	}}
	return settings
}

func TestAChangeIsWrittenOnceReadBackAndUndone(t *testing.T) {
	a, l, topology := onLab(t)
	want := everyKind(t, topology)
	change := fabric.Diff(fabric.Settings{}, want)
	for range 2 {
		if state := a.Apply(t.Context(), change); state.Err != nil || fabric.Diff(state.Settings, want).Len() > 0 || l.Truth().Sets != 1 {
			t.Fatalf("after %d writes the switch has %+v", l.Truth().Sets, state)
		}
	}
	stale := fabric.Diff(fabric.Settings{}, testenv.Pin(t, topology, "leaf1", "h3", "spine1"))
	if state := a.Apply(t.Context(), stale); state.Err == nil || l.Truth().Sets != 1 {
		t.Errorf("a change to an entry that had moved on gave %+v", state)
	}
	if state := a.Apply(t.Context(), change.Inverse()); state.Err != nil || state.Settings.Len() > 0 {
		t.Errorf("after the undo the switch has %+v", state)
	}
}

func TestOnlyReadingBackIsBelieved(t *testing.T) {
	for _, applies := range []bool{false, true} {
		a, _, topology := onLab(t)
		a.MakeLiar(0, applies)
		if state := a.Apply(t.Context(), fabric.Diff(fabric.Settings{}, everyKind(t, topology))); (state.Err == nil) != applies {
			t.Errorf("a write that applied=%v gave %v", applies, state.Err)
		}
	}
}

func TestCheck(t *testing.T) {
	topology := testenv.Scenario(t, testenv.LeafSpine(3)).Topology
	pins := func(hops ...string) (settings fabric.Settings) {
		for _, hop := range hops {
			at, next, _ := strings.Cut(hop, ">")
			settings = settings.With(fabric.Diff(fabric.Settings{}, testenv.Pin(t, topology, at, "h9", next)))
		}
		return settings
	}
	short := fabric.Settings{Tunnels: map[fabric.Pair][]fabric.Path{{Src: 0, Dst: 1}: {{Links: []fabric.LinkID{testenv.Link(t, topology, "leaf1", "spine1")}, Weight: 1}}}}
	for _, c := range []struct {
		before, after fabric.Settings
		failed        []string
		want          string
	}{
		{pins(), pins("leaf1>spine1"), nil, ""},
		{pins("leaf1>spine1"), pins(), []string{"leaf1--spine1"}, ""},
		{pins("leaf1>spine1", "leaf2>spine1"), pins(), []string{"leaf3--spine1"}, ""},
		{pins(), pins("leaf1>spine1"), []string{"leaf1--spine1"}, "which is down"},
		{pins(), pins("leaf1>spine1"), []string{"leaf3--spine1"}, "could loop"},
		{pins(), pins("leaf1>h1"), nil, "could be dropped at h1"},
		{pins(), pins("leaf1>spine1"), []string{"h9"}, "could be dropped at spine1"},
		// Sound before and after, but not if spine1 is written before leaf1.
		{pins("leaf1>spine1"), pins("leaf1>spine2", "spine1>leaf1"), nil, "could loop"},
		{pins(), short, nil, "ends at spine1"},
	} {
		err := actuator.Check(topology, testenv.Without(t, topology, c.failed...), c.before, fabric.Diff(c.before, c.after))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v to %v without %v: got %v, want %q", c.before, c.after, c.failed, err, c.want)
		}
	}
}
