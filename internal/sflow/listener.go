package sflow

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/autopilot/autopilot/fabric"
)

const (
	maxDatagramBytes = 1 << 16
	// socketBufferBytes holds what arrives while Talkers has the table.
	socketBufferBytes = 8 << 20
	retryPause        = 10 * time.Millisecond
)

// A Listener feeds a [Table] from a UDP socket. It is safe for concurrent use.
// sFlow has no authentication: whoever can reach the socket is believed.
type Listener struct {
	conn  *net.UDPConn
	done  chan struct{}
	mutex sync.Mutex
	table *Table
}

// Listen serves an address such as 127.0.0.1:6343 until Close.
func Listen(address string, topology *fabric.Topology, window time.Duration) (*Listener, error) {
	if window <= 0 {
		return nil, fmt.Errorf("the sFlow window is %v; give a time such as 30s", window)
	}
	conn, err := bind(address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for sFlow (%w); give an address of this machine and a free port, such as 127.0.0.1:6343", err)
	}
	_ = conn.SetReadBuffer(socketBufferBytes) // with less, more datagrams count as lost
	l := &Listener{conn: conn, done: make(chan struct{}), table: newTable(topology, window)}
	go l.serve()
	return l, nil
}

func bind(address string) (*net.UDPConn, error) {
	if _, _, err := net.SplitHostPort(address); err != nil { // an empty address would mean every interface
		return nil, err
	}
	local, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	return net.ListenUDP("udp", local)
}

func (l *Listener) serve() {
	defer close(l.done)
	buffer := make([]byte, maxDatagramBytes)
	for {
		length, sender, err := l.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryPause)
			continue
		}
		l.mutex.Lock()
		l.table.Add(time.Now(), sender.Addr(), buffer[:length])
		l.mutex.Unlock()
	}
}

// Address is where it listens, with the port that was chosen if the given one was 0.
func (l *Listener) Address() string { return l.conn.LocalAddr().String() }

// Talkers is [Table.Talkers]. now comes from time.Now.
func (l *Listener) Talkers(now time.Time) []Talker {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.table.Talkers(now)
}

// Stats is [Table.Stats].
func (l *Listener) Stats() Stats {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.table.Stats()
}

// Close stops listening. What was heard can still be read.
func (l *Listener) Close() error {
	err := l.conn.Close()
	<-l.done
	return err
}
