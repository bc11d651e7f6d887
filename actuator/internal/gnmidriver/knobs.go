package gnmidriver

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitree"
	"github.com/autopilot/autopilot/internal/profile"
)

func (d *Driver) readKnobs(ctx context.Context) (map[fabric.Knob]uint64, error) {
	values := map[fabric.Knob]uint64{}
	if matter, err := d.knobsMatter(ctx); !matter {
		return values, err
	}
	offered := slices.DeleteFunc(slices.Clone(d.writes.Knobs), func(spec profile.Knob) bool { return !spec.Offered(d.names) })
	answers, gets := make([][]gnmitree.Leaf, len(offered)), make([]func() error, len(offered))
	for i, spec := range offered {
		gets[i] = func() (err error) { answers[i], err = d.getLeaves(ctx, spec.Get); return err }
	}
	if err := together(gets...); err != nil {
		return nil, err
	}
	for i, spec := range offered {
		matcher := spec.Get.Matcher(d.names)
		knob := fabric.Knob{Node: d.node, Kind: spec.Kind.Value}
		if knob.Kind == fabric.Drained {
			values[knob] = 0
		}
		for _, leaf := range answers[i] {
			found := matcher.Match(leaf.Path)
			value, readable := knobValue(leaf.Value)
			if found != nil && readable && knob.Kind.OfPort() {
				knob.Link, readable = d.topology.LinkAt(d.node, found["port"]) // the switch may have ports that the topology lacks
			}
			if found != nil && readable {
				values[knob] = value
			}
		}
	}
	return values, nil
}

func (d *Driver) getLeaves(ctx context.Context, template profile.Template) ([]gnmitree.Leaf, error) {
	path, keys := template.Fill(d.names), gnmitree.Keys{}
	keys.Learn(path)
	return d.get(ctx, path, keys)
}

func (d *Driver) knobsMatter(ctx context.Context) (bool, error) {
	if !d.writes.KnobsIf.Given() {
		return true, nil
	}
	leaves, err := d.getLeaves(ctx, d.writes.KnobsIf)
	return slices.ContainsFunc(leaves, func(leaf gnmitree.Leaf) bool {
		value, _ := knobValue(leaf.Value)
		return value != 0
	}), err
}

// inSafeOrder keeps Kmin at or below Kmax after each of one switch's turns, for a device that makes them one at a time or stops halfway.
func inSafeOrder(turns []fabric.Turn) []fabric.Turn {
	find := func(kind fabric.KnobKind) int {
		return slices.IndexFunc(turns, func(turn fabric.Turn) bool { return turn.Kind == kind })
	}
	least, most := find(fabric.ECNMinBytes), find(fabric.ECNMaxBytes)
	if least < 0 || most < 0 {
		return turns
	}
	if maxFirst := turns[least].After > turns[most].Before; maxFirst != (most < least) {
		turns = slices.Clone(turns)
		turns[least], turns[most] = turns[most], turns[least]
	}
	return turns
}

func knobValue(value *gnmi.TypedValue) (uint64, bool) {
	if at := slices.Index([]string{"false", "true"}, gnmitree.AsText(value)); at >= 0 {
		return uint64(at), true
	}
	return gnmitree.AsUint(value)
}

// turn updates one leaf, since replacing its container would reset the others.
func (d *Driver) turn(turn fabric.Turn) (*gnmi.Update, error) {
	at := slices.IndexFunc(d.writes.Knobs, func(spec profile.Knob) bool { return spec.Kind.Value == turn.Kind && spec.Offered(d.names) })
	if at < 0 {
		return nil, fmt.Errorf("its profile has no knob %v", turn.Kind)
	}
	names, text := d.names, strconv.FormatUint(turn.After, 10)
	switch {
	case turn.Kind.OfPort():
		port, _ := d.topology.PortOf(turn.Link)
		names = names.With("port", port)
	case turn.Kind == fabric.Drained:
		text = strconv.FormatBool(turn.After != 0)
	}
	if d.writes.Knobs[at].Quoted {
		text = strconv.Quote(text)
	}
	return &gnmi.Update{Path: d.proto(d.writes.Knobs[at].Set.Fill(names)), Val: gnmitree.JSON([]byte(text))}, nil
}
