package daemon

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/autopilot/autopilot/internal/console"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/web"
)

//go:embed openapi.json
var openAPI []byte

const (
	maxCommandBytes = 64 << 10
	contentPolicy   = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

type route struct {
	serve    http.HandlerFunc
	public   bool // it tells nothing of the fabric, so any host may read it without a token
	document bool // its body may be as large as a file
}

func (r route) bodyLimit() int64 {
	if r.document {
		return input.MaxDocumentBytes
	}
	return maxCommandBytes
}

func answerWith[T any](value func() T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { web.WriteJSON(w, http.StatusOK, value()) }
}

// routes gives the route of each pattern.
func (d *Daemon) routes() map[string]route {
	return map[string]route{
		"GET /{$}":                 {serve: console.ServePage, public: true},
		"GET /console/{file}":      {serve: console.ServeAsset(notFound), public: true},
		"GET /healthz":             {serve: serveHealth, public: true},
		"GET /readyz":              {serve: d.serveReadiness, public: true},
		"GET /api/v1/session":      {serve: d.serveSession, public: true},
		"GET /metrics":             {serve: promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{}).ServeHTTP},
		"GET /api/v1/openapi.json": {serve: answerWith(func() json.RawMessage { return openAPI })},

		"GET /api/v1/status":             {serve: answerWith(d.Status)},
		"GET /api/v1/overview":           {serve: d.serveOverview},
		"GET /api/v1/topology":           {serve: console.ServeTopology(d.options.Config.Topology)},
		"GET /api/v1/reports":            {serve: answerWith(func() map[string][]Report { return map[string][]Report{"reports": d.reports.newestFirst()} })},
		"GET /api/v1/proposals":          {serve: d.proposals.serveList},
		"GET /api/v1/proposals/{number}": {serve: d.proposals.serveOne},
		"GET /api/v1/audit":              {serve: d.audit.serve},
		"GET /api/v1/campaigns":          {serve: console.ServeCampaigns(d.options.Campaigns)},
		"GET /api/v1/scenario":           {serve: d.serveScenario},
		"GET /api/v1/talkers":            {serve: d.serveTalkers},
		"GET /api/v1/shifts":             {serve: (&shiftOffers{daemon: d}).serve},
		"GET /api/v1/why":                {serve: d.serveWhy},
		"GET /api/v1/whatif":             {serve: d.serveWhatIf},
		"GET /api/v1/jobs":               {serve: d.serveJobs},
		"PUT /api/v1/jobs":               {serve: d.replaceJobs, document: true},

		"GET /api/v1/plan":      {serve: d.servePlan},
		"POST /api/v1/apply":    {serve: d.serveCommand(d.approval), document: true},
		"POST /api/v1/reject":   {serve: d.serveCommand(rejection)},
		"POST /api/v1/rollback": {serve: d.serveCommand(d.rollback)},
		"POST /api/v1/drain":    {serve: d.serveCommand(d.drain)},
		"POST /api/v1/undrain":  {serve: d.serveCommand(d.undrain)},
		"POST /api/v1/set":      {serve: d.serveCommand(d.set)},
		"POST /api/v1/pause":    {serve: d.serveCommand(always(loop.Pause{}))},
		"POST /api/v1/resume":   {serve: d.serveCommand(bare(loop.Resume{}))},
		"POST /api/v1/release":  {serve: d.serveCommand(bare(loop.Release{}))},
		"POST /api/v1/reload":   {serve: d.serveReload},

		"GET /api/v1/placements":    {serve: d.desk.serveReservations},
		"DELETE /api/v1/placements": {serve: d.desk.serveReservations},
		"POST /api/v1/placements":   {serve: serveAtDesk(d.desk, placementExample, (*sitting).place), document: true},
		"POST /api/v1/migrations":   {serve: serveAtDesk(d.desk, migrationExample, (*sitting).migrate), document: true},
	}
}

// Routes lists all that Handler serves, each like "GET /healthz".
func (d *Daemon) Routes() []string { return slices.Sorted(maps.Keys(d.routes())) }

// Handler serves the console, the probes, the metrics and the API.
func (d *Daemon) Handler() http.Handler {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for pattern, to := range d.routes() {
		mux.Handle(pattern, d.guard(to))
		method, path, _ := strings.Cut(pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.Handle(path, d.guard(route{serve: onlyBy(allowed)}))
	}
	mux.Handle("/", d.guard(route{serve: notFound}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func notFound(w http.ResponseWriter, r *http.Request) {
	refuse(w, http.StatusNotFound, inField("path", fmt.Errorf("there is nothing at %.100q; see /api/v1/openapi.json for the routes", r.URL.Path)))
}

func onlyBy(methods []string) http.HandlerFunc {
	slices.Sort(methods)
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", strings.Join(methods, ", "))
		refuse(w, http.StatusMethodNotAllowed, inField("method", fmt.Errorf("this route takes no %.20s; use %s", r.Method, strings.Join(methods, " or "))))
	}
}

func serveHealth(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }

func (d *Daemon) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	if !d.statusOf(d.status.Load()).Ready {
		http.Error(w, "no switch is reporting", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ready")
}

var errFabricUnknown = errors.New("the daemon does not know the fabric yet; wait until its switches and its scheduler answer")

// serveScenario gives the present state in the form that whatif starts from.
func (d *Daemon) serveScenario(w http.ResponseWriter, _ *http.Request) {
	m := d.moment()
	present, known := m.Present()
	if !known {
		refuse(w, http.StatusServiceUnavailable, errFabricUnknown)
		return
	}
	present.Demands = d.measuredDemands(m)
	web.WriteJSON(w, http.StatusOK, present)
}
