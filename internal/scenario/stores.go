package scenario

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/kvcache"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const (
	maxServers = 1024
	// maxSamples bounds the queries that are drawn for one interval.
	maxSamples = 1e6
)

type storeSpec struct {
	Place         input.Place      `yaml:"-"`
	Name          name             `yaml:"name"`
	Designs       []name           `yaml:"designs"`
	Servers       []name           `yaml:"servers"`
	Clients       []name           `yaml:"clients"`
	Partitions    yamlfile.At[int] `yaml:"partitions"`
	PartitionRate number           `yaml:"partition_queries_per_s"`
	Offered       number           `yaml:"queries_per_s"`
	HostDelay     duration         `yaml:"host_delay"`
	Keys          number           `yaml:"keys"`
	Skew          number           `yaml:"skew"`
	Writes        number           `yaml:"writes"`
	EvenWrites    bool             `yaml:"even_writes"`
	Key           size             `yaml:"key"`
	Value         size             `yaml:"value"`
	Moves         *struct {
		Place input.Place      `yaml:"-"`
		Keys  yamlfile.At[int] `yaml:"keys"`
		Every duration         `yaml:"every"`
	} `yaml:"moves"`
	Cache struct {
		Items       yamlfile.At[int] `yaml:"items"`
		MaxItems    yamlfile.At[int] `yaml:"max_items"`
		Host        name             `yaml:"host"`
		HostRate    number           `yaml:"host_queries_per_s"`
		SwitchRate  number           `yaml:"switch_queries_per_s"`
		SwitchKey   size             `yaml:"switch_key"`
		SwitchValue size             `yaml:"switch_value"`
	} `yaml:"cache"`
	Policy struct {
		Place       input.Place      `yaml:"-"`
		Interval    duration         `yaml:"interval"`
		Samples     number           `yaml:"samples_per_s"`
		Updates     number           `yaml:"updates_per_s"`
		SketchWidth yamlfile.At[int] `yaml:"sketch_width"`
		Threshold   yamlfile.At[int] `yaml:"threshold"`
		Memory      number           `yaml:"memory"`
		Tolerance   number           `yaml:"tolerance"`
	} `yaml:"policy"`
}

func (r *serviceReader) store(spec *storeSpec) kvcache.Store {
	s := kvcache.DefaultStore()
	s.Name, s.Designs = spec.Name.Value, chosen(r, "design", spec.Designs, kvcache.Designs())
	s.Servers, s.Clients = r.nics("servers", spec.Servers, maxServers), r.nics("clients", spec.Clients, maxClients)
	override(&r.overrides, &s.Partitions, "partitions", spec.Partitions, 1, 256)
	override(&r.overrides, &s.PartitionPerSecond, "partition_queries_per_s", spec.PartitionRate, 1, 1e12)
	override(&r.overrides, &s.OfferedPerSecond, "queries_per_s", spec.Offered, 1, 1e12)
	override(&r.overrides, &s.HostDelay, "host_delay", spec.HostDelay, 0, 1)
	override(&r.overrides, &s.Key, "key", spec.Key, 1, 1000)
	override(&r.overrides, &s.Value, "value", spec.Value, 1, 1e6)
	r.storeWorkload(spec, &s.Workload)
	r.storeCache(spec, &s)
	r.storePolicy(spec, &s.Policy)
	return s
}

func (r *serviceReader) storeWorkload(spec *storeSpec, w *kvcache.Workload) {
	keys := float64(w.Keys)
	if override(&r.overrides, &keys, "keys", spec.Keys, 1, 1e12); keys != math.Trunc(keys) {
		r.failf(spec.Keys.Place, "keys is %v; give a whole number", keys)
	}
	w.Keys, w.EvenWrite = uint64(keys), spec.EvenWrites
	override(&r.overrides, &w.Skew, "skew", spec.Skew, 0, 3)
	override(&r.overrides, &w.Writes, "writes", spec.Writes, 0, 1)
	if moves := spec.Moves; moves != nil {
		if !moves.Keys.Given() || !moves.Every.Given() {
			r.failf(moves.Place, "moves is incomplete; write it like {keys: 200, every: 10s}")
		}
		override(&r.overrides, &w.MoveKeys, "moves.keys", moves.Keys, 0, int(min(keys-1, 1e6)))
		override(&r.overrides, &w.MoveEvery, "moves.every", moves.Every, 1e-3, 86400)
	}
}

func (r *serviceReader) storeCache(spec *storeSpec, s *kvcache.Store) {
	cache := &spec.Cache
	override(&r.overrides, &s.MaxItems, "cache.max_items", cache.MaxItems, 1, kvcache.MaxItems)
	override(&r.overrides, &s.Items, "cache.items, which cache.max_items bounds,", cache.Items, 1, s.MaxItems)
	override(&r.overrides, &s.CacheHostPerSecond, "cache.host_queries_per_s", cache.HostRate, 1, 1e12)
	override(&r.overrides, &s.SwitchPerSecond, "cache.switch_queries_per_s", cache.SwitchRate, 1, 1e12)
	override(&r.overrides, &s.SwitchKey, "cache.switch_key", cache.SwitchKey, 1, 1000)
	override(&r.overrides, &s.SwitchValue, "cache.switch_value", cache.SwitchValue, 1, 1e6)
	if s.HasCacheHost = cache.Host.Given(); s.HasCacheHost {
		s.CacheHost = r.nics("cache.host", []name{cache.Host}, 1)[0]
	}
}

func (r *serviceReader) storePolicy(spec *storeSpec, p *kvcache.Policy) {
	given := &spec.Policy
	override(&r.overrides, &p.Interval, "policy.interval", given.Interval, 1e-3, 60)
	override(&r.overrides, &p.SamplesPerSecond, "policy.samples_per_s", given.Samples, 1, 1e9)
	override(&r.overrides, &p.UpdatesPerSecond, "policy.updates_per_s", given.Updates, 1, 1e7)
	override(&r.overrides, &p.SketchWidth, "policy.sketch_width", given.SketchWidth, 16, 1<<20)
	override(&r.overrides, &p.Threshold, "policy.threshold", given.Threshold, 1, math.MaxUint16)
	override(&r.overrides, &p.Memory, "policy.memory", given.Memory, 0, 0.99)
	override(&r.overrides, &p.Tolerance, "policy.tolerance", given.Tolerance, 0, 0.9)
	if samples := p.SamplesPerSecond * float64(p.Interval); samples > maxSamples {
		r.failf(given.Place, "the policy would sample %.0f queries in an interval, past the limit of %.0f; lower samples_per_s, or the interval to %v", samples, maxSamples, fabric.Seconds(maxSamples/p.SamplesPerSecond))
	}
}
