package namespace

import (
	"errors"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A Namespace is a network of its own, with its loopback up.
type Namespace struct {
	// Netlink acts in the namespace from any goroutine.
	Netlink *netlink.Handle
	file    *os.File
}

// New makes a namespace. That takes CAP_SYS_ADMIN, if only in a user namespace.
func New() (*Namespace, error) {
	n := &Namespace{}
	err := onSpareThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		if n.file, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return err
		}
		if n.Netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
			return errors.Join(err, n.file.Close())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := n.Netlink.LinkSetUp(Port("lo")); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Port stands for an interface in a netlink request.
func Port(name string) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}
}

// Do runs a function in the namespace. The sockets that it opens stay there, but the goroutines that it starts are outside.
func (n *Namespace) Do(do func() error) error {
	return onSpareThread(func() error {
		if err := unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return do()
	})
}

// FD names the namespace in a netlink request.
func (n *Namespace) FD() netlink.NsFd { return netlink.NsFd(n.file.Fd()) }

// Close lets go of the namespace, which ends with its last socket.
func (n *Namespace) Close() {
	n.Netlink.Close()
	_ = n.file.Close() // nothing was written to it
}

// onSpareThread runs a function on a thread that ends with it. No thread then has to find
// its way back, which the root of a user namespace would not be allowed to do.
func onSpareThread(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- do()
			return
		}
		// The main thread cannot end. While it is held here, the next goroutine gets another.
		defer runtime.UnlockOSThread()
		result <- onSpareThread(do)
	}()
	return <-result
}
