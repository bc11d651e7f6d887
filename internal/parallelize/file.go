package parallelize

import (
	"cmp"
	"slices"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/circuits"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/optical"
	"github.com/autopilot/autopilot/internal/training"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const (
	maxOperators = 1024
	maxPorts     = 64
)

type document struct {
	Place     input.Place         `yaml:"-"`
	Version   yamlfile.At[int]    `yaml:"version"`
	Name      string              `yaml:"name"`
	Model     yamlfile.At[string] `yaml:"model"`
	Operators []operatorSpec      `yaml:"operators"`
	GPUs      yamlfile.At[int]    `yaml:"gpus"`
	GPU       struct {
		TFLOPS yamlfile.At[float64]        `yaml:"tflops"`
		Memory yamlfile.At[fabric.Bytes]   `yaml:"memory"`
		Launch yamlfile.At[fabric.Seconds] `yaml:"launch"`
	} `yaml:"gpu"`
	Fabric struct {
		Kind        yamlfile.At[string]         `yaml:"kind"`
		Rate        yamlfile.At[fabric.BitRate] `yaml:"rate"`
		Ports       yamlfile.At[int]            `yaml:"ports"`
		Latency     yamlfile.At[fabric.Seconds] `yaml:"latency"`
		Reconfigure yamlfile.At[fabric.Seconds] `yaml:"reconfigure"`
		ServerGPUs  yamlfile.At[int]            `yaml:"server_gpus"`
		ServerRate  yamlfile.At[fabric.BitRate] `yaml:"server_rate"`
		Radix       yamlfile.At[int]            `yaml:"radix"`
	} `yaml:"fabric"`
	Prices struct {
		NIC         yamlfile.At[float64] `yaml:"nic"`
		Transceiver yamlfile.At[float64] `yaml:"transceiver"`
		SwitchPort  yamlfile.At[float64] `yaml:"switch_port"`
		OpticalPort yamlfile.At[float64] `yaml:"optical_port"`
		PanelPort   yamlfile.At[float64] `yaml:"panel_port"`
	} `yaml:"prices"`
	Accuracy struct {
		Curve           yamlfile.At[string]  `yaml:"curve"`
		CriticalBatch   yamlfile.At[float64] `yaml:"critical_batch"`
		LeastIterations yamlfile.At[float64] `yaml:"least_iterations"`
	} `yaml:"accuracy"`
	Fixed struct {
		Batch    yamlfile.At[int] `yaml:"batch"`
		Data     yamlfile.At[int] `yaml:"data"`
		Tensor   yamlfile.At[int] `yaml:"tensor"`
		Pipeline yamlfile.At[int] `yaml:"pipeline"`
	} `yaml:"fixed"`
}

type operatorSpec struct {
	Place      input.Place               `yaml:"-"`
	Name       string                    `yaml:"name"`
	Inputs     yamlfile.At[[]string]     `yaml:"inputs"`
	FLOPs      yamlfile.At[float64]      `yaml:"flops"`
	Parameters yamlfile.At[float64]      `yaml:"parameters"`
	Output     yamlfile.At[fabric.Bytes] `yaml:"output"`
	Stored     yamlfile.At[fabric.Bytes] `yaml:"stored"`
	Pieces     yamlfile.At[int]          `yaml:"pieces"`
}

// within gives a value or its default, and keeps the first fault in err.
func within[T ~int | ~int64 | ~float64](err *error, name string, value yamlfile.At[T], fallback, least, most T) T {
	if inside := value.Value >= least && value.Value <= most; value.Given() && !inside {
		*err = cmp.Or(*err, value.Place.Errorf("%s is %v; give %v to %v", name, value.Value, least, most))
	}
	return value.Or(fallback)
}

// Problems is [yamlfile.Problems] for a training problem.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[document](path, text, []string{"version", "model", "operators"}, func(edits ...yamlfile.Edit) error {
		_, err := Parse(path, text, edits...)
		return err
	})
}

// Schema is the JSON Schema of a training problem.
func Schema() []byte {
	return yamlfile.Schema[document]("A training problem, for autopilot parallelize")
}

