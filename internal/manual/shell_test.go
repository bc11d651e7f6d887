//go:build unix

package manual

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/testenv"
)

// The manual's addresses, which are also the commands' defaults.
const daemonAddress, labAddress = "127.0.0.1:9480", "127.0.0.1:9481"

const (
	patience   = 2 * time.Minute // for one command, on a busy machine
	retryPause = 250 * time.Millisecond
)

// An installation is the built binary.
type installation struct {
	binary string
	flags  map[string][]string // by command
}

func install(t *testing.T) installation {
	t.Helper()
	folder := t.TempDir()
	build := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "install", "-buildvcs=false", "-ldflags=-s", "./cmd/autopilot")
	build.Dir, build.Env = testenv.Root(t), append(os.Environ(), "GOBIN="+folder)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return installation{filepath.Join(folder, "autopilot"), flagsByCommand()}
}

// launcher is a script that stands for the binary, with free ports in place of the default ones.
func (i installation) launcher(daemon, lab string) string {
	var clients []string
	for name, flags := range i.flags {
		if slices.Contains(flags, "--daemon") {
			clients = append(clients, fmt.Sprintf("%q", name))
		}
	}
	return fmt.Sprintf(`#!/bin/sh
case $1 in
run) set -- "$@" --listen %[1]s ;;
lab) set -- "$@" --listen %[2]s ;;
%[3]s) set -- "$@" --daemon http://%[1]s ;;
esac
exec %[4]q "$@"
`, daemon, lab, strings.Join(clients, "|"), i.binary)
}

// A shell is a reader's terminal, in a folder that holds only a copy of examples/.
type shell struct {
	t           *testing.T
	folder      string
	scratch     string // for what the reader does not see
	daemon, lab string
	keyboard    io.Writer
	statuses    *bufio.Reader
	end         func()
	typed       int
}

func (i installation) openShell(t *testing.T) *shell {
	t.Helper()
	s := &shell{t: t, folder: t.TempDir(), scratch: t.TempDir(), daemon: testenv.ReservedAddress(t), lab: testenv.ReservedAddress(t)}
	s.must(os.CopyFS(filepath.Join(s.folder, "examples"), os.DirFS(filepath.Join(testenv.Root(t), "examples"))))
	// Another process writes the script: one that this process has open for writing cannot be run while it forks.
	write := exec.Command("sh", "-c", "cat > autopilot && chmod +x autopilot")
	write.Dir, write.Stdin = s.scratch, strings.NewReader(i.launcher(s.daemon, s.lab))
	s.must(write.Run())

	bash := exec.Command(testenv.Program(t, "bash"))
	bash.Dir, bash.Env = s.folder, []string{"PATH=" + s.scratch + string(os.PathListSeparator) + os.Getenv("PATH")}
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	s.keyboard, err = bash.StdinPipe()
	s.must(err)
	statuses, err := bash.StdoutPipe()
	s.must(err)
	s.must(bash.Start())
	s.statuses, s.end = bufio.NewReader(statuses), func() { _ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		_, _ = fmt.Fprintln(s.keyboard, "kill -9 $(jobs -p); wait; exit") // so that nothing writes while the folder is removed
		timer := time.AfterFunc(patience, s.end)
		defer timer.Stop()
		_ = bash.Wait()
	})
	return s
}

func (s *shell) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// enter types a command, and returns what it printed and its exit status.
func (s *shell) enter(line string) (output string, status int) {
	s.t.Helper()
	s.typed++
	screen := filepath.Join(s.scratch, fmt.Sprint(s.typed))
	line = strings.NewReplacer(daemonAddress, s.daemon, labAddress, s.lab).Replace(line)
	timer := time.AfterFunc(patience, s.end)
	defer timer.Stop()
	_, _ = fmt.Fprintf(s.keyboard, "{ %s\n} </dev/null >%q 2>&1; echo $?\n", line, screen) // a shell that has ended shows below
	_, err := fmt.Fscanln(s.statuses, &status)
	printed, _ := os.ReadFile(screen)
	if err != nil {
		s.t.Fatalf("%s did not end, or ended the shell: %v\n%s", line, err, printed)
	}
	return string(printed), status
}

var inBackground = regexp.MustCompile(` &( |$)`)

// start runs a lab or a daemon in the background, and waits until it answers.
func (s *shell) start(command Command, name string) {
	s.t.Helper()
	url := map[string]string{"lab": "http://" + s.lab + "/truth", "run": "http://" + s.daemon + "/readyz"}[name]
	if !inBackground.MatchString(command.Text) {
		command.Text += " &"
	}
	s.enter(command.Text)
	screen := filepath.Join(s.scratch, fmt.Sprint(s.typed))
	client := http.Client{Timeout: patience}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(retryPause) {
		if response, err := client.Get(url); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK && exists(s.folder, "daemon.yaml") {
			return
		}
		if _, status := s.enter("kill -0 $!"); status != 0 {
			break
		}
	}
	printed, _ := os.ReadFile(screen)
	logged, _ := s.enter("cat ./*.log")
	s.t.Fatalf("%s: %s does not answer\n%s%s", command.Place, command.Text, printed, logged)
}
