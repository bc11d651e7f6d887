// Package stream holds one device's gNMI subscription open and publishes what it says.
package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/collector/internal/reading"
	"github.com/autopilot/autopilot/internal/profile"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 3 * time.Second
	// A subscription is dead after this many samples of silence, and at least minSilence.
	silentSamples = 10
	minSilence    = 5 * time.Second
)

var errSilent = errors.New("the subscription went silent")

// Counts are totals over all the streams that share them.
type Counts struct{ Readings, Rejected, Unpublished atomic.Uint64 }

// A Stream is one device's subscription.
type Stream struct {
	Device  string
	Client  gnmi.GNMIClient
	Profile *profile.Profile
	Sample  time.Duration
	Publish func(subject string, data []byte) error
	Counts  *Counts
	Log     *slog.Logger

	payload []byte
	failing bool
}

// Run subscribes, and subscribes again whenever that fails, until the context ends.
func (s *Stream) Run(ctx context.Context) {
	for wait := firstRetry; ; wait = min(2*wait, lastRetry, max(s.Sample, firstRetry)) {
		err := s.subscribe(ctx)
		if ctx.Err() != nil {
			return
		}
		if !s.failing {
			s.failing, wait = true, firstRetry
			s.publish(reading.Batch{Lost: true})
			s.Log.Warn("switch is unreachable; retrying while the rest goes on", "error", status.Convert(err).Message())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait/2 + rand.N(wait/2)): // jitter keeps a fabric's switches from being hit in step
		}
	}
}

func (s *Stream) subscribe(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := max(silentSamples*s.Sample, minSilence)
	watchdog := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer watchdog.Stop()

	// The sending side stays open, because some targets end the stream when it closes.
	subscription, err := s.Client.Subscribe(ctx)
	if err != nil {
		return err
	}
	_ = subscription.Send(s.request()) // Recv gives the cause of a failure here
	t := translator{profile: s.Profile}
	for {
		response, err := subscription.Recv()
		if err != nil {
			if errors.Is(context.Cause(ctx), errSilent) {
				return fmt.Errorf("%w for %v", errSilent, patience)
			}
			return err
		}
		readings, rejected := t.translate(response.GetUpdate())
		s.Counts.Rejected.Add(uint64(rejected))
		if len(readings) == 0 {
			continue
		}
		watchdog.Reset(patience)
		if s.failing {
			s.failing = false
			s.Log.Info("switch is reporting again")
		}
		s.Counts.Readings.Add(uint64(len(readings)))
		for part := range slices.Chunk(readings, reading.MaxPerBatch) {
			s.publish(reading.Batch{Readings: part})
		}
	}
}

func (s *Stream) publish(batch reading.Batch) {
	batch.Device = s.Device
	s.payload = batch.Append(s.payload[:0])
	if s.Publish(reading.Subject(s.Device), s.payload) != nil {
		s.Counts.Unpublished.Add(uint64(len(batch.Readings)))
	}
}

func (s *Stream) request() *gnmi.SubscribeRequest {
	list := &gnmi.SubscriptionList{Mode: gnmi.SubscriptionList_STREAM, Encoding: gnmi.Encoding_PROTO}
	for _, source := range s.Profile.Telemetry {
		subscription := &gnmi.Subscription{Path: source.Path.Proto(), Mode: gnmi.SubscriptionMode_SAMPLE}
		switch source.Cadence {
		case profile.Fast:
			subscription.SampleInterval = uint64(s.Sample)
		case profile.Slow:
			subscription.SampleInterval = uint64(profile.SlowSamples * s.Sample)
		case profile.OnChange:
			// The heartbeat tells a quiet port from a dead stream, and repairs a message lost on the bus.
			subscription.Mode, subscription.HeartbeatInterval = gnmi.SubscriptionMode_ON_CHANGE, uint64(profile.HeartbeatSamples*s.Sample)
		}
		list.Subscription = append(list.Subscription, subscription)
	}
	return &gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: list}}
}
