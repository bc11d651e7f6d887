package e2e

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/web"
)

func withScheduler(configText, url string) string {
	return regexp.MustCompile(`(?m)^scheduler: .*$`).ReplaceAllLiteralString(configText, "scheduler: {url: '"+url+"/jobs'}")
}

type testService struct {
	*daemon.Service
	url, state string
	text       atomic.Pointer[string]
}

func startService(t *testing.T, configText string) *testService {
	t.Helper()
	server := must(web.Listen("127.0.0.1:0"))(t)
	s := &testService{url: server.URL(), state: t.TempDir()}
	s.text.Store(&configText)
	load := func() (*config.Config, error) { return config.Parse("daemon.yaml", []byte(*s.text.Load())) }
	s.Service = daemon.NewService(daemon.Options{Config: must(load())(t), State: s.state, Log: slog.New(slog.DiscardHandler)}, load)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := s.Run(ctx, server); err != nil {
			t.Errorf("the service ended: %v", err)
		}
	})
	t.Cleanup(func() { cancel(); running.Wait(); server.Close() })
	s.awaitReloads(t, 0)
	return s
}

func (s *testService) reloadWith(configText string) error {
	s.text.Store(&configText)
	return s.Reload()
}

// awaitReloads gives the status once a daemon answers after so many reloads.
func (s *testService) awaitReloads(t *testing.T, reloads int) (status daemon.Status) {
	t.Helper()
	eventually(t, "a daemon answers after the reload", func() bool {
		_ = json.Unmarshal(get(s, "/api/v1/status").Body.Bytes(), &status)
		return t.Failed() || status.Configuration != nil && status.Configuration.Reloads == reloads
	})
	if t.Failed() {
		t.FailNow()
	}
	return status
}

func TestAReloadDuringAnOutageDoesNotEndTheDaemon(t *testing.T) {
	t.Parallel()
	l, nats := startLab(t, smallRings, 1, 20), must(bus.Serve())(t)
	scheduler := httptest.NewServer(l.Handler())
	withoutJobs := withScheduler(l.config, scheduler.URL)
	both := withoutJobs + "nats: " + nats.URL + "\n"
	s := startService(t, both)

	scheduler.Close()
	must(0, s.reloadWith(both))(t)
	if status := s.awaitReloads(t, 1); !strings.Contains(status.Configuration.Refused, "the scheduler gives no job list") {
		t.Errorf("without its scheduler the status is %+v", status.Configuration)
	}

	nats.Close()
	if err := s.reloadWith(both); err == nil || !strings.Contains(err.Error(), "NATS is unreachable") {
		t.Fatalf("without NATS a reload gives %v", err)
	}
	s.awaitReloads(t, 2)

	must(0, s.reloadWith(withoutJobs))(t) // this lacks its scheduler, and the old one its NATS
	eventually(t, "no daemon runs", func() bool { return get(s, "/api/v1/status").Code == http.StatusServiceUnavailable })
	must(0, s.reloadWith(l.config))(t)
	if status := s.awaitReloads(t, 4); status.Configuration.Refused != "" {
		t.Errorf("with a configuration that needs neither, the status is %+v", status.Configuration)
	}
}

func TestAReloadTakesAGoodConfigurationAndRefusesABadOne(t *testing.T) {
	t.Parallel()
	l, state, address := startLab(t, smallRings, 1, 20), t.TempDir(), testenv.ReservedAddress(t)
	approving := l.config + "policies: [{name: pinning, mode: approve}]\n"
	path := testenv.File(t, "daemon.yaml", approving)
	process := exec.Command(os.Args[0], "run", path, "--apply", "--state", state, "--listen", address)
	process.Env = append(os.Environ(), asCommand+"=1")
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	status := func() (s daemon.Status) {
		s.Configuration = &daemon.ConfigurationStatus{}
		if response, err := http.Get("http://" + address + "/api/v1/status"); err == nil {
			defer response.Body.Close()
			_ = json.NewDecoder(response.Body).Decode(&s)
		}
		return s
	}
	edit := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	reload := func(text string, wantStatus int, want string) {
		t.Helper()
		edit(text)
		var out strings.Builder
		if got := cli.Main(t.Context(), []string{"reload", "--state", state, "--daemon", address, "--wait", "2min"}, &out, &out); got != wantStatus || !strings.Contains(out.String(), want) {
			t.Fatalf("status %d, want %d and %q in\n%s", got, wantStatus, want, out.String())
		}
	}
	proposes := func() bool { return status().Proposal != nil }
	eventually(t, "there is a proposal", proposes)

	before := status()
	reload(l.config+"tolerancy: 5%\n", 2, "the old configuration stays: "+path+":")
	if now := status(); now.Intervals < before.Intervals || now.Proposal == nil || !strings.Contains(now.Configuration.Refused, "daemon.yaml:") {
		t.Errorf("a mistake left the daemon at %+v, with %+v", now, now.Configuration)
	}
	reload(withScheduler(l.config, "http://"+testenv.ReservedAddress(t)), 2, "the old configuration stays")
	eventually(t, "the old configuration proposes again", proposes)
	if now := status(); l.Truth().Sets > 0 || now.Configuration.Since != before.Configuration.Since {
		t.Errorf("after two refusals there are %d writes, and %+v", l.Truth().Sets, now.Configuration)
	}

	edit(l.config)
	if err := process.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the policy acts by itself", func() bool { return status().Changes > 0 })
	routes := status().Routes
	reload(strings.ReplaceAll(approving, "Ethernet", "Port"), 2, "is in force; run `autopilot release`")
	reload(approving, 0, "in force")
	eventually(t, "the routes are found again", func() bool { return status().Routes >= routes })
	if now := status().Configuration; now.Reloads != 5 || now.Refused != "" {
		t.Errorf("after five reloads the status is %+v", now)
	}
}

func TestAReloadThatNamesAFileIsRefused(t *testing.T) {
	t.Parallel()
	s := startService(t, startLab(t, smallRings, 1, 20).config)
	request, answer := localRequest(http.MethodPost, "/api/v1/reload", strings.NewReader(`{"file": "other.yaml"}`)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.state, "token")))(t))))
	if s.ServeHTTP(answer, request); answer.Code != http.StatusBadRequest || !strings.Contains(answer.Body.String(), "send none") {
		t.Errorf("the answer is %d, %s", answer.Code, answer.Body)
	}
}

func TestAHiddenConsoleTakesUpAReloadInChromium(t *testing.T) {
	t.Parallel()
	b, l := startBrowser(t), startLab(t, smallRings, 1, 20)
	s := startService(t, l.config)
	b.do(chromedp.Navigate(s.url))
	b.awaitText("main", "8 switches, 32 cables")

	// A hidden tab asks nothing, so it sees neither the 503 nor the count of intervals begin again.
	b.await("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
	seen := s.awaitReloads(t, 0).Intervals
	must(0, s.reloadWith(regexp.MustCompile(`(?m)^.*spine4.*\n`).ReplaceAllString(l.config, "")))(t)
	eventually(t, "the count has caught up", func() bool { return s.awaitReloads(t, 1).Intervals > seen+5 })
	b.await("delete document.hidden")
	b.awaitText("main", "7 switches, 28 cables")

	if s.reloadWith(l.config+"tolerancy: 5%\n") == nil {
		t.Fatal("a mistake is accepted")
	}
	b.awaitText("#alerts", `did you mean "tolerance"`)
}
