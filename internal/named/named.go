// Package named writes changes with names in place of indices, for people and for files
// that must still mean the same after the topology has been edited.
package named

import (
	"fmt"

	"github.com/autopilot/autopilot/fabric"
)

// The kinds of edit.
const (
	route  = "route"
	tunnel = "tunnel"
)

// A Way is one next hop of a route or one path of a tunnel: the port taken at each switch in turn.
type Way struct {
	Ports  []string `json:"ports"`
	Weight uint32   `json:"weight"`
}

// An Edit replaces what one switch holds for one destination, where no ways means ECMP. Or it turns the knob that Kind names,
// or replaces a branch of a job's tree.
type Edit struct {
	Kind        string  `json:"kind"`
	Switch      string  `json:"switch"`
	Destination string  `json:"destination,omitempty"`
	Before      []Way   `json:"before,omitempty"`
	After       []Way   `json:"after,omitempty"`
	Port        string  `json:"port,omitempty"` // of a port's knob
	From        *uint64 `json:"from,omitempty"`
	To          *uint64 `json:"to,omitempty"`
	Job         string  `json:"job,omitempty"`
	OldBranch   *Branch `json:"old_branch,omitempty"`
	NewBranch   *Branch `json:"new_branch,omitempty"`
}

// Edits names every edit of a change.
func Edits(topology *fabric.Topology, change fabric.Change) []Edit {
	pathWay := func(path fabric.Path) Way {
		way := Way{Weight: path.Weight}
		for _, link := range path.Links {
			way.Ports = append(way.Ports, topology.Links[link].Port)
		}
		return way
	}
	hopWay := func(hop fabric.NextHop) Way { return Way{[]string{topology.Links[hop.Link].Port}, hop.Weight} }
	edits := appendEdits(appendEdits(nil, topology, route, change.Routes, hopWay), topology, tunnel, change.Tunnels, pathWay)
	for _, turn := range change.Knobs {
		edits = append(edits, Edit{Kind: turn.Kind.String(), Switch: topology.Nodes[turn.Node].Name, Port: portOf(topology, turn.Knob), From: &turn.Before, To: &turn.After})
	}
	for _, graft := range change.Trees {
		edits = append(edits, graftEdit(topology, graft))
	}
	return edits
}

// Knob describes a knob, as in "metric of leaf1:Ethernet5".
func Knob(topology *fabric.Topology, knob fabric.Knob) string {
	name := knob.Kind.String() + " of " + topology.Nodes[knob.Node].Name
	switch {
	case knob.Kind == fabric.Drained:
		name = "drain flag of " + topology.Nodes[knob.Node].Name
	case portOf(topology, knob) != "":
		name += ":" + portOf(topology, knob)
	}
	return name
}

// portOf names a knob's port, if it has one. That of a cross-connect is the side by which light enters, such as 3A.
func portOf(topology *fabric.Topology, knob fabric.Knob) (name string) {
	if c, optical := topology.Circuit(knob.Link); optical && knob.Kind == fabric.CrossConnect {
		return fmt.Sprint(c.From.Number, "A")
	}
	if knob.Kind.OfPort() {
		name, _ = topology.PortOf(knob.Link)
	}
	return name
}

func crossConnectAt(topology *fabric.Topology, node fabric.NodeID, port string) (fabric.Knob, bool) {
	if s := topology.CircuitSwitch(node); s != nil {
		for i := range s.Ports {
			if knob := s.Knob(&s.Ports[i]); portOf(topology, knob) == port {
				return knob, true
			}
		}
	}
	return fabric.Knob{}, false
}

func turnOf(topology *fabric.Topology, e Edit) (turn fabric.Turn, fits bool) {
	if turn.Node, fits = topology.NodeNamed(e.Switch); !fits || e.From == nil || e.To == nil || turn.Kind.UnmarshalText([]byte(e.Kind)) != nil {
		return turn, false
	}
	if turn.Before, turn.After = *e.From, *e.To; turn.Kind.OfPort() {
		turn.Link, fits = topology.LinkAt(turn.Node, e.Port)
		if fits {
			_, turn.Link = topology.PortOf(turn.Link)
		}
	} else if turn.Kind == fabric.CrossConnect {
		turn.Knob, fits = crossConnectAt(topology, turn.Node, e.Port)
	}
	return turn, fits
}

func appendEdits[V any](named []Edit, topology *fabric.Topology, kind string, edits []fabric.Edit[V], way func(V) Way) []Edit {
	for _, e := range edits {
		named = append(named, Edit{
			Kind: kind, Switch: topology.Nodes[e.Key.Src].Name, Destination: topology.Nodes[e.Key.Dst].Name, Before: mapped(e.Before, way), After: mapped(e.After, way),
		})
	}
	return named
}

func mapped[A, B any](values []A, convert func(A) B) []B {
	var converted []B
	for _, value := range values {
		converted = append(converted, convert(value))
	}
	return converted
}

// Change is the inverse of Edits.
func Change(topology *fabric.Topology, edits []Edit) (fabric.Change, error) {
	var change fabric.Change
	for _, e := range edits {
		if turn, isTurn := turnOf(topology, e); isTurn {
			change.Knobs = append(change.Knobs, turn)
			continue
		}
		if graft, isGraft := graftOf(topology, e); isGraft {
			change.Trees = append(change.Trees, graft)
			continue
		}
		src, hasSrc := topology.NodeNamed(e.Switch)
		dst, hasDst := topology.NodeNamed(e.Destination)
		before, hasBefore := paths(topology, src, e.Before)
		after, hasAfter := paths(topology, src, e.After)
		key, firstHop := fabric.Pair{Src: src, Dst: dst}, func(p fabric.Path) fabric.NextHop { return fabric.NextHop{Link: p.Links[0], Weight: p.Weight} }
		switch {
		case e.Destination+e.Port+e.Job == "":
			return fabric.Change{}, fmt.Errorf("the setting %.40q of %.80q does not fit the topology", e.Kind, e.Switch)
		case !hasSrc || !hasDst || !hasBefore || !hasAfter || e.Kind != route && e.Kind != tunnel:
			return fabric.Change{}, fmt.Errorf("the %.40s at %.80q for %.80q does not fit the topology", e.Kind, e.Switch, e.Destination+e.Port+e.Job)
		case e.Kind == route:
			change.Routes = append(change.Routes, fabric.Edit[fabric.NextHop]{Key: key, Before: mapped(before, firstHop), After: mapped(after, firstHop)})
		default:
			change.Tunnels = append(change.Tunnels, fabric.Edit[fabric.Path]{Key: key, Before: before, After: after})
		}
	}
	return change, nil
}

func paths(topology *fabric.Topology, src fabric.NodeID, ways []Way) ([]fabric.Path, bool) {
	var result []fabric.Path
	for _, way := range ways {
		path, at := fabric.Path{Weight: way.Weight}, src
		for _, port := range way.Ports {
			link, found := topology.LinkAt(at, port)
			if !found {
				return nil, false
			}
			path.Links, at = append(path.Links, link), topology.Links[link].To
		}
		if len(path.Links) == 0 {
			return nil, false
		}
		result = append(result, path)
	}
	return result, true
}
