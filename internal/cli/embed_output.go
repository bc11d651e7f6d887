package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/embedding"
	"github.com/autopilot/autopilot/internal/english"
)

type embedOutput struct {
	Nodes    int              `json:"nodes"`
	Hosts    int              `json:"hosts"`
	Cables   int              `json:"cables"`
	Requests int              `json:"requests"`
	UnitBPS  float64          `json:"unit_bps"`
	Methods  []embedderOutput `json:"methods"`
}

type embedderOutput struct {
	Name           string            `json:"name"`
	Accepted       int               `json:"accepted"`
	Acceptance     float64           `json:"acceptance"`
	Revenue        float64           `json:"revenue"`
	Cost           float64           `json:"cost"`
	RevenuePerCost float64           `json:"revenue_per_cost"`
	Seconds        float64           `json:"duration_s"`
	RefusedFor     map[string]int    `json:"refused_for"`
	Refusals       []refusedRequest  `json:"refusals,omitempty"`
	Embeddings     []embeddedRequest `json:"embeddings,omitempty"`
}

type refusedRequest struct {
	Request  string  `json:"request"`
	Resource string  `json:"resource"`
	Needs    float64 `json:"needs"`
	ShortBy  float64 `json:"short_by"`
	Reason   string  `json:"reason"`
}

type embeddedRequest struct {
	Request string         `json:"request"`
	Nodes   []embeddedNode `json:"nodes"`
	Links   []embeddedLink `json:"links"`
}

type embeddedNode struct {
	Name string `json:"name"`
	CPUs int    `json:"cpus"`
	Host string `json:"host"`
}

type embeddedLink struct {
	A       string   `json:"a"`
	B       string   `json:"b"`
	RateBPS float64  `json:"rate_bps"`
	Path    []string `json:"path"`
}

func (f *embedFlags) describe(name string, s *embedding.Substrate, requests []embedding.Request, result embedding.Result, took time.Duration) embedderOutput {
	o := embedderOutput{
		Name: name, Accepted: result.Accepted, Acceptance: float64(result.Accepted) / float64(len(requests)), Revenue: result.Revenue, Cost: result.Cost,
		Seconds: took.Seconds(), RefusedFor: map[string]int{embedding.Hosts: 0, embedding.CPUs: 0, embedding.Bandwidth: 0},
	}
	if result.Cost > 0 {
		o.RevenuePerCost = result.Revenue / result.Cost
	}
	for i, outcome := range result.Outcomes {
		if short := outcome.Shortage; short != nil {
			if o.RefusedFor[short.Resource]++; f.withEach || f.requests != "" {
				o.Refusals = append(o.Refusals, refusedRequest{requests[i].Name, short.Resource, short.Needs, short.Needs - short.Has, short.String()})
			}
		} else if f.withEach {
			o.Embeddings = append(o.Embeddings, nameEmbedding(s, &requests[i], outcome.Embedding))
		}
	}
	return o
}

func nameEmbedding(s *embedding.Substrate, r *embedding.Request, e *embedding.Embedding) embeddedRequest {
	o := embeddedRequest{Request: r.Name, Links: []embeddedLink{}}
	for i, node := range r.Nodes {
		o.Nodes = append(o.Nodes, embeddedNode{node.Name, node.CPUs, s.Sites[e.Sites[i]].Name})
	}
	for i, link := range r.Links {
		site := e.Sites[link.A]
		path := []string{s.Sites[site].Name}
		for _, cable := range e.Paths[i] {
			site = s.Cables[cable].Other(site)
			path = append(path, s.Sites[site].Name)
		}
		o.Links = append(o.Links, embeddedLink{r.Nodes[link.A].Name, r.Nodes[link.B].Name, float64(link.Rate), path})
	}
	return o
}

func (f *embedFlags) print(output embedOutput) error {
	if f.asJSON {
		return printJSON(f.console, output)
	}
	rows := [][]string{{"METHOD", "ACCEPTED", "REVENUE", "REVENUE/COST", "SHORT OF HOSTS", "CPUS", "BANDWIDTH", "TIME EACH"}}
	for _, m := range output.Methods {
		f.printEach(m)
		rows = append(rows, []string{
			m.Name, fmt.Sprintf("%.1f%%", 100*m.Acceptance), fmt.Sprintf("%.0f", m.Revenue), fmt.Sprintf("%.3f", m.RevenuePerCost),
			strconv.Itoa(m.RefusedFor[embedding.Hosts]), strconv.Itoa(m.RefusedFor[embedding.CPUs]), strconv.Itoa(m.RefusedFor[embedding.Bandwidth]),
			fabric.Seconds(m.Seconds / float64(output.Requests)).String(),
		})
	}
	f.table(rows)
	f.say("\n%s on %s and %s, where %v is worth a CPU. A separate check found no capacity exceeded.\n",
		english.Count(output.Requests, "request"), english.Count(output.Hosts, "host"), english.Count(output.Cables, "cable"), fabric.BitRate(output.UnitBPS))
	return nil
}

func (f *embedFlags) printEach(m embedderOutput) {
	const mostUnasked = 5
	if len(m.Embeddings)+len(m.Refusals) == 0 {
		return
	}
	f.say("%s\n", m.Name)
	var rows [][]string
	for _, e := range m.Embeddings {
		for _, node := range e.Nodes {
			rows = append(rows, []string{"  " + e.Request, node.Name, english.Count(node.CPUs, "CPU"), node.Host})
		}
		for _, link := range e.Links {
			rows = append(rows, []string{"  " + e.Request, link.A + " to " + link.B, fabric.BitRate(link.RateBPS).String(), strings.Join(link.Path, " > ")})
		}
	}
	f.table(rows)
	for i, refusal := range m.Refusals {
		if i == mostUnasked && !f.withEach {
			f.say("  and %d more, which --embeddings shows\n", len(m.Refusals)-i)
			break
		}
		f.say("  %s is refused, %s\n", printable(refusal.Request), printable(refusal.Reason))
	}
	f.say("\n")
}
