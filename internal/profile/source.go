package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// A Metric is something that autopilot knows about a port or a forwarding entry. The numbers travel on the bus.
type Metric uint8

// The metrics, in the order of metricNames. Those of a queue, a priority or a neighbour have an index.
// Their numbers travel on the bus and are in recordings, so a new one goes last.
const (
	OutOctets Metric = iota
	InOctets
	Up
	SpeedBps
	Neighbour
	TunnelOctets // of an endpoint
	NeighbourPort
	LAG // the one that a port belongs to
	OutDiscards
	InDiscards
	InErrors
	Flaps
	QueueOctets
	QueueDrops
	QueuePeakBytes
	ECNMarks
	PausesSent
	PausesReceived
	Adjacency   // whether the routing protocol's is up
	RouteGroup  // of a prefix
	RoutePorts  // of a prefix, with commas between
	GroupHop    // of a group: the next hop that one member refers to
	GroupWeight // of a group: the weight of the next hop that is its index
	HopPort     // of a next hop
	Notices     // of congestion, that a NIC has acted on
	Metrics     // counts them
)

var metricNames = []string{
	"out_octets", "in_octets", "up", "speed_bps", "neighbour", "tunnel_octets", "neighbour_port", "lag", "out_discards", "in_discards", "in_errors", "flaps",
	"queue_octets", "queue_drops", "queue_peak_bytes", "ecn_marks", "pauses_sent", "pauses_received", "adjacency",
	"route_group", "route_ports", "group_hop", "group_weight", "hop_port", "notices",
}

func (m Metric) String() string { return metricNames[m] }

// IsText reports whether the metric's values are names.
func (m Metric) IsText() bool {
	return m == Neighbour || m == NeighbourPort || m == LAG || m >= RouteGroup && m <= HopPort && m != GroupWeight
}

// IsCounter reports whether the metric only grows, so that its rate is what counts.
func (m Metric) IsCounter() bool {
	return m.IsOctets() || m == Notices || m >= OutDiscards && m <= PausesReceived && m != QueuePeakBytes
}

// IsOctets reports whether the metric counts bytes.
func (m Metric) IsOctets() bool {
	return m == OutOctets || m == InOctets || m == TunnelOctets || m == QueueOctets
}

// IsEssential reports whether nothing can be steered without the metric.
func (m Metric) IsEssential() bool { return m <= Up }

// A Cadence says how often a source is read.
type Cadence uint8

// The cadences, in the order of cadenceNames.
const (
	Fast     Cadence = iota // every sample interval
	OnChange                // at once, and again every HeartbeatSamples
	Slow                    // every SlowSamples
	OnDemand                // only by a survey, since it may be huge
	Never                   // only if it comes unasked
)

var cadenceNames = []string{"fast", "on_change", "slow", "on_demand", "never"}

// Multiples of the sample interval.
const (
	HeartbeatSamples = 2
	SlowSamples      = 20
)

// An Encoding is one of gNMI's.
type Encoding uint8

var encodingNames = []string{"proto", "json_ietf", "json"}

func parseName[T ~uint8](into *T, text []byte, names []string) error {
	at := slices.Index(names, string(text))
	if at < 0 {
		return fmt.Errorf("%.40q is unknown; use one of %s", text, strings.Join(names, ", "))
	}
	*into = T(at)
	return nil
}

// UnmarshalText reads a metric's name.
func (m *Metric) UnmarshalText(text []byte) error { return parseName(m, text, metricNames) }

// UnmarshalText reads a cadence's name.
func (c *Cadence) UnmarshalText(text []byte) error { return parseName(c, text, cadenceNames) }

// UnmarshalText reads an encoding's name.
func (e *Encoding) UnmarshalText(text []byte) error { return parseName(e, text, encodingNames) }

// A Source is where one metric is found.
type Source struct {
	Place  input.Place         `yaml:"-"`
	Metric yamlfile.At[Metric] `yaml:"metric"`
	// Path has the blank $port for its subject, whatever that is, or else a NIC's $interface, and may have $index. If it begins with /... it may be at any depth.
	Path Template `yaml:"path"`
	// Subscribe is what to ask for, if that is not Path, with the origin and the prefix's target.
	Subscribe Template `yaml:"subscribe"`
	Origin    string   `yaml:"origin"`
	Target    string   `yaml:"target"`
	Cadence   Cadence  `yaml:"cadence"`

	Values       map[string]float64 `yaml:"values"`         // what an enumeration's names mean, in any case; any other is rejected, unless it ends in "unknown"
	IndexIsValue bool               `yaml:"index_is_value"` // for a name that is only in the path
	Scale        float64            `yaml:"scale"`          // by which a number is multiplied, unless it is zero
	Bits         int                `yaml:"bits"`           // of a counter that wraps; zero for 64
	Refresh      fabric.Seconds     `yaml:"refresh"`        // how often the device renews a counter, if it stamps it as though it were always new
}

func (s *Source) check() error {
	switch {
	case !s.Metric.Given() || !slices.Contains(s.Path.Blanks(), "port") && !slices.Contains(s.Path.Blanks(), Interface):
		return s.Place.Errorf("a source needs a `metric` and a `path` with the blank $port; write it like {metric: up, path: \"/port[name=$port]/status\"}")
	case s.Path.path[0].GetName() == "..." && !s.Subscribe.Given() && s.Cadence != Never:
		return s.Place.Errorf("a path that begins with /... cannot be subscribed to; say under `subscribe` what to ask for")
	case s.Bits != 0 && s.Bits != 64 && (s.Bits < 16 || s.Bits > 63):
		return s.Place.Errorf("bits is %d; give 16 to 64", s.Bits)
	}
	return nil
}
