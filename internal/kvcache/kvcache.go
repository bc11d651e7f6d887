// Package kvcache models a partitioned key-value store under skewed load, with a small cache in its switches or beside
// them, and the policy that sizes and fills that cache. docs/caching.md has the model.
package kvcache

import "github.com/autopilot/autopilot/fabric"

// A Design says where the cache is.
type Design string

// The designs.
const (
	None      Design = "none"
	LookAside Design = "look-aside" // every query asks a cache host first
	SwitchKV  Design = "switchkv"   // switches steer only the hits to that host
	NetCache  Design = "netcache"   // each server's own switch answers
)

// Designs lists them all.
func Designs() []Design { return []Design{None, LookAside, SwitchKV, NetCache} }

// MaxItems is the largest cache.
const MaxItems = 100_000

// A Workload is Zipf's law over keys. Every so often the coldest keys become the hottest.
type Workload struct {
	Keys      uint64
	Skew      float64
	Writes    float64 // the part of the queries
	EvenWrite bool    // writes choose their keys evenly, and not as reads do
	MoveKeys  int
	MoveEvery fabric.Seconds
}

// A Policy is how hot keys are found.
type Policy struct {
	Interval         fabric.Seconds // between the controller's decisions
	SamplesPerSecond float64
	UpdatesPerSecond float64
	SketchWidth      int
	Threshold        int     // the count in one interval at which a key is reported
	Memory           float64 // the part of a cached key's score that outlasts an interval
	Tolerance        float64 // the part of the best throughput that a smaller cache may give up
}

// A Store is servers, their clients and their load.
type Store struct {
	Name             string
	Designs          []Design
	Servers, Clients []fabric.NodeID
	Partitions       int // on each server, each with a core of its own
	Workload         Workload
	Policy           Policy
	Key, Value       fabric.Bytes

	PartitionPerSecond float64
	OfferedPerSecond   float64        // at which latency is given; zero for half of what the store bears without a cache
	HostDelay          fabric.Seconds // in a host's stack, for each message

	Items, MaxItems                     int // in all the caches together; zero Items leaves the size to the policy
	CacheHost                           fabric.NodeID
	HasCacheHost                        bool
	CacheHostPerSecond, SwitchPerSecond float64
	SwitchKey, SwitchValue              fabric.Bytes // the largest that a switch holds
}

// DefaultStore has everything but its members. The switch's limits are NetCache's (Jin et al., SOSP 2017).
func DefaultStore() Store {
	return Store{
		Designs: Designs(), Partitions: 1, Workload: Workload{Keys: 1e6, Skew: 0.99}, Key: 16, Value: 128,
		Policy:             Policy{Interval: 0.1, SamplesPerSecond: 500_000, UpdatesPerSecond: 10_000, SketchWidth: 1 << 16, Threshold: 2, Memory: 0.8, Tolerance: 0.05},
		PartitionPerSecond: 100_000, HostDelay: 5e-6,
		MaxItems: 1 << 16, CacheHostPerSecond: 10e6, SwitchPerSecond: 2e9, SwitchKey: 16, SwitchValue: 128,
	}
}

// A Result is how a design fares. Its figures are means over time.
type Result struct {
	Items int
	// QueriesPerSecond is the most that the store serves before any part of it is full, and zero if it is cut off.
	QueriesPerSecond float64
	WorstPerSecond   float64 // in the worst interval
	Hits             float64 // the part of the queries
	UpdatesPerSecond float64 // of the cache's keys
	// Latencies are at the offered rate, in the last interval, and infinite if that is too much. With no hits, theirs is infinite too.
	Latency, HitLatency, MissLatency fabric.Seconds
	Bottleneck                       string // in the last interval
	Fallback                         string // why there is no cache, if the design cannot be used
}
