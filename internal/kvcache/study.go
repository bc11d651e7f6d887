package kvcache

import (
	"fmt"
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/transit"
)

// A Study answers for one store on any network. It remembers what does not depend on that, and is not safe for concurrent use.
type Study struct {
	*Store
	*history
}

// A history is what follows from the workload, the policy and the number of partitions.
type history struct {
	seed       uint64
	partitions int
	popularity *popularity
	uncached   map[uint64][]float64 // by the keys moved
	frames     map[int][]frame      // by size
	ranking    *frame
}

// NewStudy takes the seed of the hash that partitions the keys, and of the sampled queries.
func NewStudy(store *Store, seed uint64) *Study {
	return &Study{store, &history{
		seed: seed, partitions: len(store.Servers) * store.Partitions, popularity: newPopularity(store.Workload.Keys, store.Workload.Skew),
		uncached: map[uint64][]float64{}, frames: map[int][]frame{},
	}}
}

// For gives the study of another store, which shares the work of this one if it can.
func (s *Study) For(store *Store) *Study {
	if store.Workload == s.Workload && store.Policy == s.Policy && store.MaxItems == s.MaxItems && len(store.Servers)*store.Partitions == s.partitions {
		return &Study{store, s.history}
	}
	return NewStudy(store, s.seed)
}

func (s *Study) hotKey(key, moved uint64) hotKey {
	share, w := s.popularity.share(s.popularity.rankOf(key, moved)), s.Workload
	hot := hotKey{int(routing.Mix(^s.seed, key) % uint64(s.partitions)), (1 - w.Writes) * share, w.Writes * share}
	if w.EvenWrite {
		hot.writes = w.Writes / float64(w.Keys)
	}
	return hot
}

// shares gives each partition's part of the queries when nothing is cached.
func (s *Study) shares(moved uint64) []float64 {
	if s.uncached[moved] == nil {
		shares, left := make([]float64, s.partitions), 1.0
		for rank := range uint64(len(s.popularity.cumulative)) {
			key := s.hotKey(s.popularity.keyAt(rank, moved), moved)
			shares[key.partition] += key.reads + key.writes
			left -= key.reads + key.writes
		}
		for i := range shares {
			shares[i] += max(left, 0) / float64(s.partitions)
		}
		s.uncached[moved] = shares
	}
	return s.uncached[moved]
}

// usable gives the design's layout or, with the reason, one without a cache.
func (s *Study) usable(network *transit.Network, design Design) (_ *layout, fallback string) {
	switch {
	case design == NetCache && (s.Key > s.SwitchKey || s.Value > s.SwitchValue):
		fallback = fmt.Sprintf("a switch holds keys of up to %v and values of up to %v, and these are %v and %v", s.SwitchKey, s.SwitchValue, s.Key, s.Value)
	case (design == SwitchKV || design == LookAside) && !s.HasCacheHost:
		fallback = "the store names no cache.host"
	default:
		l := s.lay(network, design)
		if !l.cacheCutOff || l.cutOff {
			return l, ""
		}
		fallback = "the cache is out of reach"
	}
	return s.lay(network, None), fallback
}

// Sizes are those that the policy considers: 1, 2 and 5 times the powers of ten, and the largest.
func (s *Study) Sizes() (sizes []int) {
	for power := 1; power < s.MaxItems; power *= 10 {
		for _, factor := range []int{1, 2, 5} {
			if factor*power < s.MaxItems {
				sizes = append(sizes, factor*power)
			}
		}
	}
	return append(sizes, s.MaxItems)
}

