package lab

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// bufferBytes is the pool that no ECN threshold may exceed.
const bufferBytes = 32 << 20

// stockECN is SONiC's lossless profile, with which every switch starts unless the lab models congestion.
var stockECN = map[fabric.KnobKind]uint64{fabric.ECNMinBytes: 1 << 20, fabric.ECNMaxBytes: 2 << 20, fabric.ECNPercent: 5}

func (l *Lab) startupValue(kind fabric.KnobKind) uint64 {
	if setting, congested := l.world.Startup(); congested && slices.Contains(congestion.Kinds[:], kind) {
		return setting[slices.Index(congestion.Kinds[:], kind)]
	}
	return stockECN[kind]
}

// A deviceKnob is one of a switch's knobs, with its value in the startup configuration.
type deviceKnob struct {
	fabric.Knob
	path    gnmitree.Path
	startup uint64
}

func (d *device) findKnobs() (knobs []deviceKnob) {
	for kind, leaf := range d.dialect.knobs {
		if !kind.OfPort() {
			knobs = append(knobs, deviceKnob{fabric.Knob{Node: d.node, Kind: kind}, leaf.path(""), d.lab.startupValue(kind)})
			continue
		}
		for _, id := range d.topology().Nodes[d.node].Out {
			link := &d.topology().Links[id]
			port, first := d.topology().PortOf(id)
			if first != id {
				continue
			}
			knob := deviceKnob{Knob: fabric.Knob{Node: d.node, Kind: kind, Link: id}, path: leaf.path(port)}
			if kind == fabric.Metric {
				knob.startup = uint64(link.Metric)
			}
			if d.topology().Nodes[link.To].IsSwitch() == (kind == fabric.Metric) { // a class is for a NIC's port
				knobs = append(knobs, knob)
			}
		}
	}
	return knobs
}

func (d *device) spell(knob deviceKnob, value uint64) gnmitree.Leaf {
	typed := gnmitree.Uint(value)
	if knob.Kind == fabric.Drained {
		typed = gnmitree.Bool(value != 0)
	}
	if d.dialect.configOnly {
		typed = gnmitree.String(gnmitree.AsText(typed))
	}
	return gnmitree.Leaf{Path: knob.path, Value: typed}
}

func knobValue(value *gnmi.TypedValue) uint64 {
	if gnmitree.AsText(value) == strconv.FormatBool(true) {
		return 1
	}
	number, _ := gnmitree.AsUint(value)
	return number
}

func (d *device) startupConfig() gnmitarget.Config {
	config := gnmitarget.Config{}
	for _, knob := range d.knobs {
		config[knob.path.String()] = d.spell(knob, knob.startup)
	}
	d.addStartupCircuits(config)
	return config
}

// movedKnobs gives the knobs that are not as they were at the start.
func (d *device) movedKnobs(config gnmitarget.Config) map[fabric.Knob]uint64 {
	moved := map[fabric.Knob]uint64{}
	for _, knob := range d.knobs {
		leaf, set := config[knob.path.String()]
		if value := knobValue(leaf.Value); set && value != knob.startup {
			moved[knob.Knob] = value
		}
	}
	return moved
}

// marking gives the values of the ECN knobs that are in force.
func (d *device) marking() (values []uint64) {
	for _, knob := range d.knobs {
		if _, isECN := stockECN[knob.Kind]; isECN {
			values = append(values, knobValue(d.applied[knob.path.String()].Value))
		}
	}
	return values
}

// checkMoments follows a Set one operation at a time, as the least careful device would apply it.
// It refuses a knob out of range, and a Kmin above Kmax at any moment.
func (d *device) checkMoments(operations []gnmitarget.Operation) error {
	byPath, values := map[string]fabric.KnobKind{}, map[fabric.KnobKind]uint64{}
	for _, knob := range d.knobs {
		byPath[knob.path.String()], values[knob.Kind] = knob.Kind, knob.startup
		if leaf, set := d.config[knob.path.String()]; set {
			values[knob.Kind] = knobValue(leaf.Value)
		}
	}
	for _, operation := range operations {
		turned := false
		for _, leaf := range operation.Leaves {
			kind, isKnob := byPath[leaf.Path.Unqualified().String()]
			if !isKnob {
				continue
			}
			switch values[kind], turned = knobValue(leaf.Value), turned || kind == fabric.ECNMinBytes || kind == fabric.ECNMaxBytes; {
			case d.dialect.knobs[kind].kind.Convert(leaf.Value) == nil:
				return fmt.Errorf("%v takes %s", leaf.Path, d.dialect.knobs[kind].kind.Description)
			case values[kind] > bufferBytes:
				return fmt.Errorf("%v is %d, which is more than the buffer holds; give at most %d", leaf.Path, values[kind], bufferBytes)
			}
		}
		if least, most := values[fabric.ECNMinBytes], values[fabric.ECNMaxBytes]; turned && least > most {
			return fmt.Errorf("the minimum threshold, %d, would be above the maximum, %d; raise the maximum first, or lower the minimum first", least, most)
		}
	}
	return nil
}
