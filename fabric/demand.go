package fabric

import "cmp"

// A Pair is an ordered pair of nodes.
type Pair struct{ Src, Dst NodeID }

// Compare orders pairs by source, then destination.
func (p Pair) Compare(other Pair) int {
	return cmp.Or(cmp.Compare(p.Src, other.Src), cmp.Compare(p.Dst, other.Dst))
}

// Demands is a series of traffic matrices over the same pairs, oldest first.
// Rows[t][i] is what Pairs[i] offers at step t.
type Demands struct {
	Pairs []Pair
	Rows  [][]BitRate
}
