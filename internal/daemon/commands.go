package daemon

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/internal/web"
)

const planVersion = 1

// A Plan is a proposal with all that it assumes, so that it can be kept in a file and approved later.
type Plan struct {
	Version  int          `json:"version"`
	Policy   string       `json:"policy"`
	Mode     loop.Mode    `json:"mode"`
	Reason   string       `json:"reason"`
	Forecast *Forecast    `json:"forecast"`
	Edits    []named.Edit `json:"edits"` // none if nothing is worth doing, and then Reason says why
	loop.Basis
}

// Begun is the answer to a command. Reports about Change tell how it ends.
type Begun struct {
	Change uint64 `json:"change"`
}

type command struct {
	loop.Command
	answer chan loop.Answer
}

func (d *Daemon) servePlan(w http.ResponseWriter, _ *http.Request) {
	l := d.status.Load()
	if !l.Leading {
		refuse(w, http.StatusConflict, d.withLeader(loop.ErrStandby))
		return
	}
	decision := &l.Decision
	plan := Plan{Version: planVersion, Policy: decision.Policy, Edits: []named.Edit{}, Basis: l.Basis}
	if plan.Reason = whyNoPlan(l); decision.Accepted() {
		plan.Reason, plan.Forecast, plan.Edits = decision.Reason, forecastOf(decision), named.Edits(d.options.Config.Topology, decision.Change)
		if plan.Mode = d.options.Config.Modes[decision.Policy]; !d.options.Apply {
			plan.Mode = loop.Shadow
		}
	}
	web.WriteJSON(w, http.StatusOK, plan)
}

func whyNoPlan(l *loop.Status) string {
	switch decision := &l.Decision; {
	case decision.Change.Len() > 0 && decision.Distrusted():
		return "the twin is wrong, since " + decision.Twin.Wrong
	case decision.Change.Len() > 0:
		return fmt.Sprintf("the best proposal's gain, %.1f%%, is not above its hurdle of %.1f%%", 100*decision.Gain(), 100*decision.Hurdle)
	case l.Holds.Paused:
		return "the daemon is paused until `autopilot resume`"
	case len(l.Holds.Latched) > 0:
		return "nothing comes from " + english.List(l.Holds.Latched, len(l.Holds.Latched)) + ", latched off until `autopilot resume`"
	case l.Activity != loop.Watching:
		return "the daemon has no plan at present (" + l.Activity + ")"
	}
	return "no policy proposes anything"
}

func (d *Daemon) withLeader(err error) error {
	if errors.Is(err, loop.ErrStandby) && d.group.Leader() != "" {
		return fmt.Errorf("%w, which it says is %.200q", err, d.group.Leader())
	}
	return err
}

func always(c loop.Command) func([]byte) (loop.Command, error) {
	return func([]byte) (loop.Command, error) { return c, nil }
}

// bare is for a command that is about the whole fabric, and would do harm if a body were meant to narrow it.
func bare(c loop.Command) func([]byte) (loop.Command, error) {
	return func(body []byte) (loop.Command, error) {
		return c, checkEmpty(body, "this is about the whole fabric")
	}
}

func checkEmpty(body []byte, reason string) error {
	if err := decodeStrictly(body, &struct{}{}); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("the body is not understood (%w); send none, since %s", err, reason)
	}
	return nil
}

// An approvedPlan has the forecast that the person saw, which the loop does not need.
type approvedPlan struct {
	loop.Approval
	forecast *Forecast
}

