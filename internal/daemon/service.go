package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/internal/web"
)

const reopenPause = 2 * time.Second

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
	running  atomic.Pointer[Daemon]       // the latest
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
	for news := "started"; ; {
		c := d.options.Config
		s.options.Log.Info(news, "mode", d.Status().Mode, "switches", len(c.Switches()), "interval", c.Interval.String(),
			"url", server.URL(), "token_file", filepath.Join(s.options.State, "token"))
		next := s.runUntilReload(ctx, d)
		status := d.Status()
		if d.Close(); next == nil {
			return status, nil
		}
		if d = s.replace(ctx, c, next); d == nil {
			return status, nil
		}
		if news = "reloaded"; d.options.Config == c {
			news = "started again with the old configuration"
		}
		s.handler.Store(new(d.Handler()))
	}
}

// replace opens a daemon with the next configuration, or else with the old one. If neither starts, it goes on
// trying the old one and any that a later reload brings, and gives nil only when the context ends.
func (s *Service) replace(ctx context.Context, old, next *config.Config) *Daemon {
	open := func(c *config.Config) (*Daemon, error) {
		options := s.options
		options.Config, options.proven = c, c == old
		return Open(ctx, options)
	}
	for ctx.Err() == nil {
		if next != nil {
			d, err := open(next)
			if s.conclude(err); err == nil {
				return d
			}
		}
		d, err := open(old)
		if err == nil {
			return d
		} else if next != nil {
			s.options.Log.Error("the old configuration does not start either; nothing is steered until it does, or SIGHUP brings another", "error", err)
		}
		select {
		case next = <-s.accepted:
		case <-time.After(reopenPause):
			next = nil
		case <-ctx.Done():
		}
	}
	return nil
}

// runUntilReload gives the configuration that is to follow, or nil at the end.
func (s *Service) runUntilReload(ctx context.Context, d *Daemon) *config.Config {
	s.running.Store(d)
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
	default:
		err = cmp.Or(s.strandedBy(c), probeBus(c)) // if NATS is down, the daemon that runs rides that out, and no new one could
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

// strandedBy says why a configuration would leave entries behind that it could neither read nor withdraw, or nil.
func (s *Service) strandedBy(c *config.Config) error {
	d := s.running.Load()
	if d == nil || !s.options.Apply {
		return nil
	}
	entries := named.Edits(d.options.Config.Topology, fabric.Diff(fabric.Settings{}, d.status.Load().Settings))
	if _, err := named.Change(c.Topology, entries); err != nil {
		return fmt.Errorf("%w, and is in force; run `autopilot release` before the reload, and `autopilot resume` after it", err)
	}
	return nil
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
func (d *Daemon) serveReload(w http.ResponseWriter, r *http.Request) {
	before := d.configurationStatus()
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = checkEmpty(body, "the daemon reads the file that it was started with")
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
	} else if before == nil {
		refuse(w, http.StatusConflict, errors.New("this daemon has no configuration file; reload one that `autopilot run` started"))
	} else if err := d.options.service.Reload(); err != nil {
		refuse(w, http.StatusBadRequest, inField("configuration", fmt.Errorf("the old configuration stays: %w", err)))
	} else {
		web.WriteJSON(w, http.StatusOK, before)
	}
}
