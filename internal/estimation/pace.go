package estimation

import (
	"math"
	"slices"
)

const (
	// paceChange is by how much a job's rate must change for the samples before that to be left out.
	paceChange = 0.08
	// listedTooSmall is by how many times a list may understate a volume.
	listedTooSmall = 3
)

// likelyVolume bounds an iteration's bytes where they were not found: by the list, and by how much the counts of neighbouring intervals differ.
func (t *trace) likelyVolume() float64 {
	bends := []float64{0}
	for i := 2; i < len(t.bytes); i++ {
		bends = append(bends, math.Abs(t.bytes[i]-2*t.bytes[i-1]+t.bytes[i-2]))
	}
	slices.Sort(bends)
	return max(listedTooSmall*t.volume, 2*bends[len(bends)/2])
}

// sincePaceChanged drops what came before the last change in the counter's rate. At a steady pace it stays within one iteration's volume of a straight line.
func (t *trace) sincePaceChanged(volume float64) *trace {
	rate := func(from, to int) float64 { return (t.bytes[to] - t.bytes[from]) / (t.at[to] - t.at[from]) }
	first, last := 0, len(t.at)-1
	for {
		split, widest := 0, 1.2*volume
		for i := first + 1; i < last; i++ {
			if gap := math.Abs(t.bytes[i] - t.bytes[first] - rate(first, last)*(t.at[i]-t.at[first])); gap > widest {
				split, widest = i, gap
			}
		}
		if split == 0 || math.Abs(rate(split, last)-rate(first, split)) < paceChange*max(rate(split, last), rate(first, split)) {
			return &trace{nic: t.nic, volume: t.volume, at: t.at[first:], bytes: t.bytes[first:]}
		}
		first = split
	}
}
