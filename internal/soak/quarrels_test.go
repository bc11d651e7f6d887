package soak

import (
	"fmt"
	"testing"

	"github.com/autopilot/autopilot/fabric"
)

// A referee watches for policies that undo each other. Between two changes of the jobs or the links, it is a quarrel
// if one policy puts back a value of its own that another has overwritten.
type referee struct {
	written  map[string][]write // by setting
	handed   int                // settings that one policy has written after another
	quarrels []string
}

type write struct{ policy, value string }

func (r *referee) fabricChanged() { r.written = nil }

func (r *referee) hear(policy string, change fabric.Change) {
	if r.written == nil {
		r.written = map[string][]write{}
	}
	note := func(setting, value any) {
		key, now := fmt.Sprintf("%T%v", setting, setting), write{policy, fmt.Sprint(value)}
		earlier := r.written[key]
		if len(earlier) > 0 && earlier[len(earlier)-1].policy != policy {
			r.handed++
			for _, old := range earlier {
				if old == now && len(r.quarrels) < 100 {
					r.quarrels = append(r.quarrels, fmt.Sprintf("%s puts %s back to %s after %s", policy, key, now.value, earlier[len(earlier)-1].policy))
				}
			}
		}
		r.written[key] = append(earlier, now)
	}
	for _, edit := range change.Routes {
		note(edit.Key, edit.After)
	}
	for _, turn := range change.Knobs {
		note(turn.Knob, turn.After)
	}
	for _, graft := range change.Trees {
		note(graft.Key, graft.After)
	}
}

func TestTheRefereeTellsAQuarrelFromAHandover(t *testing.T) {
	class := func(value uint64) fabric.Change {
		return fabric.Change{Knobs: []fabric.Turn{{Knob: fabric.Knob{Kind: fabric.TrafficClass}, After: value}}}
	}
	var r referee
	r.hear("pinning", class(1))
	r.hear("aggregation", class(2))
	r.fabricChanged()
	r.hear("pinning", class(1))
	if r.hear("aggregation", class(2)); len(r.quarrels) > 0 || r.handed != 2 {
		t.Fatalf("two handovers count as %d, and as the quarrels %v", r.handed, r.quarrels)
	}
	if r.hear("pinning", class(1)); len(r.quarrels) != 1 {
		t.Errorf("one quarrel counts as %v", r.quarrels)
	}
}
