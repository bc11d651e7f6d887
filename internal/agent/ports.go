package agent

import (
	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

var interfaces = gnmitree.Must("/interfaces")

// A port is a network interface at one moment.
type port struct {
	name     string
	index    int
	enabled  bool
	status   string // OpenConfig's oper-status
	counters []counter
}

type counter struct {
	name  string
	value uint64
}

func (p port) list(l *gnmitarget.Listing) {
	entry := interfaces.Entry("interface", p.name)
	if !l.Pattern.Meets(entry) {
		return
	}
	l.Text(entry.Down("state/name"), p.name)
	l.Fixed(entry.Down("state/ifindex"), gnmitree.Uint(uint64(p.index)))
	l.Text(entry.Down("state/admin-status"), gnmitarget.UpOrDown(p.enabled))
	l.Text(entry.Down("state/oper-status"), p.status)
	for _, c := range p.counters {
		l.Fixed(entry.Down("state/counters/"+c.name), gnmitree.Uint(c.value))
	}
}
