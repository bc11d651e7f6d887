package daemon

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/modelstore"
	"github.com/autopilot/autopilot/internal/placing"
	"github.com/autopilot/autopilot/internal/placing/launch"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/web"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

const usualHold, longestHold fabric.Seconds = 60, 86400

// A desk answers requests for hosts one at a time, apart from the loop, so that no two get the same.
type desk struct {
	daemon *Daemon
	mutex  sync.Mutex
	book   *book
}

func (d *Daemon) openDesk() error {
	b, err := readBook(filepath.Join(d.options.State, reservationsFile))
	d.desk = &desk{daemon: d, book: b}
	return err
}

// terms are what both kinds of request may say.
type terms struct {
	Hosts string         `json:"hosts"` // a host list to choose among
	Avoid []string       `json:"avoid"`
	Hold  fabric.Seconds `json:"hold"`
}

// A statusError is a refusal other than 400.
type statusError struct {
	status int
	error
}

func conflict(format string, args ...any) error {
	return statusError{http.StatusConflict, fmt.Errorf(format, args...)}
}

// A sitting is one request's view of the fabric.
type sitting struct {
	*desk
	c       twin.Case // whose jobs are the running ones
	running *runningJobs
	digest  string
}

// serveAtDesk decodes a request, and has it answered while no other is.
func serveAtDesk[Request, Answer any](k *desk, example string, answer func(*sitting, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		body, err := io.ReadAll(r.Body)
		if err == nil {
			if err = decodeStrictly(body, &request); err != nil {
				err = fmt.Errorf("the request cannot be read (%w); write it like %s", err, example)
			}
		}
		var result Answer
		if err == nil {
			err = k.sit(r, body, func(s *sitting) (err error) {
				result, err = answer(s, request)
				return err
			})
		}
		respond(w, result, err)
	}
}

func respond[T any](w http.ResponseWriter, answer T, err error) {
	refusal, hasStatus := errors.AsType[statusError](err)
	if refusal.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	switch {
	case hasStatus:
		refuse(w, refusal.status, err)
	case err != nil:
		refuse(w, http.StatusBadRequest, err)
	default:
		web.WriteJSON(w, http.StatusOK, answer)
	}
}

func (k *desk) sit(r *http.Request, body []byte, do func(*sitting) error) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	d := k.daemon
	running, m := d.scheduler.running(), d.moment()
	present, known := m.Present()
	switch {
	case d.scheduler == nil:
		return conflict("the daemon has no job list; give its configuration a `scheduler`")
	case d.group != nil && !m.Leading:
		return conflict("this daemon stands by; ask the leader, which /api/v1/status names")
	case !known || running == nil || m.Snapshot.Jobs.Quality != fabric.Fresh || r.Context().Err() != nil:
		return statusError{http.StatusServiceUnavailable, errors.New("the daemon does not know the fabric or its jobs at present; ask again")}
	}
	k.book.prune(time.Now(), present.Topology, running)
	c := m.Twin.Apply(twin.Case{Topology: present.Topology, Capacity: present.Capacity, Settings: present.Settings, Jobs: slices.Clone(running.jobs)})
	return do(&sitting{k, c, running, fmt.Sprintf("%.8x", sha256.Sum256(body))})
}

// prepare gives a placer and its request, and adds the reserved jobs to the case.
func (s *sitting) prepare(job fabric.Job, claim scenario.Claim, t terms) (*placing.Placer, placing.Request, error) {
	topology, options := s.c.Topology, s.daemon.options
	allowed, err := placing.Among(topology, t.Hosts)
	if t.Hold > longestHold || err != nil {
		return nil, placing.Request{}, cmp.Or(inField("hosts", err), inField("hold", errors.New("the hold is longer than a day; give less")))
	} else if allowed == nil {
		allowed = slices.Repeat([]bool{true}, len(topology.Hosts))
	}
	for _, name := range t.Avoid {
		host, exists := topology.HostNamed(name)
		if !exists {
			return nil, placing.Request{}, inField("avoid", fmt.Errorf("the fabric has no host %.60q; avoid only its hosts", name))
		}
		allowed[host] = false
	}
	for _, r := range s.book.Reservations {
		for _, name := range r.Hosts {
			if host, exists := topology.HostNamed(name); exists {
				allowed[host] = false
			}
		}
		if r.job != nil && s.running.index(r.Job) < 0 {
			s.c.Jobs = append(s.c.Jobs, *r.job)
		}
	}
	placerOptions := placing.Options{Settings: options.Config.Placement, Seed: options.Seed, Pinned: options.Apply && options.Config.Modes[pinning.Name] == loop.Automatic}
	placer, err := s.newPlacer(placerOptions)
	return placer, placing.Request{Job: job, Workers: claim.Workers, GPUsPerHost: claim.GPUsPerHost, Allowed: allowed}, err
}

// newPlacer uses the promoted model or else the shipped one, and the rule if the promoted one cannot serve.
func (s *sitting) newPlacer(options placing.Options) (placer *placing.Placer, _ error) {
	path, err := modelstore.In(s.daemon.options.State).InUse(models.PlacementKind)
	if options.Model = models.Default(models.PlacementKind); path != "" {
		options.Model, err = modelstore.Read(path)
	}
	if err == nil {
		placer, err = placing.New(options)
	}
	if err == nil {
		return placer, nil
	}
	s.daemon.options.Log.Warn("the placement model is set aside, and a rule makes the shortlist", "error", err)
	options.Model = nil
	return placing.New(options)
}

