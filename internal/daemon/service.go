package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/web"
)

// ConfigurationStatus says since when the configuration is in force, and why the latest reload was refused, if it was.
type ConfigurationStatus struct {
	Since   time.Time `json:"since"`
	Reloads int       `json:"reloads"` // that have ended, either way
	Refused string    `json:"refused,omitempty"`
}

// A Service runs one daemon after another, on the same address and state folder. So a reload can change any key, and
// leaves the fabric exactly as a restart would.
type Service struct {
	options Options
	load    func() (*config.Config, error)

	handler  atomic.Pointer[http.Handler] // nil between two daemons
	standing atomic.Pointer[ConfigurationStatus]
	accepted chan *config.Config

	concluding sync.Mutex
}

// NewService returns a service whose first configuration is that of the options. load gives any later one.
func NewService(options Options, load func() (*config.Config, error)) *Service {
	s := &Service{options: options, load: load, accepted: make(chan *config.Config, 1)}
	s.options.service = s
	s.standing.Store(&ConfigurationStatus{Since: time.Now().UTC()})
	return s
}

// Run serves until the context ends, and gives the last status.
func (s *Service) Run(ctx context.Context, server *web.Server) (Status, error) {
	d, err := Open(ctx, s.options)
	if err != nil {
		return Status{}, err
	}
	s.handler.Store(new(d.Handler()))
	server.Serve(s)
	for news, options := "started", s.options; ; {
		s.options.Log.Info(news, "mode", d.Status().Mode, "switches", len(options.Config.Switches()), "interval", options.Config.Interval.String(),
			"url", server.URL(), "token_file", filepath.Join(s.options.State, "token"))
		next := s.runUntilReload(ctx, d)
		status := d.Status()
		if d.Close(); next == nil {
			return status, nil
		}
		old := options.Config
		options.Config, news = next, "reloaded"
		d, err = Open(ctx, options)
		if s.conclude(err); err != nil {
			options.Config, news = old, "started again with the old configuration"
			d, err = Open(ctx, options)
		}
		if ctx.Err() != nil && err != nil {
			return status, nil //nolint:nilerr // it was told to stop
		} else if err != nil {
			return status, fmt.Errorf("neither the new configuration nor the old one starts: %w", err)
		}
		s.handler.Store(new(d.Handler()))
	}
}

// runUntilReload gives the configuration that is to follow, or nil at the end.
func (s *Service) runUntilReload(ctx context.Context, d *Daemon) *config.Config {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	next := make(chan *config.Config, 1)
	go func() {
		defer close(next)
		select {
		case c := <-s.accepted:
			s.handler.Store(nil)
			next <- c
			stop()
		case <-ctx.Done():
		}
	}()
	d.Run(ctx)
	return <-next
}

// Reload reads the configuration again. If that is sound, the daemon is about to be replaced. Otherwise it is not disturbed.
func (s *Service) Reload() error {
	c, err := s.load()
	switch {
	case err != nil:
	case s.options.Apply && c.Unwritable != nil:
		err = c.Unwritable
	case s.options.Record != nil:
		err = errors.New("a recording holds one configuration; restart the daemon with a new --record file")
	}
	if err != nil {
		s.conclude(err)
		return err
	}
	for {
		select {
		case s.accepted <- c:
			return nil
		case <-s.accepted: // an older reading that has yet to be taken up
		}
	}
}

func (s *Service) conclude(refusal error) {
	s.concluding.Lock()
	defer s.concluding.Unlock()
	standing := *s.standing.Load()
	if standing.Reloads++; refusal == nil {
		standing.Since, standing.Refused = time.Now().UTC(), ""
	} else {
		standing.Refused = refusal.Error()
		s.options.Log.Warn("the new configuration is refused, and the old one stays", "error", refusal)
	}
	s.standing.Store(&standing)
}

// ServeHTTP implements http.Handler.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch handler := s.handler.Load(); {
	case handler != nil:
		(*handler).ServeHTTP(w, r)
	case r.URL.Path == "/healthz":
		serveHealth(w, r)
	default:
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusServiceUnavailable, errors.New("the daemon is taking up a new configuration; ask again in a moment"))
	}
}

// configurationStatus is nil for a daemon that no service runs, such as the demo's.
func (d *Daemon) configurationStatus() *ConfigurationStatus {
	if d.options.service == nil {
		return nil
	}
	return d.options.service.standing.Load()
}

// serveReload answers with the status as it was before, from which a client can tell when the reload has ended.
func (d *Daemon) serveReload(w http.ResponseWriter, _ *http.Request) {
	before := d.configurationStatus()
	if before == nil {
		refuse(w, http.StatusConflict, errors.New("this daemon has no configuration file; reload one that `autopilot run` started"))
	} else if err := d.options.service.Reload(); err != nil {
		refuse(w, http.StatusBadRequest, inField("configuration", err))
	} else {
		web.WriteJSON(w, http.StatusOK, before)
	}
}
