package lab

import (
	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

const mlx5Field = 1<<17 - 1

// mlx5Parameters are written out here, and not taken from the agent or the daemon's profile, so that the one tests the other.
var mlx5Parameters = []struct {
	name        string
	kind        fabric.KnobKind
	least, most uint64
}{
	{"rpg_time_reset", fabric.IncreaseMicroseconds, 0, mlx5Field},
	{"rate_reduce_monitor_period", fabric.DecreaseMicroseconds, 1, mlx5Field},
	{"rpg_ai_rate", fabric.AdditiveMbps, 0, mlx5Field},
	{"rpg_hai_rate", fabric.HyperMbps, 0, mlx5Field},
	{"dce_tcp_g", fabric.AlphaMemory, 1, 1023},
}

// A nic speaks as a host's agent does, with one interface that has the name of its first port. The lab's mutex guards it.
type nic struct {
	lab     *Lab
	node    fabric.NodeID
	fault   Fault
	port    gnmitree.Path
	schema  gnmitarget.Schema
	config  gnmitarget.Config
	wasDown bool
	boots   int
}

func newNIC(l *Lab, node fabric.NodeID, fault Fault) *nic {
	topology := l.scenario.Topology
	n := &nic{lab: l, node: node, fault: fault, port: interfaces.Entry("interface", topology.Links[topology.Nodes[node].Out[0]].Port)}
	if l.scenario.RoCE.DCQCN == nil {
		n.fault = NoDCQCN
	}
	n.schema.Remedy = "a NIC takes the five DCQCN parameters that it shows"
	for _, p := range mlx5Parameters {
		n.schema.Leaves = append(n.schema.Leaves, gnmitarget.Writable{Pattern: n.port.Down("dcqcn/config/" + p.name), Type: gnmitarget.Number(p.least, p.most)})
	}
	n.config = n.startupConfig()
	return n
}

func (n *nic) server() *gnmitarget.Server {
	return &gnmitarget.Server{Device: n, Models: []string{"openconfig-interfaces", "openconfig-if-ethernet"}}
}

func (n *nic) startupConfig() gnmitarget.Config {
	config := gnmitarget.Config{}
	for i, p := range mlx5Parameters {
		path := n.schema.Leaves[i].Pattern
		config[path.String()] = gnmitree.Leaf{Path: path, Value: gnmitree.Uint(n.lab.startupValue(p.kind))}
	}
	return config
}

// View implements gnmitarget.Device. It leaves lab time as it is, or each of a thousand NICs would have all links counted anew.
func (n *nic) View(look func(gnmitarget.View)) error {
	n.lab.mutex.Lock()
	defer n.lab.mutex.Unlock()
	if n.lab.world.NodeDown(n.node) {
		return errDown
	}
	w := n.lab.watches[n.node]
	look(gnmitarget.View{StampNS: n.lab.stampNS(), Boots: n.boots, Version: w.version, Changed: w.changed, Leaves: n.leaves})
	return nil
}

func (n *nic) leaves(pattern gnmitree.Path) []gnmitarget.Leaf {
	l, world := &gnmitarget.Listing{Pattern: pattern}, n.lab.world
	out := world.Topology.Nodes[n.node].Out
	l.Text(n.port.Down("state/oper-status"), gnmitarget.UpOrDown(world.Table().Capacity()[out[0]] > 0))
	l.Text(n.port.Down("ethernet/state/port-speed"), gnmitarget.SpeedIdentity(world.Speed(out[0])))
	listZeros(l, n.port.Down("state/counters"), "in-octets", "out-octets") // RDMA bypasses the kernel
	l.Live(n.port.Down("rdma/state/counters/rp_cnp_handled"), func() *gnmi.TypedValue {
		notices := uint64(0)
		for _, link := range out {
			notices += world.Counters(link).Notices
		}
		return gnmitree.Uint(notices)
	})
	l.Fixed(n.port.Down("dcqcn/state/enabled"), gnmitree.Bool(n.fault != NoDCQCN))
	for _, parameter := range n.schema.Leaves {
		l.Applied(n.config[parameter.Pattern.String()])
	}
	return l.Leaves
}

// Commit implements gnmitarget.Device.
func (n *nic) Commit(operations []gnmitarget.Operation) (stampNS int64, err error) {
	defer n.lab.awaitEffect()
	err = n.lab.whileUp(n.node, func() error {
		stampNS = n.lab.stampNS()
		switch config, err := n.schema.Edit(n.config, operations); {
		case err != nil:
			if status.Code(err) == codes.InvalidArgument {
				n.lab.illegalSets++
			}
			return err
		case len(config) < len(n.config):
			return status.Error(codes.InvalidArgument, "a parameter always has a value; update it, and neither delete it nor leave it out of a replace")
		case n.fault == Refuses:
			return errRefused
		case !config.Equal(n.config):
			n.lab.sets++
			n.enforce(config)
		}
		return nil
	})
	return stampNS, err
}

func (n *nic) enforce(config gnmitarget.Config) {
	knobs := map[fabric.Knob]uint64{}
	for i, p := range mlx5Parameters {
		knobs[fabric.Knob{Node: n.node, Kind: p.kind}] = knobValue(config[n.schema.Leaves[i].Pattern.String()].Value)
	}
	n.config = config
	n.lab.world.Configure(n.node, fabric.Settings{Knobs: knobs}, nil)
}

// noteFailure has the NIC lose its parameters, which survive no reboot.
func (n *nic) noteFailure() {
	down := n.lab.world.NodeDown(n.node)
	if down && !n.wasDown {
		n.boots++
		n.enforce(n.startupConfig())
	}
	n.wasDown = down
}
