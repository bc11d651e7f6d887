package embedding

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const maxNameBytes = 255

type nodeSpec struct {
	Place input.Place      `yaml:"-"`
	Name  string           `yaml:"name"`
	CPUs  yamlfile.At[int] `yaml:"cpus"`
}

type linkSpec struct {
	Place input.Place    `yaml:"-"`
	A     string         `yaml:"a"`
	B     string         `yaml:"b"`
	Rate  fabric.BitRate `yaml:"rate"`
}

type requestSpec struct {
	Place input.Place                 `yaml:"-"`
	Name  string                      `yaml:"name"`
	At    fabric.Seconds              `yaml:"at"`
	Lasts yamlfile.At[fabric.Seconds] `yaml:"lasts"`
	Nodes []nodeSpec                  `yaml:"nodes"`
	Links []linkSpec                  `yaml:"links"`
}

type document struct {
	Version     yamlfile.At[int] `yaml:"version"`
	CPUsPerHost yamlfile.At[int] `yaml:"cpus_per_host"`
	Hosts       []nodeSpec       `yaml:"hosts"`
	Requests    []requestSpec    `yaml:"requests"`
}

// Problems is [yamlfile.Problems] for a file of requests, but for whether its hosts exist.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[document](path, text, []string{"version", "requests"}, func(edits ...yamlfile.Edit) error {
		_, err := Parse(path, text, nil, edits...)
		return err
	})
}

// Schema is the JSON Schema of a file of requests.
func Schema() []byte {
	return yamlfile.Schema[document]("Requests for virtual networks, for autopilot embed")
}

// Parse reads a file of requests, in order of arrival, and gives the substrate's hosts the CPUs that it states.
// Without a substrate, any name passes for a host.
func Parse(file string, text []byte, s *Substrate, edits ...yamlfile.Edit) ([]Request, error) {
	var doc document
	top := input.Place{File: file, Line: 1}
	if err := yamlfile.Decode(file, text, &doc, edits...); err != nil {
		return nil, err
	}
	if err := cmp.Or(yamlfile.CheckVersion(doc.Version, top, "file of requests"), doc.equip(s)); err != nil {
		return nil, err
	}
	if len(doc.Requests) == 0 || len(doc.Requests) > MaxRequests {
		return nil, top.Errorf("the file has %d `requests`; give 1 to %d", len(doc.Requests), MaxRequests)
	}
	requests, known := make([]Request, len(doc.Requests)), numbering{}
	for i, spec := range doc.Requests {
		err := known.add(spec.Name, spec.Place)
		if err == nil {
			requests[i], err = spec.build()
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	return requests, nil
}

// A numbering gives names their positions.
type numbering map[string]int

func (n numbering) add(name string, place input.Place) error {
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return place.Errorf("%.40q cannot be a name; give a `name` of 1 to %d bytes of printable text", name, maxNameBytes)
	}
	if _, taken := n[name]; taken {
		return place.Errorf("the name %q is used twice; give each its own", name)
	}
	n[name] = len(n)
	return nil
}

func (n nodeSpec) check(known numbering) error {
	if !n.CPUs.Given() || n.CPUs.Value > maxCPUs {
		return n.Place.Errorf("%.40q needs its `cpus`; give 0 to %d", n.Name, maxCPUs)
	}
	return known.add(n.Name, n.Place)
}

func (doc *document) equip(s *Substrate) error {
	if doc.CPUsPerHost.Value > maxCPUs {
		return doc.CPUsPerHost.Place.Errorf("cpus_per_host is %d; give at most %d", doc.CPUsPerHost.Value, maxCPUs)
	}
	hosts, listed := map[string]*Site{}, numbering{}
	var names []string
	for i := 0; s != nil && i < len(s.Sites); i++ {
		if site := &s.Sites[i]; site.IsHost {
			site.CPUs, hosts[site.Name], names = doc.CPUsPerHost.Or(site.CPUs), site, append(names, site.Name)
		}
	}
	for _, host := range doc.Hosts {
		if err := host.check(listed); err != nil {
			return err
		}
		if s == nil {
			continue
		} else if hosts[host.Name] == nil {
			return host.Place.Errorf("there is no host %q in the substrate; did you mean %q?", host.Name, input.Nearest(host.Name, names))
		}
		hosts[host.Name].CPUs = host.CPUs.Value
	}
	return nil
}

func (spec requestSpec) build() (Request, error) {
	r, known := Request{Name: spec.Name, At: spec.At, Until: spec.At + spec.Lasts.Or(fabric.Seconds(math.Inf(1)))}, numbering{}
	switch {
	case len(spec.Nodes) == 0 || len(spec.Nodes) > MaxRequestNodes || len(spec.Links) > maxRequestLinks:
		return r, spec.Place.Errorf("%q has %d nodes and %d links; give 1 to %d nodes and at most %d links", r.Name, len(spec.Nodes), len(spec.Links), MaxRequestNodes, maxRequestLinks)
	case r.Until <= r.At:
		return r, spec.Lasts.Place.Errorf("%q lasts no time; give more, or leave `lasts` out for a network that stays", r.Name)
	}
	if spec.Lasts.Given() { // so that 0.1s and 0.2s end at 0.3s
		r.Until = fabric.Seconds(math.Round(float64(r.Until)*1e9) / 1e9)
	}
	var names []string
	for _, node := range spec.Nodes {
		if err := node.check(known); err != nil {
			return r, err
		}
		r.Nodes, names = append(r.Nodes, Node{node.Name, node.CPUs.Value}), append(names, node.Name)
	}
	for _, link := range spec.Links {
		for _, end := range []string{link.A, link.B} {
			if _, exists := known[end]; !exists {
				return r, link.Place.Errorf("%q has no node %.40q; did you mean %q?", r.Name, end, input.Nearest(end, names))
			}
		}
		if link.A == link.B || link.Rate < 1 {
			return r, link.Place.Errorf("a link needs two different ends and a rate; write it like {a: web, b: db, rate: 1Gbps}")
		}
		r.Links = append(r.Links, Link{known[link.A], known[link.B], whole(link.Rate)})
	}
	return r, nil
}
