package gnmitarget

import (
	"fmt"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// A Listing gathers the leaves that a pattern covers.
type Listing struct {
	Pattern gnmitree.Path
	Leaves  []Leaf
}

// Live offers a leaf whose value changes without a new version.
func (l *Listing) Live(path gnmitree.Path, read func() *gnmi.TypedValue) {
	if l.Pattern.Covers(path) {
		l.Leaves = append(l.Leaves, Leaf{Path: path, Read: read})
	}
}

// Fixed offers a leaf whose value lasts as long as the version.
func (l *Listing) Fixed(path gnmitree.Path, value *gnmi.TypedValue) {
	l.Live(path, func() *gnmi.TypedValue { return value })
}

// Text offers a fixed leaf of text.
func (l *Listing) Text(path gnmitree.Path, value string) { l.Fixed(path, gnmitree.String(value)) }

// Applied offers a leaf of a config container together with its twin under state.
func (l *Listing) Applied(leaf gnmitree.Leaf) {
	if parent := leaf.Path[:len(leaf.Path)-2]; l.Pattern.Meets(parent) {
		l.Fixed(leaf.Path, leaf.Value)
		l.Fixed(parent.Down("state/"+leaf.Path.Last()), leaf.Value)
	}
}

// UpOrDown is OpenConfig's word for a status.
func UpOrDown(up bool) string {
	if up {
		return "UP"
	}
	return "DOWN"
}

// SpeedIdentity is OpenConfig's name for a port's speed.
func SpeedIdentity(rate fabric.BitRate) string {
	if gigabits := float64(rate) / 1e9; slices.Contains([]float64{1, 5, 10, 25, 40, 50, 100, 200, 400, 600, 800, 1600}, gigabits) {
		return fmt.Sprintf("SPEED_%.0fGB", gigabits)
	}
	return "SPEED_UNKNOWN"
}
