package bustest

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/autopilot/autopilot/internal/testenv"
)

const clusterSize = 3

// Servers are the processes of a cluster. Server i is named "n<i>".
type Servers struct {
	URLs []string

	t         testing.TB
	program   string
	arguments [][]string
	running   []*exec.Cmd
}

// Cluster starts three nats-server processes on loopback, and waits until JetStream can keep three copies.
func Cluster(t testing.TB) *Servers {
	t.Helper()
	s := &Servers{t: t, program: testenv.Program(t, "nats-server"), running: make([]*exec.Cmd, clusterSize)}
	var routes []string
	for range clusterSize {
		routes = append(routes, "nats://"+testenv.ReservedAddress(t))
	}
	for i := range clusterSize {
		_, port, _ := net.SplitHostPort(testenv.ReservedAddress(t))
		s.URLs = append(s.URLs, "nats://127.0.0.1:"+port)
		s.arguments = append(s.arguments, []string{
			"--name", fmt.Sprint("n", i), "--addr", "127.0.0.1", "--port", port, "--jetstream", "--store_dir", t.TempDir(),
			"--cluster_name", "test", "--cluster", routes[i], "--routes", strings.Join(routes, ","),
		})
		t.Cleanup(func() { s.Kill(i) })
	}
	for i := range clusterSize {
		s.Restart(i)
	}
	s.await("the cluster", s.probe)
	return s
}

// URL names all the servers, in the form that a client takes.
func (s *Servers) URL() string { return strings.Join(s.URLs, ",") }

// Kill ends a server without warning, if it runs.
func (s *Servers) Kill(i int) {
	if process := s.running[i]; process != nil {
		_ = process.Process.Kill() // it may have ended already
		_ = process.Wait()         // which reports the signal
		s.running[i] = nil
	}
}

// Restart starts a server again with its ports and its store, and waits until it takes clients.
func (s *Servers) Restart(i int) {
	s.t.Helper()
	s.Kill(i)
	process := exec.Command(s.program, s.arguments[i]...)
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.running[i] = process
	s.await(s.URLs[i], func() error {
		conn, err := nats.Connect(s.URLs[i])
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// Leader is the server that leads a stream. A bucket's stream is "KV_" and its name.
//
// It waits until the other two have all that the leader has, so that any may then be killed. One that comes back
// with an empty log does not count towards a quorum, and the stream would have no leader until all three run.
func (s *Servers) Leader(stream string) (i int) {
	s.t.Helper()
	s.await("a leader of "+stream, func() error {
		return s.ask(func(ctx context.Context, js jetstream.JetStream) error {
			found, err := js.Stream(ctx, stream)
			if err != nil {
				return err
			}
			cluster := found.CachedInfo().Cluster
			for _, replica := range cluster.Replicas {
				if !replica.Current || replica.Lag > 0 {
					return fmt.Errorf("%s lags", replica.Name)
				}
			}
			_, err = fmt.Sscanf(cluster.Leader, "n%d", &i)
			return err
		})
	})
	return i
}

func (s *Servers) probe() error {
	return s.ask(func(ctx context.Context, js jetstream.JetStream) error {
		if _, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: clusterSize}); err != nil {
			return err
		}
		return js.DeleteStream(ctx, "probe")
	})
}

func (s *Servers) ask(question func(context.Context, jetstream.JetStream) error) error {
	conn, err := nats.Connect(s.URL())
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return question(ctx, js)
}

func (s *Servers) await(what string, try func() error) {
	s.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s did not come up: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
