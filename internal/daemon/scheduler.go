package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/scenario"
)

const (
	schedulerTimeout = 5 * time.Second
	probeTimeout     = time.Second
)

// A scheduler is the source of the job list. It is not safe for concurrent use.
type scheduler struct {
	config *config.Config
	client http.Client
	body   []byte
	jobs   []fabric.Job                     // what body says
	list   atomic.Pointer[scenario.JobList] // the same as it was written; any goroutine may load it
}

// connectScheduler returns nil if there is no scheduler.
//
// If the scheduler fails while a switch answers, the configuration is probably wrong, and that is
// said at once. If nothing answers, the management network is down, and the daemon waits for it.
func connectScheduler(ctx context.Context, c *config.Config) (*scheduler, error) {
	if !c.JobsURL.Given() {
		return nil, nil
	}
	s := &scheduler{config: c, client: http.Client{Timeout: schedulerTimeout, Transport: &http.Transport{IdleConnTimeout: time.Minute}}}
	if _, err := s.fetch(ctx); err != nil && ctx.Err() == nil && anyAnswers(ctx, c.Devices) {
		return nil, c.JobsURL.Place.Errorf("the scheduler gives no job list (%v); start it or correct the URL", err)
	}
	return s, nil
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

func (s *scheduler) fetch(ctx context.Context) ([]fabric.Job, error) {
	body, err := s.download(ctx)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // without the URL, which may hold a secret
	}
	if err != nil {
		return nil, err
	}
	if s.body == nil || !bytes.Equal(body, s.body) {
		list, jobs, err := scenario.ParseJobs("job list", body, s.config.Topology)
		if err != nil {
			return nil, err
		}
		s.body, s.jobs = body, jobs
		s.list.Store(&list)
	}
	return s.jobs, nil
}

func (s *scheduler) download(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.config.JobsURL.Value, nil)
	if err != nil {
		return nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers with status %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, input.MaxDocumentBytes+1))
	if len(body) > input.MaxDocumentBytes {
		return nil, fmt.Errorf("its answer is past the limit of %d MiB", input.MaxDocumentBytes>>20)
	}
	return body, err
}
