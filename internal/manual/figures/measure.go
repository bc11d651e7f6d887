package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Verdicts on a command.
const (
	measured = "measured"
	skipped  = "skipped" // in whole or in part
	failed   = "FAILED"
)

// skipInOutput finds what a test or a benchmark said before it skipped.
var skipInOutput = regexp.MustCompile(`(?m)^\s+\w+\.go:\d+: (.*)\n\s*--- SKIP`)

// measureAll runs one command at a time, since many of them measure time. It goes on after a failure.
func measureAll(ctx context.Context, progress io.Writer, folder string, chosen []measurement) error {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return fmt.Errorf("%w; give -o a folder that can be written", err)
	}
	scratch, err := os.MkdirTemp("", "figures")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if slices.ContainsFunc(chosen, func(m measurement) bool { return len(m.Calls("autopilot")) > 0 }) {
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", scratch, "./cmd/autopilot").CombinedOutput(); err != nil {
			return fmt.Errorf("autopilot does not build: %w\n%s", err, output)
		}
	}
	summary, err := os.Create(filepath.Join(folder, "summary.txt"))
	if err != nil {
		return err
	}
	defer summary.Close()
	report := func(format string, args ...any) {
		_, _ = fmt.Fprintf(io.MultiWriter(progress, summary), format, args...)
	}

	report("%s\n", outlook(chosen))
	counts := map[string]int{}
	for _, m := range chosen {
		report("\n%s: %s\n", m.name, m.Text)
		began := time.Now()
		verdict, reason := m.measure(ctx, filepath.Join(folder, m.name+".txt"), scratch)
		if ctx.Err() != nil {
			return errors.New("interrupted; name the sections that are left to go on with them")
		}
		counts[verdict]++
		report("  %s\n", strings.TrimSuffix(fmt.Sprintf("%s after %s: %s", verdict, time.Since(began).Round(time.Second), reason), ": "))
	}
	report("\n%d measured, %d skipped in whole or in part, %d failed. The outputs are in %s.\n", counts[measured], counts[skipped], counts[failed], folder)
	if counts[failed] > 0 {
		return errors.New("not all commands succeeded; see their outputs")
	}
	return nil
}

func (m measurement) measure(ctx context.Context, outputPath, scratch string) (verdict, reason string) {
	output, err := os.Create(outputPath) // even for a skip, or an older run's figures would pass for this one's
	if err != nil {
		return failed, err.Error()
	}
	defer output.Close()
	_, _ = fmt.Fprintf(output, "$ %s\n", m.Text)
	if obstacle := m.obstacle(); obstacle != "" {
		return skipped, obstacle
	}
	shell := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", m.Text)
	shell.Stdout, shell.Stderr = output, output
	// With -v a skip gives its reason and a benchmark its whole table; -count=1 keeps cached results out. Under CI=true a skip would fail.
	shell.Env = append(os.Environ(), "PATH="+scratch+string(os.PathListSeparator)+os.Getenv("PATH"), "GOFLAGS="+os.Getenv("GOFLAGS")+" -v -count=1", "CI=")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGTERM) }
	err = shell.Run()
	if shell.Process != nil {
		_ = shell.Cancel() // a lab that it left in the background
	}
	if err != nil {
		return failed, err.Error()
	}
	printed, err := os.ReadFile(outputPath)
	if err != nil {
		return failed, err.Error()
	}
	var reasons []string
	for _, found := range skipInOutput.FindAllSubmatch(printed, -1) {
		if !slices.Contains(reasons, string(found[1])) {
			reasons = append(reasons, string(found[1]))
		}
	}
	if len(reasons) > 0 || strings.Contains(string(printed), "--- SKIP") {
		return skipped, strings.Join(reasons, "; ")
	}
	return measured, ""
}
