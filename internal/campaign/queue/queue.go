// Package queue spreads a campaign's trials over workers, through a JetStream work queue.
//
// A task stays in the queue until a worker has put its outcome into a bucket, where only the first for
// each trial is taken. The coordinator reads it from there, also after a restart.
package queue

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/campaign"
)

const (
	// subjectPrefix has the version of tasks and of their outcomes.
	subjectPrefix = "autopilot.trials.v1."
	// keptFor is how long tasks and outcomes wait for a worker or a coordinator that has gone.
	keptFor     = 7 * 24 * time.Hour
	callTimeout = 5 * time.Second
	retryPeriod = 250 * time.Millisecond
)

// A link is one campaign's part of its group's queue. Its subjects end in the coordinator's ID, and the trial's number and digest.
type link struct {
	campaign *campaign.Campaign
	log      *slog.Logger
	js       jetstream.JetStream
	prefix   string
}

type handles struct {
	consumer jetstream.Consumer
	outcomes jetstream.KeyValue
}

func connect(ctx context.Context, c *campaign.Campaign, log *slog.Logger) (*link, error) {
	w := c.Workers
	conn, err := bus.Connect(w.URL, w.TLS, w.Login, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, w.Place.Errorf("NATS does not answer (%v); start it with JetStream (nats-server -js), or correct `nats`", err)
	}
	l := &link{campaign: c, log: log, prefix: subjectPrefix + w.Group + "." + c.Fingerprint() + "."}
	if l.js, err = jetstream.New(conn); err == nil {
		_, err = l.open(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, w.Place.Errorf("NATS cannot keep the queue (%v); start it with JetStream (nats-server -js), and allow this account streams", err)
	}
	return l, nil
}

// open makes whatever is missing, as after NATS has lost its data.
func (l *link) open(ctx context.Context) (h handles, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w := l.campaign.Workers
	stream, err := bus.Stream(ctx, l.js, jetstream.StreamConfig{
		Name: "autopilot-trials-" + w.Group, Subjects: []string{subjectPrefix + w.Group + ".>"}, Retention: jetstream.WorkQueuePolicy, MaxAge: keptFor,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true, // so a task can be offered any number of times
	})
	if err != nil {
		return h, err
	}
	if h.outcomes, err = bus.Bucket(ctx, l.js, jetstream.KeyValueConfig{Bucket: "autopilot-outcomes-" + w.Group, TTL: keptFor}); err != nil {
		return h, err
	}
	if h.consumer, err = stream.Consumer(ctx, l.campaign.Fingerprint()); errors.Is(err, jetstream.ErrConsumerNotFound) {
		h.consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: l.campaign.Fingerprint(), FilterSubject: l.prefix + ">", AckPolicy: jetstream.AckExplicitPolicy, AckWait: w.Lease, InactiveThreshold: keptFor,
		})
	}
	return h, err
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// persist tries until it works or the context ends, and says once that it does not.
func (l *link) persist(ctx context.Context, try func(context.Context, handles) error) error {
	for said := false; ctx.Err() == nil; pause(ctx, retryPeriod) {
		h, err := l.open(ctx)
		if err == nil {
			err = try(ctx, h)
		}
		if err == nil {
			return nil
		}
		if !said && ctx.Err() == nil {
			said = true
			l.log.Warn("the queue on NATS does not work; retrying", "error", err)
		}
	}
	return ctx.Err()
}