func (d *Daemon) approval(body []byte) (loop.Command, error) {
	const remedy = "give a file that `autopilot plan -o` wrote for this fabric"
	var plan Plan
	err := decodeStrictly(body, &plan)
	if plan.Version > planVersion {
		return nil, inField("version", fmt.Errorf("the plan has version %d, and this daemon reads up to %d; upgrade autopilot, or save the plan again", plan.Version, planVersion))
	} else if err != nil {
		return nil, fmt.Errorf("this is not a plan (%w); %s", err, remedy)
	}
	if plan.Version != planVersion {
		return nil, inField("version", fmt.Errorf("the plan has version %d, not %d; %s", plan.Version, planVersion, remedy))
	}
	change, err := named.Change(d.options.Config.Topology, plan.Edits)
	if err != nil {
		return nil, inField("edits", fmt.Errorf("%w; %s", err, remedy))
	}
	return approvedPlan{loop.Approval{Policy: plan.Policy, Reason: plan.Reason, Change: change, Basis: plan.Basis}, plan.Forecast}, nil
}

func rejection(body []byte) (loop.Command, error) {
	const remedy = `send {"policy": "pinning"}`
	var reject loop.Reject
	if err := decodeStrictly(body, &reject); err != nil {
		return nil, fmt.Errorf("the body is not understood (%w); %s", err, remedy)
	}
	if reject.Policy == "" {
		return nil, inField("policy", errors.New("the request names no policy; "+remedy))
	}
	return reject, nil
}

// rollback finds a policy's change in the journal: the one asked for, or else the latest that was not undone.
func (d *Daemon) rollback(body []byte) (loop.Command, error) {
	var wanted Begun
	if err := decodeStrictly(body, &wanted); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf(`the body is not understood (%w); send {"change": 7}, or nothing for the latest`, err)
	}
	records, err := journal.Read(d.options.State)
	if err != nil {
		return nil, err
	}
	made := map[uint64]bool{}
	for _, record := range records {
		if record.Step == string(loop.Changed) || (record.Step == string(loop.RolledBack) || record.Step == loop.StepSettled) && wanted.Change == 0 {
			made[record.ID] = record.Step == string(loop.Changed)
		}
	}
	for _, record := range slices.Backward(records) {
		if wanted.Change == 0 && made[record.ID] {
			wanted.Change = record.ID
		}
	}
	// A change's first record holds its edits; later ones hold those of its undo.
	at := slices.IndexFunc(records, func(record journal.Record) bool { return record.ID == wanted.Change && len(record.Change) > 0 })
	if at < 0 || !made[wanted.Change] {
		return nil, inField("change", errors.New("the journal has no such change by a policy or by `set`; see `autopilot history`"))
	}
	change, err := named.Change(d.options.Config.Topology, records[at].Change)
	if err != nil {
		return nil, fmt.Errorf("%w; use `autopilot release` to remove all entries", err)
	}
	return loop.Rollback{ID: wanted.Change, Policy: records[at].Policy, Change: change}, nil
}

// serveCommand answers once the loop has taken the command, which may be before any write is done.
func (d *Daemon) serveCommand(parse func(body []byte) (loop.Command, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			refuse(w, http.StatusBadRequest, err)
			return
		}
		c := command{answer: make(chan loop.Answer, 1)}
		if c.Command, err = parse(body); err != nil {
			refuse(w, http.StatusBadRequest, err)
			return
		}
		plan, isPlan := c.Command.(approvedPlan)
		if isPlan {
			c.Command = plan.Approval
		}
		select {
		case d.commands <- c:
		case <-r.Context().Done():
			return
		case <-d.stopped:
			refuse(w, http.StatusServiceUnavailable, errors.New("the daemon is stopping; try again when it has restarted"))
			return
		}
		answer := <-c.answer
		if errors.Is(answer.Err, loop.ErrBusy) {
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusServiceUnavailable, answer.Err)
			return
		}
		if d.options.Log.Info("a command came through the API", "route", r.URL.Path, "client", r.RemoteAddr, "refused", answer.Err != nil); answer.Err != nil {
			refuse(w, http.StatusConflict, d.withLeader(answer.Err))
			return
		}
		if isPlan {
			d.proposals.approved(answer.ID, plan.forecast)
		}
		web.WriteJSON(w, http.StatusOK, Begun{answer.ID})
	}
}
