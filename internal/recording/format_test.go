package recording

import (
	"bytes"
	"encoding"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
)

// A shape is what gob stores of some types: a line for each field, and for each constant.
type shape map[string]bool

// of lists the fields of the structs in a type, and returns what the type is to gob.
func (s shape) of(t reflect.Type) string {
	if _, encodesItself := reflect.New(t).Interface().(encoding.BinaryMarshaler); encodesItself {
		return t.String()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Slice:
		return "[]" + s.of(t.Elem())
	case reflect.Map:
		return "map[" + s.of(t.Key()) + "]" + s.of(t.Elem())
	case reflect.Struct:
		name := strings.ReplaceAll(t.String(), "github.com/autopilot/autopilot/", "")
		for field := range t.Fields() {
			if field.IsExported() && field.Type.Kind() != reflect.Interface {
				s[name+"."+field.Name+" "+s.of(field.Type)] = true
			}
		}
		return name
	}
	return t.Kind().String()
}

func numbered[T ~uint8](s shape, names string, constants ...T) {
	for i, name := range strings.Fields(names) {
		s[fmt.Sprintf("%T %s = %d", constants[i], name, constants[i])] = true
	}
}

func named[T interface {
	~uint8
	fmt.Stringer
}](s shape, last T) {
	for constant := T(0); constant <= last; constant++ {
		numbered(s, constant.String(), constant)
	}
}

func TestAllThatVersion1StoresKeepsItsNameAndNumber(t *testing.T) {
	now := shape{}
	now.of(reflect.TypeFor[Header]())
	now.of(reflect.TypeFor[frame]())
	named(now, profile.Metrics-1)
	named(now, reading.Causes-1)
	named(now, fabric.AlphaMemory)
	named(now, fabric.AnyFormat)
	numbered(now, "compute allreduce parameter_server allgather reduce_scatter all_to_all send pair_average",
		fabric.Compute, fabric.AllReduce, fabric.ParameterServer, fabric.AllGather, fabric.ReduceScatter, fabric.AllToAll, fabric.Send, fabric.PairAverage)
	numbered(now, "ring star tree binary_tree_star clique halving_doubling", fabric.Ring, fabric.Star, fabric.Tree, fabric.BinaryTreeStar, fabric.Clique, fabric.HalvingDoubling)
	numbered(now, "reserved best_effort", fabric.Reserved, fabric.BestEffort)
	numbered(now, "throttle spill refuse", fabric.Throttle, fabric.Spill, fabric.Refuse)
	numbered(now, "on_path lowest_address racks", fabric.OnPath, fabric.LowestAddress, fabric.Racks)

	text, err := os.ReadFile("testdata/v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); !now[line] {
			t.Errorf("recordings hold %q, which is gone or has changed; put it back, or read it into a type of this package's own", line)
		}
		delete(now, line)
	}
	if len(now) > 0 {
		t.Errorf("recordings will hold these from now on, and older ones will give zero for them; if that is right, append them to testdata/v1.txt:\n%s",
			strings.Join(slices.Sorted(maps.Keys(now)), "\n"))
	}
}

func TestATopologyKeepsItsCircuitSwitches(t *testing.T) {
	s, err := scenario.Load("../../examples/circuits.yaml")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "recording")
	file, err := os.Create(path)
	if err == nil {
		err = Start(file, Header{Loop: loop.Config{Topology: s.Topology}}, slog.Default()).Close()
	}
	text, _ := os.ReadFile(path)
	_, header, openErr := open(bytes.NewReader(text))
	if err != nil || openErr != nil || len(s.Topology.CircuitSwitches) == 0 || !reflect.DeepEqual(header.Loop.Topology, s.Topology) {
		t.Errorf("the topology comes back as another (%v, %v)", err, openErr)
	}
}
