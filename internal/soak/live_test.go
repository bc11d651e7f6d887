package soak

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/lab"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/web"
)

// asCommand makes the test binary behave as autopilot itself, so that the daemon's memory is its own.
const asCommand = "AUTOPILOT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		context.AfterFunc(ctx, stop)
		os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// liveIntervalS is twice the lab's usual, since one small machine has to play a thousand devices beside the daemon.
const liveIntervalS = 2

var intervalKey = regexp.MustCompile(`(?m)^interval: .*`)

// A line is one of the daemon's log.
type line struct {
	Time   time.Time
	Kind   loop.Kind
	Policy string
	Msg    string
	URL    string
}

// A failure is the lab's taking a cable down.
type failure struct {
	at         time.Time
	cable      fabric.Element
	unrepaired bool // a route still led over it when the next was due
}

// A soaking is what happened in a live run.
type soaking struct {
	topology *fabric.Topology
	state    string
	log      []line
	failures []failure
	changes  []time.Time // of the jobs or the links
	samples  []sample
	truth    lab.Truth
	took     time.Duration
}

// startDaemon runs `autopilot run --apply`, and gives its address. stop gives its log.
func startDaemon(t testing.TB, config []byte, state string) (url string, stop func() []line) {
	process := exec.Command(os.Args[0], "run", testenv.File(t, "daemon.yaml", string(config)), "--apply", "--state", state, "--listen", "127.0.0.1:0", "--log-format", "json")
	process.Env = append(os.Environ(), asCommand+"=1")
	output := must(process.StderrPipe())(t)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	var log []line
	started, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(started)
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			var l line
			if json.Unmarshal(lines.Bytes(), &l) != nil {
				l.Msg = lines.Text()
			}
			if log = append(log, l); l.Msg == "started" {
				started <- l.URL
			}
			if *narrate {
				t.Logf("%s %s %s: %.260s", l.Time.Format("04:05.000"), l.Kind, l.Policy, l.Msg)
			}
		}
	}()
	stop = sync.OnceValue(func() []line {
		_ = process.Process.Signal(syscall.SIGTERM)
		<-ended
		if err := process.Wait(); err != nil {
			t.Errorf("the daemon ended with %v, after %v", err, log[max(len(log)-20, 0):])
		}
		return log
	})
	t.Cleanup(func() { stop() })
	if url = <-started; url == "" {
		t.Fatalf("the daemon did not start: %v", stop())
	}
	return url, stop
}

// soak runs the lab here and the daemon in a process of its own, which also places the jobs. Cables fail by the
// clock, so that a lab that falls behind spares the daemon none, and they are chosen among those that it has pinned flows to.
func soak(t testing.TB, c cluster, seed uint64, speed float64) *soaking {
	s := c.scenario(t, seed)
	result := &soaking{topology: s.Topology, state: t.TempDir()}
	failures := takeEvents(s, func(e scenario.Event) bool { return e.Job == "" })
	var mutex sync.Mutex
	noteChange := func() {
		mutex.Lock()
		defer mutex.Unlock()
		result.changes = append(result.changes, time.Now())
	}
	scheduler := &lab.Scheduler{Tell: func(string) {}, Token: func() (string, error) {
		token, err := os.ReadFile(filepath.Join(result.state, "token"))
		return strings.TrimSpace(string(token)), err
	}}
	if err := scheduler.TakeOver(s); err != nil {
		t.Fatal(err)
	}
	l, server := must(lab.Start(s, lab.Options{Seed: seed, Speed: speed}))(t), must(web.Listen("127.0.0.1:0"))(t)
	t.Cleanup(l.Close)
	t.Cleanup(server.Close)
	server.Serve(onNews(l.Handler(), noteChange))
	onClock := func(labTime fabric.Seconds) time.Duration { return (labTime / fabric.Seconds(speed)).Duration() }
	config := intervalKey.ReplaceAll(must(l.DaemonConfig(server.URL()))(t), fmt.Appendf(nil, "interval: %v", onClock(liveIntervalS)))
	url, stop := startDaemon(t, config, result.state)

	began := time.Now()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var workers sync.WaitGroup
	scheduler.URL = url
	workers.Go(func() { scheduler.Run(ctx, l) })
	workers.Go(func() { result.samples = watch(ctx, url, l, onClock(sampleEveryS)) })
	random := rand.New(rand.NewPCG(seed, 1))
	for _, event := range slices.DeleteFunc(failures, func(e scenario.Event) bool { return e.Restore }) {
		time.Sleep(time.Until(began.Add(onClock(event.At - 1))))
		back, live := result.review(t, url)
		if len(live) > 0 {
			event.Element = live[random.IntN(len(live))]
		}
		time.Sleep(time.Until(began.Add(onClock(event.At))))
		noteChange()
		result.failures = append(result.failures, failure{at: time.Now(), cable: event.Element})
		workers.Go(func() { l.Play(event) }) // which returns only when congestion has been sampled
		workers.Go(func() { l.Play(scenario.Event{Element: back, Restore: true}) })
	}
	time.Sleep(time.Until(began.Add(onClock(fabric.Seconds(c.lastingS)))))
	result.review(t, url)
	awaitAChange(url)
	cancel()
	workers.Wait()
	result.took, result.truth = time.Since(began), l.Truth()
	result.log = stop()
	return result
}

// awaitAChange keeps a short run on a busy machine from ending before the daemon has done anything.
func awaitAChange(url string) {
	var status daemon.Status
	for deadline := time.Now().Add(2 * time.Minute); status.Changes == 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		_ = json.Unmarshal(fetch(url+"/api/v1/status"), &status)
	}
}

// review gives the cable that is down, and a live one for each of the daemon's routes. It notes any route over the former.
func (s *soaking) review(t testing.TB, url string) (down fabric.Element, live []fabric.Element) {
	var present struct {
		Routes []struct {
			At       string
			NextHops []struct{ Via string } `json:"next_hops"`
		}
	}
	_ = json.Unmarshal(fetch(url+"/api/v1/scenario"), &present)
	last := &failure{}
	if len(s.failures) > 0 {
		last = &s.failures[len(s.failures)-1]
	}
	for _, route := range present.Routes {
		if cable := must(s.topology.Element(route.At + ":" + route.NextHops[0].Via))(t); slices.Contains(last.cable.Links, cable.Links[0]) {
			last.unrepaired = true
		} else {
			live = append(live, cable)
		}
	}
	return last.cable, live
}

// fetch gives nothing if there is no answer.
func fetch(url string) []byte {
	response, err := http.Get(url)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

// onNews calls back whenever the job list that is served differs from the last.
func onNews(handler http.Handler, news func()) http.Handler {
	var mutex sync.Mutex
	last := ""
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var served strings.Builder
		handler.ServeHTTP(teeWriter{w, io.MultiWriter(w, &served)}, r)
		mutex.Lock()
		defer mutex.Unlock()
		if r.URL.Path == "/jobs" && served.String() != last {
			last = served.String()
			news()
		}
	})
}

type teeWriter struct {
	http.ResponseWriter
	both io.Writer
}

func (w teeWriter) Write(text []byte) (int, error) { return w.both.Write(text) }