// Parse reads a problem, after some edits.
func Parse(name string, text []byte, edits ...yamlfile.Edit) (*Problem, error) {
	var d document
	if err := yamlfile.Decode(name, text, &d, edits...); err != nil {
		return nil, err
	}
	file := input.Place{File: name}
	err := yamlfile.CheckVersion(d.Version, file, "training problem")
	p := &Problem{Name: cmp.Or(d.Name, d.Model.Value, name), Files: []string{name}}
	f, prices := &d.Fabric, &d.Prices
	p.GPU = GPU{
		1e12 * within(&err, "tflops", d.GPU.TFLOPS, 400, 0.001, 1e6), within(&err, "memory", d.GPU.Memory, 80e9, 1e6, 1e15), within(&err, "launch", d.GPU.Launch, 10e-6, 0, 1),
	}
	p.Fabric = optical.Fabric{
		Kind: optical.Kind(strings.ToLower(f.Kind.Or(string(optical.OCS)))), GPUs: within(&err, "gpus", d.GPUs, 1024, 1, circuits.MaxNodes),
		Rate: within(&err, "rate", f.Rate, 1024e9, 1e6, 1e15), Ports: within(&err, "ports", f.Ports, 0, 1, maxPorts),
		Latency: within(&err, "latency", f.Latency, 1e-6, 0, 1), Reconfigure: f.Reconfigure.Or(circuits.SwitchOutage),
		ServerGPUs: within(&err, "server_gpus", f.ServerGPUs, 8, 1, circuits.MaxNodes), ServerRate: within(&err, "server_rate", f.ServerRate, 400e9, 1e6, 1e15),
	}
	if !slices.Contains(optical.Kinds(), p.Fabric.Kind) {
		err = cmp.Or(err, f.Kind.Place.Errorf("there is no fabric %.40q; use one of %v", f.Kind.Value, optical.Kinds()))
	}
	p.Prices = optical.Prices{
		NIC: within(&err, "nic", prices.NIC, 700, 0, 1e6), Transceiver: within(&err, "transceiver", prices.Transceiver, 100, 1, 1e6),
		SwitchPort: within(&err, "switch_port", prices.SwitchPort, 200, 0, 1e6), OpticalPort: within(&err, "optical_port", prices.OpticalPort, 500, 0, 1e6),
		PanelPort: within(&err, "panel_port", prices.PanelPort, 100, 0, 1e6), Radix: within(&err, "radix", f.Radix, 64, 4, 4096),
	}
	degree := func(name string, value yamlfile.At[int]) int { return within(&err, name, value, 0, 1, p.Fabric.GPUs) }
	p.Fixed = Fixed{within(&err, "batch", d.Fixed.Batch, 0, 1, maxBatch), degree("data", d.Fixed.Data), degree("tensor", d.Fixed.Tensor), degree("pipeline", d.Fixed.Pipeline)}
	p.Accuracy = noiseCurve(within(&err, "critical_batch", d.Accuracy.CriticalBatch, 1024, 1, maxBatch), within(&err, "least_iterations", d.Accuracy.LeastIterations, 50_000, 1, 1e12))
	if curve := d.Accuracy.Curve; err == nil && curve.Given() {
		path := curve.Place.Resolve(curve.Value)
		p.Files = append(p.Files, path)
		p.Accuracy, err = readCurve(path, curve.Place)
	}
	if err == nil {
		p.Operators, err = d.operators(file)
	}
	return p, err
}

func (d *document) operators(file input.Place) ([]Operator, error) {
	switch {
	case d.Model.Given() == (len(d.Operators) > 0):
		return nil, cmp.Or(d.Model.Place, file).Errorf("there must be one model; give either a preset, as in model: megatron-18b, or `operators`")
	case len(d.Operators) > maxOperators:
		return nil, d.Operators[maxOperators].Place.Errorf("there are more than %d operators; merge some", maxOperators)
	case !d.Model.Given():
		return sortOperators(d.Operators)
	}
	model, others := training.FindModel(d.Model.Value)
	if others != nil {
		return nil, d.Model.Place.Errorf("there is no model %.40q; use one of %s", d.Model.Value, strings.Join(others, ", "))
	}
	return presetOperators(model), nil
}

// sortOperators puts each after its inputs, and otherwise keeps their order.
func sortOperators(specs []operatorSpec) (ops []Operator, err error) {
	var names []string
	for _, s := range specs {
		if s.Name == "" || slices.Contains(names, s.Name) {
			return nil, s.Place.Errorf("the operator has no name of its own; give it one")
		}
		names = append(names, s.Name)
	}
	const entered = -1
	sorted := map[int]int{}
	var visit func(i int) int
	visit = func(i int) int {
		s := &specs[i]
		if at, seen := sorted[i]; seen {
			if at == entered {
				err = cmp.Or(err, s.Place.Errorf("%.40q depends on its own output; correct the `inputs`", s.Name))
			}
			return at
		}
		sorted[i] = entered
		if !s.FLOPs.Given() || !s.Output.Given() {
			err = cmp.Or(err, s.Place.Errorf("%.40q lacks `flops` or `output`; give both, for one sample's forward pass", s.Name))
		}
		op := Operator{
			Name: s.Name, FLOPs: within(&err, "flops", s.FLOPs, 0, 1, 1e18), Parameters: within(&err, "parameters", s.Parameters, 0, 0, 1e14),
			OutputBytes: float64(s.Output.Value), StoredBytes: float64(s.Stored.Or(s.Output.Value)), Pieces: within(&err, "pieces", s.Pieces, 1, 1, 1<<20),
		}
		for _, name := range s.Inputs.Or(names[max(i-1, 0):i]) {
			if from := slices.Index(names, name); from >= 0 {
				op.Inputs = append(op.Inputs, visit(from))
			} else {
				err = cmp.Or(err, s.Inputs.Place.Errorf("there is no operator %.40q; did you mean %.40q?", name, input.Nearest(name, names)))
			}
		}
		sorted[i], ops = len(ops), append(ops, op)
		return sorted[i]
	}
	for i := range specs {
		visit(i)
	}
	return ops, err
}
