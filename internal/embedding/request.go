package embedding

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
)

// Limits of one run.
const (
	MaxRequests     = 100_000
	MaxRequestNodes = 64
	maxRequestLinks = 4096
	maxCPUs         = 1_000_000
)

// A Node is a virtual one.
type Node struct {
	Name string
	CPUs int
}

// A Request is a virtual network, which holds what it is given from At until just before Until.
type Request struct {
	Name      string
	At, Until fabric.Seconds
	Nodes     []Node
	Links     []Link
}

// An Embedding has a site for each virtual node, and for each virtual link the cables from its A to its B.
type Embedding struct {
	Sites []int
	Paths [][]int
}

// worth gives a request's revenue, which is all that it asks for, and an embedding's cost, in which bandwidth counts at every hop.
func (r *Request) worth(e *Embedding, unit fabric.BitRate) (revenue, cost float64) {
	for _, node := range r.Nodes {
		revenue += float64(node.CPUs)
	}
	cost = revenue
	for i, link := range r.Links {
		revenue, cost = revenue+float64(link.Rate/unit), cost+float64(link.Rate/unit)*float64(len(e.Paths[i]))
	}
	return revenue, cost
}

// A Workload describes requests that are to be drawn.
type Workload struct {
	Count, MaxNodes int
	// MaxDemand bounds a node's CPUs, and a link's rate in the substrate's unit.
	MaxDemand int
	// Load is how many requests would be present on average if all were accepted.
	Load float64
}

// UsualWorkload is the one that is customary in the field.
func UsualWorkload() Workload { return Workload{Count: 2500, MaxNodes: 20, MaxDemand: 50, Load: 25} }

// Draw gives Poisson arrivals with exponential lifetimes. In each, half of the pairs of nodes are linked.
func (w Workload) Draw(unit fabric.BitRate, seed uint64) []Request {
	const meanLifetime = 500
	random, requests, now := rand.New(rand.NewPCG(seed, requestStream)), make([]Request, w.Count), 0.0
	for i := range requests {
		now += random.ExpFloat64() * meanLifetime / w.Load
		r := Request{Name: "r" + strconv.Itoa(i+1), At: fabric.Seconds(now), Until: fabric.Seconds(now + random.ExpFloat64()*meanLifetime)}
		for node := range 2 + random.IntN(w.MaxNodes-1) {
			r.Nodes = append(r.Nodes, Node{"v" + strconv.Itoa(node+1), 1 + random.IntN(w.MaxDemand)})
		}
		r.Links = connectedGraph(random, len(r.Nodes), 0.5)
		for link := range r.Links {
			r.Links[link].Rate = fabric.BitRate(1+random.IntN(w.MaxDemand)) * unit
		}
		requests[i] = r
	}
	return requests
}

// What a request can be short of.
const (
	Hosts     = "hosts"
	CPUs      = "cpus"
	Bandwidth = "bandwidth"
)

// A Shortage is why a request was refused. Bandwidth is in bit/s.
type Shortage struct {
	Resource   string
	Needs, Has float64
	who, where string
}

func (s *Shortage) String() string {
	amount := func(value float64) string {
		switch s.Resource {
		case Hosts:
			return english.Count(int(value), "host")
		case CPUs:
			return english.Count(int(value), "CPU")
		}
		return fabric.BitRate(value).String()
	}
	return fmt.Sprintf("short of %s: %s needs %s, and %s has %s", amount(s.Needs-s.Has), s.who, amount(s.Needs), s.where, amount(s.Has))
}
