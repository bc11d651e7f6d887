package colocate

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/autopilot/autopilot/internal/agent/affinity"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// Limits of a file.
const (
	maxCores, maxFunctions = 256, 256
	maxNameBytes           = 255
	maxCount               = 1e10 // of packets in a second, and of cycles in a packet
)

type functionSpec struct {
	Place           input.Place `yaml:"-"`
	Name            string      `yaml:"name"`
	CyclesPerPacket float64     `yaml:"cycles_per_packet"`
}

type chainSpec struct {
	Place       input.Place    `yaml:"-"`
	Name        string         `yaml:"name"`
	PacketsPerS float64        `yaml:"packets_per_second"`
	Functions   []functionSpec `yaml:"functions"`
}

type document struct {
	Version  yamlfile.At[int]     `yaml:"version"`
	CPUs     yamlfile.At[string]  `yaml:"cpus"`
	Sockets  yamlfile.At[int]     `yaml:"sockets"`
	ClockGHz yamlfile.At[float64] `yaml:"clock_ghz"`
	Chains   []chainSpec          `yaml:"chains"`
}

// Load reads a file of chains. It refuses those that no assignment could serve, and says what is short.
func Load(path string) (*Problem, error) {
	text, err := input.Read(path, input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// Problems is [yamlfile.Problems] for a file of chains.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[document](path, text, []string{"version", "cpus", "chains"}, func(edits ...yamlfile.Edit) error {
		_, err := parse(path, text, edits...)
		return err
	})
}

// Schema is the JSON Schema of a file of chains.
func Schema() []byte {
	return yamlfile.Schema[document]("Chains of network functions, for autopilot colocate")
}

func parse(path string, text []byte, edits ...yamlfile.Edit) (*Problem, error) {
	var doc document
	top := input.Place{File: path, Line: 1}
	if err := yamlfile.Decode(path, text, &doc, edits...); err != nil {
		return nil, err
	}
	p, badHost := doc.host(top)
	if err := cmp.Or(yamlfile.CheckVersion(doc.Version, top, "file of chains"), badHost); err != nil {
		return nil, err
	}
	chains, functions := nameSet{}, nameSet{}
	for _, chain := range doc.Chains {
		if err := cmp.Or(chains.add(chain.Name, chain.Place), p.addChain(chain, functions)); err != nil {
			return nil, err
		}
	}
	demand := 0.0
	for function := range p.Functions {
		demand += p.Task(function).Demand()
	}
	switch cores := float64(len(p.CPUs)); {
	case len(p.Chains) == 0:
		return nil, top.Errorf("the file has no `chains`; list them, like {name: web, packets_per_second: 500000, functions: [{name: nat, cycles_per_packet: 400}]}")
	case demand > cores*fullLoad:
		return nil, doc.CPUs.Place.Errorf("the host is short of %s: the chains need %.4g cores, and `cpus` lists %s; list more, or remove a chain",
			p.Amount(demand-cores), demand, english.Count(len(p.CPUs), "core"))
	}
	return p, nil
}

// Amount writes a number of cores, and the same in cycles.
func (p *Problem) Amount(cores float64) string {
	return fmt.Sprintf("%.3g cores (%.3g GHz)", cores, cores*p.CyclesPerS/1e9)
}

func (doc *document) host(top input.Place) (*Problem, error) {
	cpus, isList := affinity.Parse(doc.CPUs.Value)
	p := &Problem{CPUs: cpus, Sockets: doc.Sockets.Or(1), CyclesPerS: doc.ClockGHz.Or(usualCyclesPerS/1e9) * 1e9}
	switch {
	case !isList || len(cpus) > maxCores:
		return nil, cmp.Or(doc.CPUs.Place, top).Errorf("cpus is %.40q; list up to %d CPUs by their numbers below %d, like 2-9,12", doc.CPUs.Value, maxCores, affinity.MaxCPUs)
	case p.Sockets < 1 || len(cpus)%p.Sockets != 0:
		return nil, doc.Sockets.Place.Errorf("%s cannot be divided among %d sockets; give a number that divides them", english.Count(len(cpus), "CPU"), p.Sockets)
	case p.CyclesPerS < 1e8 || p.CyclesPerS > 1e11:
		return nil, doc.ClockGHz.Place.Errorf("clock_ghz is %v; give 0.1 to 100", doc.ClockGHz.Value)
	}
	return p, nil
}

type nameSet map[string]bool

func (n nameSet) add(name string, place input.Place) error {
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return place.Errorf("%.40q cannot be a name; give a `name` of 1 to %d bytes of printable text", name, maxNameBytes)
	}
	if n[name] {
		return place.Errorf("the name %q is used twice; give each its own", name)
	}
	n[name] = true
	return nil
}

func (p *Problem) addChain(chain chainSpec, names nameSet) error {
	switch {
	case chain.PacketsPerS < 1 || chain.PacketsPerS > maxCount:
		return chain.Place.Errorf("%q has %v packets_per_second; give 1 to 10^10", chain.Name, chain.PacketsPerS)
	case len(chain.Functions) == 0 || len(p.Functions)+len(chain.Functions) > maxFunctions:
		return chain.Place.Errorf("%q has %d `functions`; give each chain some, and all together at most %d", chain.Name, len(chain.Functions), maxFunctions)
	}
	p.Chains = append(p.Chains, Chain{chain.PacketsPerS})
	for _, f := range chain.Functions {
		if err := names.add(f.Name, f.Place); err != nil {
			return err
		}
		if f.CyclesPerPacket < 1 || f.CyclesPerPacket > maxCount {
			return f.Place.Errorf("%q has %v cycles_per_packet; give 1 to 10^10", f.Name, f.CyclesPerPacket)
		}
		p.Functions = append(p.Functions, Function{f.Name, len(p.Chains) - 1, f.CyclesPerPacket})
		if demand := p.Task(len(p.Functions) - 1).Demand(); demand > fullLoad {
			return f.Place.Errorf("%q is short of %s: it needs %.4g, and a function runs on one; split its chain's packets among several chains", f.Name, p.Amount(demand-1), demand)
		}
	}
	return nil
}
