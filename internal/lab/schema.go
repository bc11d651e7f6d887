package lab

import (
	"math"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/internal/gnmitree"
)

var models = []string{
	"openconfig-interfaces", "openconfig-if-ethernet", "openconfig-lldp", "openconfig-system",
	"openconfig-network-instance", "openconfig-local-routing", "openconfig-aft", "openconfig-srte-policy",
}

// Roots of the parts of a switch's tree.
var (
	interfaces = gnmitree.Must("/interfaces")
	lldp       = gnmitree.Must("/lldp")
	system     = gnmitree.Must("/system")
	instance   = gnmitree.Must("/network-instances/network-instance[name=default]")
	afts       = instance.Down("afts")
	policies   = instance.Down("segment-routing/te-policies")

	anyInterface   = interfaces.Entry("interface", "*")
	anyProtocol    = instance.Down("protocols").Entry("protocol", "STATIC", "*")
	anyRoute       = anyProtocol.Down("static-routes").Entry("static", "*")
	anyNextHop     = anyRoute.Down("next-hops").Entry("next-hop", "*")
	anySegmentList = policies.Entry("te-policy", tunnelColor, "*").Down("candidate-paths/candidate-path/segment-lists").Entry("segment-list", "*")
)

const tunnelColor = "100"

// A leafType brings a value into its usual form, whichever encoding it came in. It returns nil if that cannot be done.
type leafType struct {
	description string
	convert     func(*gnmi.TypedValue) *gnmi.TypedValue
}

var (
	text = leafType{"text", func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if _, isText := value.GetValue().(*gnmi.TypedValue_StringVal); !isText && gnmitree.AsText(value) == "" {
			return nil
		}
		return gnmitree.String(gnmitree.AsText(value))
	}}
	flag = leafType{"true or false", func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if _, isFlag := value.GetValue().(*gnmi.TypedValue_BoolVal); !isFlag {
			return nil
		}
		return value
	}}
	weight = leafType{"a whole number from 1 to 4294967295", func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if number, ok := gnmitree.AsUint(value); ok && number >= 1 && number <= math.MaxUint32 {
			return gnmitree.Uint(number)
		}
		return nil
	}}
	list = leafType{"a list of addresses", func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if len(value.GetLeaflistVal().GetElement()) == 0 {
			return nil
		}
		return value
	}}
)

type writableLeaf struct {
	pattern gnmitree.Path
	leafType
}

// writable lists the configuration leaves. OpenConfig's SR-TE model has state only, so
// the segment list's two leaves are the lab's own.
var writable = []writableLeaf{
	{anyInterface.Down("config/name"), text},
	{anyInterface.Down("config/description"), text},
	{anyInterface.Down("config/enabled"), flag},
	{anyProtocol.Down("config/identifier"), text},
	{anyProtocol.Down("config/name"), text},
	{anyRoute.Down("config/prefix"), text},
	{anyNextHop.Down("config/index"), text},
	{anyNextHop.Down("config/next-hop"), text},
	{anyNextHop.Down("config/wecmp-weight"), weight},
	{anySegmentList.Down("config/weight"), weight},
	{anySegmentList.Down("config/hops"), list},
}

// admit checks a leaf of a Set. The key leaves of a list entry pass, but are not stored.
func admit(leaf gnmitree.Leaf) (admitted gnmitree.Leaf, stored bool, err error) {
	path := leaf.Path.Unqualified()
	if len(path) > 1 && path[len(path)-2].GetKey()[path.Last()] != "" {
		return leaf, false, nil
	}
	at := slices.IndexFunc(writable, func(w writableLeaf) bool { return len(w.pattern) == len(path) && w.pattern.Covers(path) })
	if at < 0 {
		return leaf, false, status.Errorf(codes.NotFound,
			"%v is not a leaf that can be set; the lab takes an interface's description and enabled, static routes and segment lists", path)
	}
	value := writable[at].convert(leaf.Value)
	if value == nil {
		return leaf, false, status.Errorf(codes.InvalidArgument, "%v takes %s", path, writable[at].description)
	}
	return gnmitree.Leaf{Path: path, Value: value}, true, nil
}
