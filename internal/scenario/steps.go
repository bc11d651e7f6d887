package scenario

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

type stepSpec struct {
	Place           input.Place          `yaml:"-"`
	Compute         *fabric.Seconds      `yaml:"compute,omitempty"`
	AllReduce       *allReduceSpec       `yaml:"allreduce,omitempty"`
	ParameterServer *parameterServerSpec `yaml:"parameter_server,omitempty"`
}

type allReduceSpec struct {
	Size    fabric.Bytes        `yaml:"size"`
	Pattern yamlfile.At[string] `yaml:"pattern,omitempty"`
}

func (allReduceSpec) ShorthandKey() string { return "size" }

type parameterServerSpec struct {
	Size      fabric.Bytes        `yaml:"size"`
	Server    yamlfile.At[string] `yaml:"server"`
	Aggregate bool                `yaml:"aggregate,omitempty"`
	Multicast bool                `yaml:"multicast,omitempty"`
}

func (spec *jobSpec) servers() []yamlfile.At[string] {
	var names []yamlfile.At[string]
	for _, step := range spec.Steps {
		if ps := step.ParameterServer; ps != nil && ps.Server.Given() {
			names = append(names, ps.Server)
		}
	}
	return names
}

// A jobBuilder turns a job's steps into a chain of operations.
type jobBuilder struct {
	topology *fabric.Topology
	nextGPU  []int // by host, shared between jobs
	job      fabric.Job
	workers  []int
}

func (b *jobBuilder) build(spec *jobSpec, table *routing.Table) error {
	taken := map[fabric.HostID]int{}
	for rank, name := range spec.Hosts {
		host, err := findHost(b.topology, name)
		if err != nil {
			return err
		}
		gpus := b.topology.Hosts[host].GPUs
		if taken[host]++; taken[host] > gpus {
			return name.Place.Errorf("job %q names host %q %d times but it has %d GPUs; name it once for each GPU at most", spec.Name, name.Value, taken[host], gpus)
		}
		// Once a host's GPUs are all taken, further jobs share them.
		b.job.Ranks = append(b.job.Ranks, fabric.Rank{Host: host, GPU: int32(b.nextGPU[host] % gpus)})
		b.nextGPU[host]++
		b.workers = append(b.workers, rank)
	}
	for i, step := range spec.Steps {
		op, err := b.op(step)
		if err != nil {
			return err
		}
		if i > 0 {
			op.After = []int{i - 1}
		}
		b.job.Ops = append(b.job.Ops, op)
	}
	return b.check(spec, table)
}

func (b *jobBuilder) op(step stepSpec) (fabric.Op, error) {
	var ops []fabric.Op
	if step.Compute != nil {
		ops = append(ops, fabric.Op{Kind: fabric.Compute, Duration: *step.Compute})
	}
	if spec := step.AllReduce; spec != nil {
		if spec.Pattern.Or("ring") != "ring" {
			return fabric.Op{}, spec.Pattern.Place.Errorf("there is no pattern %.40q; use ring", spec.Pattern.Value)
		}
		ops = append(ops, fabric.Op{Kind: fabric.AllReduce, Size: spec.Size, Group: b.workers})
	}
	if spec := step.ParameterServer; spec != nil {
		if !spec.Server.Given() {
			return fabric.Op{}, step.Place.Errorf("parameter_server has no `server`; name the host that holds the model")
		}
		host, err := findHost(b.topology, spec.Server)
		if err != nil {
			return fabric.Op{}, err
		}
		b.job.Ranks = append(b.job.Ranks, fabric.Rank{Host: host})
		ops = append(ops, fabric.Op{
			Kind: fabric.ParameterServer, Size: spec.Size, Group: b.workers, Servers: []int{len(b.job.Ranks) - 1},
			Aggregate: spec.Aggregate, Multicast: spec.Multicast,
		})
	}
	if len(ops) != 1 {
		return fabric.Op{}, step.Place.Errorf("a step has %d operations; give each of compute, allreduce and parameter_server its own dash and a value", len(ops))
	}
	if ops[0].Kind != fabric.Compute && ops[0].Size == 0 {
		return fabric.Op{}, step.Place.Errorf("the step has no `size`; give one such as 528MB")
	}
	return ops[0], nil
}

// check refuses a job that could never finish an iteration, or would finish it in no time.
func (b *jobBuilder) check(spec *jobSpec, table *routing.Table) error {
	if len(spec.Steps) == 0 {
		return spec.Place.Errorf("job %q has no `steps`; give one iteration, such as [{compute: 100ms}, {allreduce: {size: 528MB}}]", spec.Name)
	}
	if err := b.job.Check(b.topology); err != nil {
		return spec.Place.Wrap(err)
	}
	program := workload.Compile(&b.job)
	streams := program.Streams(b.topology)
	for _, stream := range streams {
		if !table.Reachable(stream.Src, stream.Dst) {
			return spec.Place.Errorf("job %q sends from %q to %q, which is unreachable from there; add links that join them through switches",
				spec.Name, b.topology.Nodes[stream.Src].Name, b.topology.Nodes[stream.Dst].Name)
		}
	}
	if len(streams) == 0 && !slices.ContainsFunc(program.Tasks, func(t workload.Task) bool { return t.Delay > 0 }) {
		return spec.Place.Errorf("job %q neither computes nor uses the fabric; give it a compute step or a second host", spec.Name)
	}
	return nil
}
