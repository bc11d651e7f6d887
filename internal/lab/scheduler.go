package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/placing"
	"github.com/autopilot/autopilot/internal/scenario"
)

const (
	// pollsPerReview is how often the scheduler asks whether a job should move.
	pollsPerReview = 10
	// openEnded is how long a job is taken to go on if no event stops it.
	openEnded fabric.Seconds = 3600
)

// A Scheduler starts and stops a scenario's jobs in place of its events. It asks a daemon where those without hosts are to run,
// and they wait until it says.
type Scheduler struct {
	URL   string // of the daemon
	Token func() (string, error)
	// Restart, if it is above zero, has it move the jobs that the daemon recommends, each of which then stands still for so long.
	Restart fabric.Seconds
	Tell    func(news string) // hears of each placement, and once of each trouble

	lab     *Lab
	events  []scenario.Event // still to come
	entries []entry          // by job
	trouble string
}

type entry struct {
	wanted, runs bool
	hosts        []string       // where it is to start; nil if the daemon is still to say
	due          fabric.Seconds // the end of a restart
}

// TakeOver changes a scenario, before a lab starts on it, so that its jobs are the scheduler's to start.
func (c *Scheduler) TakeOver(s *scenario.Scenario) error {
	if len(s.Jobs) == 0 || world.PlaysFlowsOnce(s) {
		return s.Place.Errorf("the lab moves only jobs; give the scenario `jobs`, and no flows but the mice of a congested fabric")
	}
	isOfJob := func(e scenario.Event) bool {
		return slices.ContainsFunc(s.Jobs, func(job fabric.Job) bool { return job.Name == e.Job })
	}
	first := s.RunningAtFirst()
	c.events = slices.DeleteFunc(slices.Clone(s.Events), func(e scenario.Event) bool { return !isOfJob(e) })
	s.Events = slices.DeleteFunc(s.Events, isOfJob)
	for i, job := range s.Jobs {
		e, claim := entry{wanted: first.Is[i]}, s.JobList.Claim(i)
		if !claim.Unplaced {
			e.runs, e.hosts = e.wanted, placing.Hosts(s.Topology, job.Ranks[:claim.Workers], claim.GPUsPerHost)
		}
		if c.entries = append(c.entries, e); !e.runs {
			s.Events = append(s.Events, scenario.Event{At: engine.Never, Job: job.Name, Start: true})
		}
	}
	return nil
}

