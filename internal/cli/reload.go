package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/input"
)

// heedHangups ends the context at SIGHUP, unless the command has another use for that. It does so even then if
// the terminal has closed, since nobody would know that a daemon lives on.
func (c *console) heedHangups(ctx context.Context) (_ context.Context, stop func()) {
	hasTerminal := func() bool { return term.IsTerminal(int(os.Stdin.Fd())) || term.IsTerminal(int(os.Stderr.Fd())) }
	ctx, cancel := context.WithCancel(ctx)
	hangups, hadTerminal, underNohup := make(chan os.Signal, 1), hasTerminal(), signal.Ignored(syscall.SIGHUP)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
			}
			if other := c.onHangup.Load(); other != nil && (!hadTerminal || hasTerminal()) {
				(*other)()
			} else if !underNohup {
				cancel()
			}
		}
	}()
	return ctx, func() {
		signal.Stop(hangups)
		cancel()
	}
}

func (k *controller) reload(ctx context.Context, _ []string) error {
	before, err := callJSON[daemon.ConfigurationStatus](ctx, &k.client, "reload", []byte{})
	if err != nil {
		return err
	}
	var status daemon.Status
	ended, err := poll(ctx, k.wait, func() (_ bool, err error) {
		status, err = callJSON[daemon.Status](ctx, &k.client, "status", nil)
		return status.Configuration != nil && status.Configuration.Reloads > before.Reloads, err
	})
	switch {
	case err != nil:
		return err
	case !ended:
		return errors.New("the daemon has yet to take up the new configuration; see its log")
	case status.Configuration.Refused != "":
		return input.Place{}.Errorf("the old configuration stays: %s", status.Configuration.Refused)
	case k.asJSON:
		return printJSON(k.console, status.Configuration)
	}
	k.say("The new configuration is in force.\n")
	return nil
}
