package gnmitarget

import (
	"fmt"
	"maps"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/autopilot/autopilot/internal/gnmitree"
)

// maxConfigLeaves bounds one device's configuration.
const maxConfigLeaves = 1 << 20

// A Type brings a value into its usual form, whichever encoding it came in. Convert returns nil if that cannot be done.
type Type struct {
	Description string
	Convert     func(*gnmi.TypedValue) *gnmi.TypedValue
}

// Text is the type of any scalar, kept as text.
var Text = Type{"text", func(value *gnmi.TypedValue) *gnmi.TypedValue {
	if _, isText := value.GetValue().(*gnmi.TypedValue_StringVal); !isText && gnmitree.AsText(value) == "" {
		return nil
	}
	return gnmitree.String(gnmitree.AsText(value))
}}

// Number is the type of the whole numbers in a closed range.
func Number(least, most uint64) Type {
	return Type{fmt.Sprintf("a whole number from %d to %d", least, most), func(value *gnmi.TypedValue) *gnmi.TypedValue {
		if number, ok := gnmitree.AsUint(value); ok && number >= least && number <= most {
			return gnmitree.Uint(number)
		}
		return nil
	}}
}

// A Writable is a pattern of configuration leaves, with their type.
type Writable struct {
	Pattern gnmitree.Path
	Type    Type
}

// StaticRoutes lists the writable leaves of a static protocol in the OpenConfig model.
func StaticRoutes(protocol gnmitree.Path, maxWeight uint64) []Writable {
	route := protocol.Down("static-routes").Entry("static", "*")
	hop := route.Down("next-hops").Entry("next-hop", "*")
	return []Writable{
		{protocol.Down("config/identifier"), Text},
		{protocol.Down("config/name"), Text},
		{route.Down("config/prefix"), Text},
		{hop.Down("config/index"), Text},
		{hop.Down("config/next-hop"), Text},
		{hop.Down("config/wecmp-weight"), Number(1, maxWeight)},
	}
}

// A Config is a device's configuration leaves, by the text of their paths.
type Config map[string]gnmitree.Leaf

// Equal reports whether two configurations have the same leaves and values.
func (c Config) Equal(other Config) bool {
	return maps.EqualFunc(c, other, func(a, b gnmitree.Leaf) bool { return proto.Equal(a.Value, b.Value) })
}

// A Schema says what a Set may write.
type Schema struct {
	Leaves []Writable
	Remedy string // for a Set of any other leaf
}

// Edit returns a copy of a configuration as it would be after the operations.
func (s Schema) Edit(before Config, operations []Operation) (Config, error) {
	config := Config{}
	maps.Copy(config, before)
	for _, operation := range operations {
		if operation.Clear != nil {
			maps.DeleteFunc(config, func(_ string, leaf gnmitree.Leaf) bool { return operation.Clear.Covers(leaf.Path) })
		}
		for _, leaf := range operation.Leaves {
			if err := s.admit(config, leaf); err != nil {
				return nil, err
			}
		}
	}
	if len(config) > maxConfigLeaves {
		return nil, status.Errorf(codes.ResourceExhausted, "the configuration would have more than %d leaves; delete some", maxConfigLeaves)
	}
	return config, nil
}

// admit checks a leaf of a Set and stores it. The key leaves of a list entry pass, but are not stored.
func (s Schema) admit(config Config, leaf gnmitree.Leaf) error {
	path := leaf.Path.Unqualified()
	if len(path) > 1 && path[len(path)-2].GetKey()[path.Last()] != "" {
		return nil
	}
	at := slices.IndexFunc(s.Leaves, func(w Writable) bool { return len(w.Pattern) == len(path) && w.Pattern.Covers(path) })
	if at < 0 {
		return status.Errorf(codes.NotFound, "%v is not a leaf that can be set; %s", path, s.Remedy)
	}
	value := s.Leaves[at].Type.Convert(leaf.Value)
	if value == nil {
		return status.Errorf(codes.InvalidArgument, "%v takes %s", path, s.Leaves[at].Type.Description)
	}
	config[path.String()] = gnmitree.Leaf{Path: path, Value: value}
	return nil
}