// Run schedules the lab's jobs until the context ends.
func (c *Scheduler) Run(ctx context.Context, l *Lab) {
	c.lab = l
	ticker := time.NewTicker(l.pollInterval())
	defer ticker.Stop()
	for poll := 1; ; poll++ {
		c.playEvents()
		var troubles []error
		for job := range c.entries {
			switch e := &c.entries[job]; {
			case e.wanted && !e.runs:
				troubles = append(troubles, c.start(ctx, job))
			case e.runs && c.Restart > 0 && poll%pollsPerReview == 0:
				troubles = append(troubles, c.review(ctx, job))
			}
		}
		if err := errors.Join(troubles...); err != nil && err.Error() != c.trouble && ctx.Err() == nil {
			c.trouble = err.Error()
			c.Tell(c.trouble)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (c *Scheduler) name(job int) string { return c.lab.scenario.Jobs[job].Name }

func (c *Scheduler) playEvents() {
	for now := c.lab.Time(); len(c.events) > 0 && c.events[0].At <= now; c.events = c.events[1:] {
		event := c.events[0]
		job := slices.IndexFunc(c.lab.scenario.Jobs, func(job fabric.Job) bool { return job.Name == event.Job })
		e := &c.entries[job]
		if e.wanted = event.Start; event.Start {
			continue
		}
		if c.stop(job); c.lab.scenario.JobList.Claim(job).Unplaced {
			e.hosts = nil
		}
	}
}

func (c *Scheduler) stop(job int) {
	c.entries[job].runs = false
	c.lab.Play(scenario.Event{Job: c.name(job)})
}

// promised lists the hosts of the jobs that the daemon cannot see, since they are not running.
func (c *Scheduler) promised() (hosts []string) {
	for _, e := range c.entries {
		if !e.runs {
			hosts = append(hosts, e.hosts...)
		}
	}
	return hosts
}

// A request is for a placement, whose Job is an object, or for a migration, whose Job is a name.
type request[T any] struct {
	Job       T              `json:"job"`
	Avoid     []string       `json:"avoid"`
	Remaining fabric.Seconds `json:"remaining,omitzero"`
	Restart   fabric.Seconds `json:"restart,omitzero"`
}

type reply struct {
	Hosts []string `json:"hosts"`
	Move  *reply   `json:"move"`
	Error string   `json:"error"`
}

func (c *Scheduler) start(ctx context.Context, job int) error {
	e, hosts := &c.entries[job], c.entries[job].hosts
	if c.lab.Time() < e.due {
		return nil
	}
	var err error
	if hosts == nil {
		var answer reply
		var spec json.RawMessage
		if spec, err = c.lab.scenario.JobList.Submission(job); err == nil {
			answer, err = ask(ctx, c, "placements", request[json.RawMessage]{Job: spec, Avoid: c.promised()})
		}
		hosts = answer.Hosts
	}
	if err == nil {
		err = c.lab.startOn(job, hosts)
	}
	if err != nil {
		return fmt.Errorf("job %q waits: %w", c.name(job), err)
	}
	e.hosts, e.runs = hosts, true
	c.Tell(fmt.Sprintf("Job %q starts on %s.", c.name(job), english.List(slices.Compact(slices.Clone(hosts)), 12)))
	return nil
}

func (c *Scheduler) review(ctx context.Context, job int) error {
	now, remaining := c.lab.Time(), openEnded
	if at := slices.IndexFunc(c.events, func(e scenario.Event) bool { return e.Job == c.name(job) && !e.Start }); at >= 0 {
		remaining = max(c.events[at].At-now, 1)
	}
	answer, err := ask(ctx, c, "migrations", request[string]{c.name(job), c.promised(), remaining, c.Restart})
	if err != nil {
		return fmt.Errorf("job %q stays: %w", c.name(job), err)
	} else if answer.Move != nil {
		c.stop(job)
		c.entries[job].hosts, c.entries[job].due = answer.Move.Hosts, c.lab.Time()+c.Restart
		c.Tell(fmt.Sprintf("Job %q stops, to move.", c.name(job)))
	}
	return nil
}

func ask[T any](ctx context.Context, c *Scheduler, route string, question request[T]) (answer reply, _ error) {
	token, noToken := c.Token()
	body, err := json.Marshal(question)
	call, badURL := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/api/v1/"+route, bytes.NewReader(body))
	if err = errors.Join(noToken, err, badURL); err != nil {
		return answer, err
	}
	call.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Client{Timeout: offerTimeout}).Do(call)
	if err != nil {
		return answer, fmt.Errorf("no daemon answers (%w)", errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch err := json.NewDecoder(io.LimitReader(response.Body, input.MaxDocumentBytes)).Decode(&answer); {
	case err == nil && answer.Error != "":
		return answer, fmt.Errorf("%.300s", answer.Error)
	case err != nil || response.StatusCode != http.StatusOK:
		return answer, fmt.Errorf("the answer, with status %d, is not a daemon's", response.StatusCode)
	}
	return answer, nil
}

// startOn starts a job on some hosts, or changes nothing.
func (l *Lab) startOn(job int, hosts []string) (err error) {
	l.now(func() {
		s, running := *l.scenario, l.world.Running()
		if claim := s.JobList.Claim(job); len(hosts)*max(claim.GPUsPerHost, 1) != claim.Workers {
			err = fmt.Errorf("the daemon gave it %s for %d GPUs", english.Count(len(hosts), "host"), claim.Workers)
			return
		}
		running.Is = slices.Clone(running.Is)
		s.JobList, s.Jobs, running.Is[job] = s.JobList.Moved(job, hosts), slices.Clone(s.Jobs), true
		var listed []fabric.Job // as the daemon will read them, so that both give each rank the same GPU
		if listed, err = s.JobList.Only(running).Build(s.Topology); err != nil {
			return
		}
		for i := range s.Jobs {
			if running.Is[i] {
				s.Jobs[i], listed = listed[0], listed[1:]
			}
		}
		l.scenario.JobList, l.scenario.Jobs = s.JobList, s.Jobs
		l.world.Reseat(&s)
		l.world.Play(scenario.Event{Job: s.Jobs[job].Name, Start: true})
	})
	return err
}
