package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/campaign"
)

const (
	// maxDeliveries fails a trial that keeps ending its workers.
	maxDeliveries = 4
	pullPeriod    = time.Second
	// beatsPerLease is how often a worker says that it is still at a trial.
	beatsPerLease = 4
	// otherPull is the wait for a task of one campaign, while a worker has others to look at.
	otherPull = 200 * time.Millisecond
)

// A Worker measures the trials of the campaigns that it has read itself. All that it takes from NATS is a point.
type Worker struct {
	Name      string
	Campaigns []*campaign.Campaign // each with workers
	Parallel  int
	Log       *slog.Logger
}

// Run works until the context ends. A trial that is under way then goes back to the queue.
func (w Worker) Run(ctx context.Context) error {
	var links []*link
	for _, c := range w.Campaigns {
		l, err := connect(ctx, c, w.Log)
		if err != nil {
			return err
		}
		defer l.js.Conn().Close()
		links = append(links, l)
		w.Log.Info("taking trials", "campaign", c.Name, "fingerprint", c.Fingerprint())
	}
	wait := pullPeriod
	if len(links) > 1 {
		wait = otherPull
	}
	var slots sync.WaitGroup
	for slot := range w.Parallel {
		slots.Go(func() {
			for turn := slot; ctx.Err() == nil; turn++ {
				l := links[turn%len(links)]
				_ = l.persist(ctx, func(ctx context.Context, h handles) error { return w.take(ctx, l, h, wait) }) // it fails only by the context
			}
		})
	}
	slots.Wait()
	return nil
}

func (w Worker) take(ctx context.Context, l *link, h handles, wait time.Duration) error {
	message, err := h.consumer.Next(jetstream.FetchMaxWait(wait))
	if errors.Is(err, nats.ErrTimeout) {
		return nil
	} else if err != nil {
		return err
	}
	key := strings.TrimPrefix(message.Subject(), l.prefix)
	if _, err := h.outcomes.Get(ctx, key); err == nil {
		return message.Ack()
	} else if errors.Is(err, jetstream.ErrInvalidKey) {
		return message.Term()
	}
	busy, done := context.WithCancel(ctx)
	defer done()
	go func() {
		for ; busy.Err() == nil; pause(busy, h.consumer.CachedInfo().Config.AckWait/beatsPerLease) {
			_ = message.InProgress() // without it, another worker measures the trial too, and the first outcome counts
		}
	}()
	outcome, err := w.measure(ctx, l.campaign, message)
	if err == nil {
		err = l.persist(ctx, func(ctx context.Context, h handles) error { return l.handIn(ctx, h, key, outcome) })
	}
	if done(); err != nil {
		return errors.Join(message.Nak(), l.js.Conn().FlushTimeout(time.Second))
	}
	return message.Ack()
}

func (w Worker) measure(ctx context.Context, c *campaign.Campaign, message jetstream.Msg) (outcome campaign.Outcome, err error) {
	var task campaign.Task
	switch about, _ := message.Metadata(); {
	case json.Unmarshal(message.Data(), &task) != nil:
		outcome.Error = "the task cannot be read; give the coordinator this version of autopilot"
	case about != nil && about.NumDelivered > maxDeliveries:
		outcome.Error = fmt.Sprintf("%d workers in turn ended while they measured it", maxDeliveries)
	default:
		outcome, err = c.Measure(ctx, task)
	}
	if outcome.Worker = w.Name; err == nil {
		w.Log.Info("measured", "campaign", c.Name, "trial", task.Number, "duration_s", outcome.Seconds, "error", outcome.Error)
	}
	return outcome, err
}

func (l *link) handIn(ctx context.Context, h handles, key string, outcome campaign.Outcome) error {
	const headerBytes = 1 << 10
	text, err := json.Marshal(outcome)
	if err == nil && int64(len(text)) > l.js.Conn().MaxPayload()-headerBytes {
		l.log.Warn("the trial's files are left out, as they do not fit in a NATS message; raise the server's max_payload", "bytes", len(text))
		outcome.Files = nil
		text, err = json.Marshal(outcome)
	}
	if err == nil {
		_, err = h.outcomes.Create(ctx, key, text)
	}
	if bus.LostRace(err) {
		return nil
	}
	return err
}
