package agent

import (
	"fmt"
	"net"
	"sync/atomic"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/linuxroute"
)

type linuxKernel struct {
	*linuxroute.Table
	handle *netlink.Handle
	events *nl.NetlinkSocket
	closed atomic.Bool
}

func openKernel(owner linuxroute.Owner) (kernel, error) {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("opening netlink: %w", err)
	}
	// netlink.LinkSubscribe would end for good at the first overflow.
	events, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK)
	if err != nil {
		handle.Close()
		return nil, fmt.Errorf("subscribing to netlink: %w", err)
	}
	return &linuxKernel{Table: linuxroute.New(handle, owner), handle: handle, events: events}, nil
}

func (k *linuxKernel) awaitPortChange() bool {
	_, _, _ = k.events.Receive() // an overflow means what a message does: look again
	return !k.closed.Load()
}

func (k *linuxKernel) close() {
	k.closed.Store(true)
	k.events.Close()
	k.handle.Close()
}

func (k *linuxKernel) ports() ([]port, error) {
	links, err := linuxroute.Dump(k.handle.LinkList)
	if err != nil {
		return nil, fmt.Errorf("reading the kernel's interfaces: %w", err)
	}
	var ports []port
	for _, link := range links {
		attributes := link.Attrs()
		if attributes.Flags&net.FlagLoopback != 0 {
			continue
		}
		p := port{name: attributes.Name, index: attributes.Index, enabled: attributes.Flags&net.FlagUp != 0, status: operStatus(attributes)}
		if s := attributes.Statistics; s != nil {
			p.counters = []counter{
				{"in-octets", s.RxBytes}, {"in-pkts", s.RxPackets}, {"in-discards", s.RxDropped}, {"in-errors", s.RxErrors}, {"in-fcs-errors", s.RxCrcErrors},
				{"out-octets", s.TxBytes}, {"out-pkts", s.TxPackets}, {"out-discards", s.TxDropped}, {"out-errors", s.TxErrors},
			}
		}
		ports = append(ports, p)
	}
	return ports, nil
}

func operStatus(link *netlink.LinkAttrs) string {
	switch link.OperState {
	case netlink.OperLowerLayerDown:
		return "LOWER_LAYER_DOWN"
	case netlink.OperDormant:
		return "DORMANT"
	case netlink.OperTesting:
		return "TESTING"
	case netlink.OperNotPresent:
		return "NOT_PRESENT"
	}
	// Many drivers leave the state unknown, but all have these flags.
	return gnmitarget.UpOrDown(link.RawFlags&unix.IFF_RUNNING != 0 && link.RawFlags&unix.IFF_LOWER_UP != 0)
}
