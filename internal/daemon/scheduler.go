package daemon

import (
	"bytes"
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/workload"
)

const probeTimeout = time.Second

// SchedulerStatus says where the job list comes from, and what is wrong with it.
type SchedulerStatus struct {
	Source  string       `json:"source"`
	Error   string       `json:"error,omitempty"`
	LeftOut []LeftOutJob `json:"left_out"`
}

// A LeftOutJob runs under Slurm but is not in the job list.
type LeftOutJob struct {
	Job    string `json:"job"`
	Reason string `json:"reason"`
}

// runningJobs is one job list. It is never modified.
type runningJobs struct {
	text []byte
	list scenario.JobList
	jobs []fabric.Job
	// senders names the first job that sends between each pair of NICs.
	senders func() map[fabric.Pair]string
}

func parseJobs(source string, text []byte, topology *fabric.Topology) (*runningJobs, error) {
	list, jobs, err := scenario.ParseJobs(source, text, topology)
	if err != nil {
		return nil, err
	}
	return &runningJobs{text, list, jobs, sync.OnceValue(func() map[fabric.Pair]string {
		names := map[fabric.Pair]string{}
		for i := range slices.Backward(jobs) {
			for _, stream := range workload.Compile(topology, &jobs[i]).Streams(topology) {
				names[stream.Pair] = jobs[i].Name
			}
		}
		return names
	})}, nil
}

// A scheduler keeps the latest good job list of one source.
type scheduler struct {
	topology *fabric.Topology
	kind     string
	name     string // of the list, in errors
	read     func(context.Context) ([]byte, error)

	updating sync.Mutex
	latest   atomic.Pointer[runningJobs]
	failure  atomic.Pointer[error]
	leftOut  atomic.Pointer[[]LeftOutJob]
}

// connectScheduler leaves the scheduler nil if there is none.
//
// If a remote one fails while a switch answers, the configuration is probably wrong, and that is
// said at once. If nothing answers, the management network is down, and the daemon waits for it.
func (d *Daemon) connectScheduler(ctx context.Context) error {
	c := d.options.Config
	if c.Scheduler == nil {
		return nil
	}
	d.scheduler = newScheduler(c, d.options.State, d.options.Log)
	switch _, err := d.scheduler.fetch(ctx); {
	case err == nil || ctx.Err() != nil || c.Scheduler.API: // the API must be up to take a better list
	case d.options.proven:
	case c.Scheduler.File != "":
		return err
	case !anyAnswers(ctx, c.Switches()):
	case c.Scheduler.Slurm != nil:
		return c.Scheduler.Place.Wrap(err)
	default:
		return c.Scheduler.Place.Errorf("the scheduler gives no job list (%v); start it or correct the URL", err)
	}
	return nil //nolint:nilerr // the collector reports it, and tries again
}

// running is nil without a scheduler, and before its first list.
func (s *scheduler) running() *runningJobs {
	if s == nil {
		return nil
	}
	return s.latest.Load()
}

func (s *scheduler) fetch(ctx context.Context) ([]fabric.Job, error) {
	s.updating.Lock()
	defer s.updating.Unlock()
	text, err := s.read(ctx)
	running := s.running()
	if err == nil && (running == nil || !bytes.Equal(text, running.text)) {
		running, err = parseJobs(s.name, text, s.topology)
	}
	if err != nil {
		s.failure.Store(&err)
		return nil, err
	}
	s.accept(running)
	return running.jobs, nil
}

func (s *scheduler) accept(running *runningJobs) {
	s.latest.Store(running)
	s.failure.Store(nil)
}

func (s *scheduler) status() *SchedulerStatus {
	if s == nil {
		return nil
	}
	status := &SchedulerStatus{Source: s.kind, LeftOut: *s.leftOut.Load()}
	if failure := s.failure.Load(); failure != nil {
		status.Error = (*failure).Error()
	}
	return status
}

func anyAnswers(ctx context.Context, devices []fabric.Device) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	answers := make(chan bool, len(devices))
	for _, device := range devices {
		go func() {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", device.Address)
			if answers <- err == nil; err == nil {
				_ = conn.Close()
			}
		}()
	}
	for range devices {
		if <-answers {
			return true
		}
	}
	return false
}
