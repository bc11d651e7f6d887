package linuxlab

import (
	"context"
	"errors"
	"math"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

const (
	// windowBytes keeps a link busy, and gives connections that collide equal shares of it.
	windowBytes = 16 * payloadBytes
	// lowDelay is the type of service that queues serve first.
	lowDelay = 0x10

	listenPort      = 5000
	firstSourcePort = 10_000
	sourcePorts     = 20_000
	connectTimeout  = 10 * time.Second
)

func (n *namespaces) connect(pair fabric.Pair, number int) (sender, receiver net.Conn, err error) {
	to := netip.AddrPortFrom(n.topology.Nodes[pair.Dst].Prefix.Addr(), listenPort)
	// The seed picks the ports too, so that it makes a difference on kernels whose hash takes none.
	sourcePort := firstSourcePort + (routing.Mix(n.seed, 0)%sourcePorts+uint64(number))%sourcePorts
	from := netip.AddrPortFrom(n.topology.Nodes[pair.Src].Prefix.Addr(), uint16(sourcePort))
	var listener net.Listener
	err = n.within(pair.Dst, func() (err error) {
		config := net.ListenConfig{KeepAlive: -1, Control: setOptions(
			socketOption{unix.IPPROTO_IP, unix.IP_TOS, lowDelay},
			socketOption{unix.SOL_SOCKET, unix.SO_RCVBUF, 2 * windowBytes}, // a buffer that tunes itself would lift the clamp
			socketOption{unix.IPPROTO_TCP, unix.TCP_WINDOW_CLAMP, windowBytes})}
		config.SetMultipathTCP(false)
		listener, err = config.Listen(context.Background(), "tcp4", to.String())
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	err = n.within(pair.Src, func() (err error) {
		dialer := net.Dialer{LocalAddr: net.TCPAddrFromAddrPort(from), Timeout: connectTimeout, KeepAlive: -1, Control: setOptions(
			socketOption{unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, math.MaxInt32})} // it outlasts any outage
		sender, err = dialer.Dial("tcp4", to.String())
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if receiver, err = listener.Accept(); err != nil {
		return nil, nil, errors.Join(err, sender.Close())
	}
	return sender, receiver, nil
}

type socketOption struct{ level, name, value int }

func setOptions(options ...socketOption) func(_, _ string, socket syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) (failures error) {
		err := socket.Control(func(fd uintptr) {
			// With no lingering, a closed socket does not keep its namespace alive to send what it still holds.
			failures = unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
			for _, option := range options {
				failures = errors.Join(failures, unix.SetsockoptInt(int(fd), option.level, option.name, option.value))
			}
		})
		return errors.Join(err, failures)
	}
}
