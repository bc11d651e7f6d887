// Package policy decides. Each subpackage is a [Policy] that proposes changes to one
// kind of setting, and the [Arbiter] accepts those that are worth making.
//
// Nothing here has a clock, a socket or global state: the same situations and seed
// give the same decisions.
package policy

import (
	"math"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/twin"
)

// A Situation is what a decision is based on.
type Situation struct {
	// Case is the fabric as it is now. Its demands are the recent history, oldest first.
	Case twin.Case
	// Twin is what has been learned of the fabric, which is not applied to Case. An arbiter starts from it, and then puts its own in its place.
	Twin twin.Knowledge
	// Rows counts all the demand rows ever seen, of which Case has the last.
	Rows int
	// Writable says, by node, whose settings may change.
	Writable []bool
	// Abilities says, by node, what its tables take. If it is nil, they take anything.
	Abilities []fabric.Abilities
	// Headroom is the part of each link that the measured demands must leave free while a change is half made.
	Headroom float64
	// Muted names policies that are not to be asked.
	Muted []string
	// Shadowed names those whose proposals will not be carried out, and so must not stand in the way of others.
	Shadowed []string
	// Measured is how the workload has fared under the present settings.
	Measured twin.Measurement
	// LatencyWeight is how much latency counts beside iteration time, in changes to congestion control.
	LatencyWeight float64
	// Last is the verdict on the latest change, and Time the present.
	Last Verdict
	Time time.Time
	// Epoch, unless it is zero, stays the same only while Writable and all of Case but
	// its demands do, and Twin. It lets policies reuse their work.
	Epoch uint64
}

// A Verdict is how a change was judged.
type Verdict struct {
	Change uint64 // its number; zero before any
	Policy string
	Kept   bool
	// CutShort means that the jobs or the links changed before it could be judged.
	CutShort bool
	// Measured is how the Case fared under the change, when latency had this weight. It is empty if the fabric changed too soon.
	Case          twin.Case
	Measured      twin.Measurement
	LatencyWeight float64
}

// Can says what a new change may write to a node, which is nothing if it is not writable.
func (s Situation) Can(node fabric.NodeID) fabric.Abilities {
	switch {
	case !s.Writable[node]:
		return fabric.Abilities{}
	case s.Abilities == nil:
		unbounded := fabric.Table{Ways: math.MaxInt, MaxWeight: math.MaxUint32}
		return fabric.Abilities{Routes: unbounded, Tunnels: unbounded, Trees: true}
	}
	return s.Abilities[node]
}

func (s Situation) capacity() []fabric.BitRate {
	if s.Case.Capacity == nil {
		return s.Case.Topology.Capacities()
	}
	return s.Case.Capacity
}

// load is what some demands and the background put on each link.
func (s Situation) load(spreads routing.Spreads, demands []fabric.BitRate) []fabric.BitRate {
	load := make([]fabric.BitRate, len(s.Case.Topology.Links))
	spreads.Load(load, demands)
	for link, background := range s.Case.Background {
		load[link] += background
	}
	return load
}

// A Proposal is a change that a policy recommends. An empty change means none.
type Proposal struct {
	Change fabric.Change
	Reason string
	// Outlook, for a fabric with demands, holds matrices that may come next and that
	// the change was not fitted to. The arbiter scores it on them.
	Outlook fabric.Demands
	// Failures are cables that the change is meant to do without. The worst of them has FailurePart of its score.
	Failures    []fabric.LinkID
	FailurePart float64
	// OutagePart, for a change of circuits, is the part of the time ahead for which they are out of service.
	OutagePart float64
	// OwnGain, if it is above zero, is the policy's forecast of a gain that the flow engine cannot see.
	OwnGain float64
	// Experiment means that the change is made to learn from. It needs no gain, and gives way to any change that has one.
	Experiment bool
	// Holding, in place of a change, says what keeps the policy from working and how to mend that.
	Holding string
}

// A Policy owns one kind of setting. It need not be safe for concurrent use.
type Policy interface {
	Name() string
	Propose(Situation) (Proposal, error)
}

// Withdraw returns the change that takes our own entries off paths that have failed,
// or are drained, so that ECMP carries their traffic. A route towards a NIC stays only while all its next hops are on
// shortest paths, and one towards a switch keeps those that lead closer. Either keeps any mixture of routes
// free of loops. A tunnel loses just its broken paths, and a tree goes as a whole.
func Withdraw(topology *fabric.Topology, capacity []fabric.BitRate, present fabric.Settings) fabric.Change {
	return outage.Withdraw(topology, capacity, present)
}
