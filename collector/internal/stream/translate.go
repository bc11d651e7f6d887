package stream

import (
	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/collector/internal/reading"
	"github.com/autopilot/autopilot/internal/gnmitree"
	"github.com/autopilot/autopilot/internal/profile"
)

// A translator turns notifications into readings by a profile.
type translator struct {
	profile  *profile.Profile
	leaves   []gnmitree.Leaf
	readings []reading.Reading
}

// translate returns the readings in a notification, which last until the next call,
// and the number of values that were for us but could not be read.
func (t *translator) translate(n *gnmi.Notification) (readings []reading.Reading, rejected int) {
	t.readings = t.readings[:0]
	for _, deleted := range n.GetDelete() {
		path := gnmitree.Join(n.GetPrefix(), deleted)
		for i := range t.profile.Telemetry {
			source := &t.profile.Telemetry[i]
			if subject := source.Path.Subject(path); source.Path.Meets(path) && len(subject) <= reading.MaxTextBytes {
				t.readings = append(t.readings, reading.Reading{Metric: source.Metric, Subject: subject, Unknown: true})
			}
		}
	}
	for _, update := range n.GetUpdate() {
		var err error
		if t.leaves, err = gnmitree.Flatten(t.leaves[:0], gnmitree.Join(n.GetPrefix(), update.GetPath()), update.GetVal()); err != nil {
			rejected++
			continue
		}
		for _, leaf := range t.leaves {
			if source := t.sourceOf(leaf.Path); source != nil && !t.add(source, leaf, n.GetTimestamp()) {
				rejected++
			}
		}
	}
	return t.readings, rejected
}

func (t *translator) sourceOf(path gnmitree.Path) *profile.Source {
	for i := range t.profile.Telemetry {
		if source := &t.profile.Telemetry[i]; len(source.Path.Path) == len(path) && source.Path.Last() == path.Last() && source.Path.Covers(path) {
			return source
		}
	}
	return nil
}

func (t *translator) add(source *profile.Source, leaf gnmitree.Leaf, stampNS int64) bool {
	r, ok := reading.Reading{Metric: source.Metric, Subject: source.Path.Subject(leaf.Path), StampNS: stampNS}, true
	switch {
	case source.Values != nil:
		number, known := source.Values[gnmitree.Unqualified(gnmitree.AsText(leaf.Value))]
		r.Number, r.Unknown = uint64(number), !known
	case source.Metric == profile.Neighbour:
		r.Text = gnmitree.AsText(leaf.Value)
	default:
		r.Number, ok = gnmitree.AsUint(leaf.Value)
	}
	if !ok || r.Subject == "" || max(len(r.Subject), len(r.Text)) > reading.MaxTextBytes {
		return false
	}
	t.readings = append(t.readings, r)
	return true
}