func (s *sitting) reserve(job fabric.Job, claim scenario.Claim, outlook placing.Outlook, t terms) (Reservation, error) {
	allocation := launch.Allocation{Topology: s.c.Topology, Ranks: job.Ranks[:claim.Workers]}
	r := Reservation{launch.NewAnswer(job.Name, allocation, claim.GPUsPerHost, outlook), time.Now().Add(cmp.Or(t.Hold, usualHold).Duration()).UTC(), s.digest, &job}
	if err := s.book.replace(append(slices.Clip(s.book.Reservations), r)); err != nil {
		return r, statusError{http.StatusInternalServerError, err}
	}
	s.daemon.options.Log.Info("reserved hosts", "job", job.Name, "gpus", claim.Workers, "until", r.Expires)
	return r, nil
}

type placementRequest struct {
	Job json.RawMessage `json:"job"` // as in a job list
	terms
}

const placementExample = `{"job": {"name": "a", "workers": 8, "model": "vgg16"}, "hold": "60s"}`

// place only orders the ranks of a job that comes with hosts.
func (s *sitting) place(request placementRequest) (Reservation, error) {
	if request.Job == nil {
		return Reservation{}, inField("job", errors.New("the request has no job; write it like "+placementExample))
	}
	list, jobs, err := scenario.ParseJobs("job", fmt.Appendf(nil, `{"version": 1, "jobs": [%s]}`, request.Job), s.c.Topology)
	if err != nil {
		return Reservation{}, err
	}
	job, claim := jobs[0], list.Claim(0)
	if at := s.book.find(job.Name); at >= 0 && s.book.Reservations[at].Request == s.digest {
		return s.book.Reservations[at], nil
	} else if at >= 0 || s.running.index(job.Name) >= 0 {
		return Reservation{}, conflict("a job %q runs or has a reservation already; give this one another name, or release that", job.Name)
	}
	placer, r, err := s.prepare(job, claim, request.terms)
	if err != nil {
		return Reservation{}, err
	}
	if r.Reorder = !claim.Unplaced; r.Reorder {
		if err := s.checkFree(r); err != nil {
			return Reservation{}, err
		}
	}
	if job, err = placer.Place(s.c, r); err != nil {
		return Reservation{}, statusError{http.StatusConflict, err}
	}
	outlooks, err := placer.Compare(s.c, job)
	if err != nil {
		return Reservation{}, err
	}
	return s.reserve(job, claim, outlooks[0], request.terms)
}

// checkFree refuses an allocation with a host that another job has or is promised.
func (s *sitting) checkFree(r placing.Request) error {
	free := slices.Clone(r.Allowed)
	for _, other := range s.c.Jobs {
		for _, rank := range other.Ranks {
			free[rank.Host] = false
		}
	}
	for _, rank := range r.Job.Ranks[:r.Workers] {
		if !free[rank.Host] {
			return conflict("host %q is in use, reserved or ruled out; give the job other hosts, or none", s.c.Topology.Hosts[rank.Host].Name)
		}
	}
	return nil
}

type migrationRequest struct {
	Job       string          `json:"job"`
	Remaining fabric.Seconds  `json:"remaining"`
	Restart   *fabric.Seconds `json:"restart"`
	terms
}

const migrationExample = `{"job": "a", "remaining": "10h", "restart": "300s"}`

// MigrationAdvice has a reservation only if the move repays the restart.
type MigrationAdvice struct {
	SavingS float64      `json:"saving_s"`
	Move    *Reservation `json:"move"`
}

func (s *sitting) migrate(request migrationRequest) (advice MigrationAdvice, _ error) {
	at := s.running.index(request.Job)
	switch {
	case request.Remaining <= 0 || request.Restart == nil:
		return advice, errors.New("the request lacks the job's remaining time or what a restart takes; write it like " + migrationExample)
	case at < 0:
		return advice, conflict("the job list has no job %.60q; name one that runs", request.Job)
	case s.book.find(request.Job) >= 0:
		return advice, conflict("job %q has a reservation already; move it there, or release that", request.Job)
	}
	claim := s.running.list.Claim(at)
	s.c.Jobs = slices.Delete(s.c.Jobs, at, at+1)
	placer, r, err := s.prepare(s.running.jobs[at], claim, request.terms)
	if err != nil {
		return advice, err
	}
	m, err := placer.Migrate(s.c, r, request.Remaining, *request.Restart)
	if err != nil {
		return advice, statusError{http.StatusConflict, err}
	}
	if advice.SavingS = float64(m.Saving); m.Repays {
		advice.Move = new(Reservation)
		*advice.Move, err = s.reserve(m.Job, claim, m.After, request.terms)
	}
	return advice, err
}

// serveReservations lists them, for DELETE after it has released the job's.
func (k *desk) serveReservations(w http.ResponseWriter, r *http.Request) {
	k.mutex.Lock()
	k.book.prune(time.Now(), k.daemon.options.Config.Topology, k.daemon.scheduler.running())
	var err error
	switch job := r.URL.Query().Get("job"); {
	case r.Method != http.MethodDelete:
	case k.book.find(job) < 0:
		err = conflict("job %.60q has no reservation; give ?job= the name of one that has", job)
	default:
		if err = k.book.replace(slices.DeleteFunc(slices.Clone(k.book.Reservations), func(r Reservation) bool { return r.Job == job })); err != nil {
			err = statusError{http.StatusInternalServerError, err}
		}
	}
	reservations := k.book.Reservations
	k.mutex.Unlock()
	respond(w, map[string][]Reservation{"reservations": reservations}, err)
}
