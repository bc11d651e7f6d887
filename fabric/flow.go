package fabric

// A Flow is one message between two NICs that belongs to no job.
type Flow struct {
	Src, Dst NodeID
	Size     Bytes
	Start    Seconds
	Path     []LinkID // the links that it must take; nil leaves that to the fabric
}
