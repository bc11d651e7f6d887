package loop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/policy/dcqcn"
	circuits "github.com/autopilot/autopilot/policy/rewiring"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/policy/trees"
)

// Approval makes a change that was proposed, if the fabric is still as it was then.
type Approval struct {
	Policy, Reason string
	Change         fabric.Change
	Basis          Basis
}

func (Approval) event() {}

func (a Approval) carryOut(l *Loop) (uint64, error) {
	news := l.basis().since(a.Basis)
	for _, turn := range a.Change.Knobs {
		if turn.Kind == fabric.Drained || turn.Kind == fabric.Metric && max(turn.Before, turn.After) >= fabric.DrainMetric {
			return 0, errors.New("the plan drains or undrains something, which no policy does; use `autopilot drain`")
		}
	}
	if moved := a.Change.Len() - a.Change.Pending(l.devices.present).Len(); moved > 0 {
		news = append(news, fmt.Sprintf("%d of its %s no longer start from what the switches hold", moved, english.Count(a.Change.Len(), "edit")))
	}
	writable := l.writable()
	blocked := slices.IndexFunc(a.Change.Devices(), func(node fabric.NodeID) bool { return !writable[node] })
	switch {
	case !l.config.Apply:
		return 0, errShadow
	case a.Change.Len() == 0:
		return 0, errors.New("the plan has no edits; make a new one with `autopilot plan`")
	case l.config.Modes[a.Policy] != Approve:
		return 0, fmt.Errorf("the policy %.40q is not in approve mode; set its mode in the configuration", a.Policy)
	case ownerOf(a.Change) != "" && ownerOf(a.Change) != a.Policy:
		return 0, fmt.Errorf("the plan has edits that only %s makes, and not %s; make a new one with `autopilot plan`", ownerOf(a.Change), a.Policy)
	case len(news) > 0:
		return 0, fmt.Errorf("the plan is stale: %s; make a new one with `autopilot plan`", english.List(news, 2*maxNamed))
	case blocked >= 0:
		return 0, fmt.Errorf("%s cannot be written to now; make a new plan with `autopilot plan`", l.config.Topology.Nodes[a.Change.Devices()[blocked]].Name)
	case l.Writing() || l.trial != nil:
		return 0, errors.New("another change is being written or judged; try again when it is done")
	}
	measured := l.measured()
	if obstacle := cmp.Or(l.obstacle(measured), l.latchOn(a.Policy)); obstacle != "" {
		return 0, fmt.Errorf("no change can be made now (%s); try again later", obstacle)
	}
	w := &write{kind: Changed, policy: a.Policy, reason: "approved by a person: " + a.Reason, baseline: measured}
	w.change = fabric.Diff(l.devices.present, l.devices.present.With(a.Change)) // a file may repeat edits, or have ones that do nothing
	if w.change.Len() == 0 {
		return 0, errors.New("the plan has no edits; make a new one with `autopilot plan`")
	}
	if err := l.begin(w); errors.Is(err, errUnsafe) {
		return 0, fmt.Errorf("%w; make a new plan with `autopilot plan`", err)
	} else if err != nil {
		return 0, err
	}
	return w.id, nil
}

// ownerOf names the only policy that could have proposed a change, if there is just one. So an edited plan gets round no mode or latch.
func ownerOf(change fabric.Change) string {
	switch {
	case change.Rewires():
		return circuits.Name
	case len(change.Trees) > 0:
		return trees.Name
	case len(change.Tunnels) > 0:
		return te.Name
	case slices.ContainsFunc(change.Knobs, func(turn fabric.Turn) bool { return slices.Contains(congestion.Kinds[:], turn.Kind) }):
		return dcqcn.Name
	}
	return ""
}
