package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon/archive"
	"github.com/autopilot/autopilot/internal/history"
	"github.com/autopilot/autopilot/internal/input"
)

const stateUsage = "the daemon's state `folder`, if the history is kept there"

// pastTime reads the value of a flag: a time in RFC 3339, or an age.
func pastTime(flag, text string, now time.Time) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	length, ahead := strings.CutPrefix(text, "-")
	if age := new(fabric.Seconds); age.UnmarshalText([]byte(length)) == nil {
		if at, err = now.Add(-age.Duration()), nil; ahead {
			at = now.Add(age.Duration())
		}
	} else if days, daysErr := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); daysErr == nil && strings.HasSuffix(text, "d") {
		at, err = now.Add(-time.Duration(days)*24*time.Hour), nil
	}
	if err != nil || at.Unix() < 0 {
		return at, input.Flag(flag).Errorf("%.60q is not a time since 1970; write it like 2030-01-05T02:00:00Z, or as an age like 90m or 7d", text)
	}
	return at, nil
}

// openHistory opens the store that a daemon's configuration names.
func (c *console) openHistory(path, state string) (*config.Config, history.Store, error) {
	if strings.Contains(path, "://") {
		return nil, nil, input.Place{}.Errorf("the history is not read through a URL; give the daemon's configuration file")
	}
	settings, err := config.Load(path)
	if err != nil {
		return nil, nil, err
	}
	if settings.History == nil {
		return nil, nil, input.Place{File: path}.Errorf("this configuration keeps no history; remove `history: false`")
	}
	store, err := settings.History.OpenToRead(state, c.logger(slog.LevelWarn, false))
	if err != nil && settings.History.Influx == nil && errors.Is(err, fs.ErrNotExist) {
		err = input.Place{File: state}.Errorf("there is no history here; give --state the daemon's state folder")
	}
	return settings, store, err
}

// readPast takes the scenario's text from the history of the daemon that the source configures.
func (a *analysis) readPast(ctx context.Context, source, when, state string) error {
	now := time.Now()
	at, err := pastTime("--at", when, now)
	if err != nil {
		return err
	}
	if at.After(now) {
		return input.Flag("--at").Errorf("%s is in the future; give a time that has passed, or an age like 90m", when)
	}
	_, store, err := a.openHistory(source, state)
	if err != nil {
		return err
	}
	defer store.Close()
	a.source = source + " at " + at.UTC().Format(time.RFC3339)
	if a.text, err = archive.ScenarioAt(ctx, store, at); errors.Is(err, archive.ErrNoRecord) {
		return input.Flag("--at").Wrap(err)
	}
	return cmp.Or(err, checkOutput(a.htmlPath, []string{source}), checkOutput(a.csvPath, []string{source}))
}

// A span is a stretch of a daemon's history, as flags give it.
type span struct{ from, to, state string }

func (s *span) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.from, "from", "7d", "the first `time` of the history, in RFC 3339 or as an age")
	flags.StringVar(&s.to, "to", "0s", "the last `time`")
}

// readSeries takes demands from the history of the daemon that path configures.
func (c *console) readSeries(ctx context.Context, path string, when span) (_ *fabric.Topology, series archive.Series, _ error) {
	now := time.Now()
	from, fromErr := pastTime("--from", when.from, now)
	to, toErr := pastTime("--to", when.to, now)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, series, err
	}
	if !from.Before(to) || from.After(now) {
		return nil, series, input.Flag("--from").Errorf("%s is not before both --to and now; give an earlier time or a greater age", when.from)
	}
	if to.After(now) {
		to = now
	}
	settings, store, err := c.openHistory(path, when.state)
	if err != nil {
		return nil, series, err
	}
	defer store.Close()
	series, err = archive.ReadSeries(ctx, store, settings.Topology, from, to, 0)
	switch {
	case errors.Is(err, archive.ErrLongSeries):
		return nil, series, input.Flag("--from").Wrap(err)
	case err != nil:
		return nil, series, err
	case len(series.Rows) == 0:
		return nil, series, input.Flag("--from").Errorf("the history has no complete row of demands from %s to %s; give a span in which the daemon measured all its tunnels",
			from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
	}
	return settings.Topology, series, nil
}
