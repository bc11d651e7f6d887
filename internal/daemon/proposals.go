package daemon

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/named"
	"github.com/autopilot/autopilot/internal/web"
)

// The two are counted apart, so that a talkative shadow policy does not push out what can be rolled back.
const keptWritten, keptUnwritten = 50, 20

// A PastProposal is what a policy or a person wanted, and what became of it.
type PastProposal struct {
	Number    int          `json:"number"` // since the start
	Change    uint64       `json:"change,omitempty"`
	Time      time.Time    `json:"time"`
	Policy    string       `json:"policy"`
	State     loop.Kind    `json:"state"`
	Reason    string       `json:"reason"`
	Forecast  *Forecast    `json:"forecast"`
	Outcome   string       `json:"outcome,omitempty"` // what the counters showed
	Undone    string       `json:"undone,omitempty"`  // why
	EditCount int          `json:"edit_count"`
	Edits     []named.Edit `json:"edits,omitempty"`

	edits fabric.Change // named only when somebody asks, since the loop adds proposals
}

type proposalLog struct {
	topology *fabric.Topology

	mutex  sync.Mutex
	recent []PastProposal
	count  int
	// An approved plan's forecast is unknown to the loop, and may come before or after its report.
	approvedID       uint64
	approvedForecast *Forecast
}

// recallProposals starts with the journal's changes, which have no forecasts.
func recallProposals(state string, topology *fabric.Topology) (*proposalLog, error) {
	log, edits := &proposalLog{topology: topology}, map[uint64][]named.Edit{}
	records, err := journal.Read(state)
	for _, record := range records {
		if edits[record.ID] == nil { // later records hold the undo
			edits[record.ID] = record.Change
		}
		r := loop.Report{Time: record.Time, Kind: loop.Kind(record.Step), ID: record.ID, Policy: record.Policy, Text: record.Reason}
		if r.Kind == loop.Changed {
			r.Change, _ = named.Change(topology, edits[record.ID]) // one for an earlier topology is shown without edits
		}
		log.add(r)
	}
	return log, err
}

func (log *proposalLog) add(r loop.Report) {
	log.mutex.Lock()
	defer log.mutex.Unlock()
	switch earlier := log.ofChange(r.ID); {
	case r.Kind == loop.Proposed || r.Kind == loop.Declined || r.Kind == loop.Changed:
		log.count++
		p := PastProposal{Number: log.count, Change: r.ID, Time: r.Time, Policy: r.Policy, State: r.Kind, Reason: r.Text, Forecast: forecastOf(r.Decision), EditCount: r.Change.Len(), edits: r.Change}
		if r.Decision != nil { // the report's text repeats the forecast
			p.Reason = r.Decision.Reason
		} else if r.ID == log.approvedID {
			p.Forecast = log.approvedForecast
		}
		log.recent = append(log.recent, p)
		log.trim(true, keptWritten)
		log.trim(false, keptUnwritten)
	case r.Kind == loop.RolledBack && strings.HasSuffix(r.Text, loop.ReleaseReason):
		for i := range log.recent {
			if p := &log.recent[i]; p.Change != 0 && p.State != loop.RolledBack {
				p.State, p.Undone = loop.RolledBack, loop.ReleaseReason
			}
		}
	case earlier == nil:
	case r.Kind == loop.Kept || r.Kind == loop.Regressed:
		earlier.State, earlier.Outcome = r.Kind, r.Text
	case r.Kind == loop.RolledBack:
		earlier.State, earlier.Undone = r.Kind, r.Text
	}
}

func (log *proposalLog) trim(written bool, most int) {
	for i := len(log.recent) - 1; i >= 0; i-- {
		if (log.recent[i].Change != 0) == written {
			if most--; most < 0 {
				log.recent = slices.Delete(log.recent, i, i+1)
			}
		}
	}
}

func (log *proposalLog) ofChange(id uint64) *PastProposal {
	if at := slices.IndexFunc(log.recent, func(p PastProposal) bool { return p.Change == id }); at >= 0 && id != 0 {
		return &log.recent[at]
	}
	return nil
}

func (log *proposalLog) approved(id uint64, forecast *Forecast) {
	log.mutex.Lock()
	defer log.mutex.Unlock()
	log.approvedID, log.approvedForecast = id, forecast
	if p := log.ofChange(id); p != nil {
		p.Forecast = forecast
	}
}

func (log *proposalLog) newestFirst() []PastProposal {
	log.mutex.Lock()
	defer log.mutex.Unlock()
	proposals := append([]PastProposal{}, log.recent...)
	slices.Reverse(proposals)
	return proposals
}

func (log *proposalLog) serveList(w http.ResponseWriter, _ *http.Request) {
	web.WriteJSON(w, http.StatusOK, map[string][]PastProposal{"proposals": log.newestFirst()})
}

func (log *proposalLog) serveOne(w http.ResponseWriter, r *http.Request) {
	for _, p := range log.newestFirst() {
		if strconv.Itoa(p.Number) == r.PathValue("number") {
			p.Edits = named.Edits(log.topology, p.edits)
			web.WriteJSON(w, http.StatusOK, p)
			return
		}
	}
	refuse(w, http.StatusNotFound, inField("number", fmt.Errorf("there is no proposal %.20q; see /api/v1/proposals for those that are kept", r.PathValue("number"))))
}