// Size is the policy's choice: the fewest of the keys that the sketch finds hottest, perhaps none, which come within the
// tolerance of the best throughput. It samples other queries than Evaluate does.
func (s *Study) Size(network *transit.Network, design Design) int {
	l, _ := s.usable(network, design)
	if l.design == None || l.cutOff {
		return 0
	}
	if s.ranking == nil {
		s.ranking = &track(s.Workload, s.popularity, s.Policy, s.MaxItems, 0, ^s.seed)[0]
	}
	sizes, best := append([]int{0}, s.Sizes()...), 0.0
	rates := make([]float64, len(sizes))
	for i, size := range sizes {
		rates[i], _, _ = l.saturate(s.shares(0), s.hotKeys(frame{keys: s.ranking.keys[:min(size, len(s.ranking.keys))]}))
		best = max(best, rates[i])
	}
	chosen := 0
	for rates[chosen] < best*(1-s.Policy.Tolerance) {
		chosen++
	}
	return sizes[chosen]
}

// Deployed is the size that the store states, or else the policy's.
func (s *Study) Deployed(network *transit.Network, design Design) int {
	if s.Items > 0 {
		return s.Items
	}
	return s.Size(network, design)
}

func (s *Study) hotKeys(f frame) []hotKey {
	hot := make([]hotKey, len(f.keys))
	for i, key := range f.keys {
		hot[i] = s.hotKey(key, f.moved)
	}
	return hot
}

// A Picker says which keys a cache holds.
type Picker int

// The pickers. Only Sketched could be built; the others are told the true popularity.
const (
	Sketched Picker = iota // those that the policy finds
	Ideal                  // always the hottest
	Fixed                  // the hottest before the first move, for ever
	Settled                // the hottest, with the hot set held still
)

func (s *Study) framesOf(picker Picker, size int) []frame {
	hottest := func(moved uint64) []uint64 {
		keys := make([]uint64, min(uint64(size), s.Workload.Keys))
		for rank := range keys {
			keys[rank] = s.popularity.keyAt(uint64(rank), moved)
		}
		return keys
	}
	if picker == Settled {
		return []frame{{keys: hottest(0), lasts: 1}}
	}
	if s.frames[size] == nil {
		policy := s.Policy
		if size == 0 {
			policy.SamplesPerSecond = 0
		}
		s.frames[size] = track(s.Workload, s.popularity, policy, size, measured, s.seed)
	}
	if picker == Sketched {
		return s.frames[size]
	}
	var frames []frame
	for _, f := range s.frames[size] {
		if f.keys, f.updates = hottest(0), 0; picker == Ideal {
			f.keys = hottest(f.moved)
		}
		frames = append(frames, f)
	}
	return frames
}

// Offered is the rate at which latency is given.
func (s *Study) Offered(network *transit.Network) float64 {
	if s.OfferedPerSecond > 0 {
		return s.OfferedPerSecond
	}
	return s.Evaluate(network, None, 0, Sketched, 0).QueriesPerSecond / 2
}

// Evaluate gives the figures of a design with a cache of some size, and the latencies at an offered rate.
func (s *Study) Evaluate(network *transit.Network, design Design, size int, picker Picker, offeredPerSecond float64) Result {
	l, fallback := s.usable(network, design)
	if l.design == None {
		size = 0
	}
	r := Result{Items: size, Fallback: fallback, Latency: never, HitLatency: never, MissLatency: never}
	if l.cutOff {
		r.Bottleneck, r.Fallback = "a client cannot reach a server", ""
		return r
	}
	frames, total := s.framesOf(picker, size), fabric.Seconds(0)
	for _, f := range frames {
		total += f.lasts
	}
	r.WorstPerSecond = math.Inf(1)
	for i, f := range frames {
		hot, weight := s.hotKeys(f), float64(f.lasts/total)
		perSecond, d, bottleneck := l.saturate(s.shares(f.moved), hot)
		r.QueriesPerSecond, r.WorstPerSecond = r.QueriesPerSecond+weight*perSecond, min(r.WorstPerSecond, perSecond)
		r.UpdatesPerSecond, r.Bottleneck = r.UpdatesPerSecond+weight*f.updates, bottleneck
		for _, hits := range d.hits {
			r.Hits += weight * hits
		}
		if i == len(frames)-1 {
			r.Latency, r.HitLatency, r.MissLatency = l.latency(l.spread(s.shares(f.moved), hot, offeredPerSecond), offeredPerSecond)
		}
	}
	return r
}
