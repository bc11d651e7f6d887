package lab

import (
	"math"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/internal/gnmitarget"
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

var (
	flag = gnmitarget.Type{Description: "true or false", Convert: func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if _, isFlag := value.GetValue().(*gnmi.TypedValue_BoolVal); !isFlag {
			return nil
		}
		return value
	}}
	weight = gnmitarget.Number(1, math.MaxUint32)
	list   = gnmitarget.Type{Description: "a list of addresses", Convert: func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if len(value.GetLeaflistVal().GetElement()) == 0 {
			return nil
		}
		return value
	}}
)

// schema lists the configuration leaves. OpenConfig's SR-TE model has state only, so
// the segment list's two leaves are the lab's own.
var schema = gnmitarget.Schema{
	Leaves: append(gnmitarget.StaticRoutes(anyProtocol, math.MaxUint32), []gnmitarget.Writable{
		{Pattern: anyInterface.Down("config/name"), Type: gnmitarget.Text},
		{Pattern: anyInterface.Down("config/description"), Type: gnmitarget.Text},
		{Pattern: anyInterface.Down("config/enabled"), Type: flag},
		{Pattern: anySegmentList.Down("config/weight"), Type: weight},
		{Pattern: anySegmentList.Down("config/hops"), Type: list},
	}...),
	Remedy: "the lab takes an interface's description and enabled, static routes and segment lists",
}
