package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/autopilot/autopilot/internal/bus/bustest"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
)

// restore starts a server with the streams and buckets that the first release left.
func restore(t *testing.T, name string) (url string, js jetstream.JetStream) {
	url = bustest.JetStream(t)
	conn := must(nats.Connect(url))(t)
	t.Cleanup(conn.Close)
	js = must(jetstream.New(conn))(t)
	var streams []struct {
		Config   jetstream.StreamConfig
		Messages []*nats.Msg
	}
	check(t, json.Unmarshal(read(t, frozen, "nats", name), &streams))
	for _, stream := range streams {
		must(js.CreateStream(t.Context(), stream.Config))(t)
		for _, message := range stream.Messages {
			must(js.PublishMsg(t.Context(), message))(t)
		}
	}
	return url, js
}

// valuesIn gives the values of a bucket.
func valuesIn(t *testing.T, js jetstream.JetStream, name string) (values []json.RawMessage) {
	bucket := must(js.KeyValue(t.Context(), name))(t)
	keys, _ := bucket.Keys(t.Context()) // an empty bucket is an error
	for _, key := range keys {
		values = append(values, must(bucket.Get(t.Context(), key))(t).Value())
	}
	return values
}

func TestTelemetryOnTheBus(t *testing.T) {
	t.Parallel()
	var messages []nats.Msg
	check(t, json.Unmarshal(read(t, thaw(t, "nats"), "nats", "telemetry.json"), &messages))
	var batch reading.Batch
	check(t, batch.Decode(messages[0].Data))
	if messages[0].Subject != reading.Subject("leaf1") {
		t.Errorf("the subject is now %s", reading.Subject("leaf1"))
	}
	holds(t, batch, `{"Device": "leaf1", "Sequence": 1, "Lost": false}`)
	first := map[string]reading.Reading{}
	for _, message := range messages {
		check(t, batch.Decode(message.Data))
		for _, r := range batch.Readings {
			if _, seen := first[r.Metric.String()]; !seen && r.Subject == "Ethernet1" {
				first[r.Metric.String()] = r
			}
		}
	}
	holds(t, first, `{"out_octets": {"Number": 1007e9}, "up": {"Number": 1}, "speed_bps": {"Number": 100e9}, "neighbour": {"Text": "h1", "Index": "1"}, "queue_octets": {"Index": "3"}}`)
}

func TestAStandbyTakesOverFromAnEarlierRelease(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	url, js := restore(t, "group.json")
	check(t, os.Remove(filepath.Join(s.state, "journal.jsonl")))
	edit(t, s.config, "version: 1\n", "version: 1\nnats: {url: '"+url+"'}\nstandby: {group: v1, lease: 2s}\ncollectors: {group: v1, lease: 5s}\n")
	background(t, "collect", s.config)
	s.run(t, "--apply")
	// The stored collector holds all six switches for its lease of 5 s, and a new one joins it only if their lists have the same digest.
	await(t, func() json.RawMessage {
		var members map[string]struct{ List string }
		check(t, json.Unmarshal(valuesIn(t, js, "autopilot-shard-v1")[0], &members))
		var lists []string
		for _, member := range members {
			lists = append(lists, member.List)
		}
		return must(json.Marshal(lists))(t)
	}, `["f241871f473eef8be4b1aacd11c13085", "f241871f473eef8be4b1aacd11c13085"]`)
	s.expect(t, "status", `{"role": "leader", "paused": true, "drained": [{"element": "spine1"}]}`)
}

func TestAWorkerMeasuresAQueuedTask(t *testing.T) {
	t.Parallel()
	url, js := restore(t, "tasks.json")
	path := filepath.Join(thaw(t, "campaigns/queued.yaml"), "campaigns", "queued.yaml")
	edit(t, path, "nats://127.0.0.1:29422", url)
	background(t, "worker", path, "--name", "second")
	await(t, func() json.RawMessage { return must(json.Marshal(valuesIn(t, js, "autopilot-outcomes-v1")))(t) }, `[{"metrics": {"value": 4.25}, "worker": "second"}]`)
}

func TestACoordinatorFindsAWaitingOutcome(t *testing.T) {
	t.Parallel()
	url, _ := restore(t, "outcomes.json")
	state := filepath.Join(thaw(t, "campaigns/queued.yaml", "campaigns/queued"), "campaigns", "queued")
	edit(t, state+".yaml", "nats://127.0.0.1:29422", url)
	background(t, "worker", state+".yaml", "--name", "second") // so that a lost outcome shows, and is not waited for
	holds(t, ask(t, "campaign", state+".yaml", "--state", state), `{"trials": [{"parameters": {"x": 0.585515}, "value": 4.25, "worker": "first"}]}`)
}
