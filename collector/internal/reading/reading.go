// Package reading is the form in which telemetry crosses the bus: free of any
// vendor's paths, and encoded as the protocol buffer that docs/daemon.md gives.
package reading

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/profile"
)

// AllSubjects matches the subjects of all devices.
const AllSubjects = subjectPrefix + "*"

const subjectPrefix = "autopilot.telemetry.v1."

// Subject is where a device's batches are published.
func Subject(device string) string { return subjectPrefix + bus.Token(device) }

// Limits that keep a batch under NATS's default payload limit of 1 MB.
const (
	MaxPerBatch  = 1500
	MaxTextBytes = 255
)

// A Reading is one value of one metric.
type Reading struct {
	Metric  profile.Metric
	Subject string // a port's name or a tunnel's endpoint; empty, with Unknown, for all of them
	StampNS int64  // on the device's clock
	Number  uint64
	Text    string
	Unknown bool // the device deleted the value, or gave one that means nothing to us
}

// A Batch is some readings from one device.
type Batch struct {
	Device   string
	Lost     bool // the subscription ended
	Readings []Reading
}

// Field numbers.
const (
	batchDevice protowire.Number = iota + 1
	batchLost
	batchReading
)

const (
	readingMetric protowire.Number = iota + 1
	readingSubject
	readingStamp
	readingNumber
	readingText
	readingUnknown
)

func appendNumber(data []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return data
	}
	return protowire.AppendVarint(protowire.AppendTag(data, field, protowire.VarintType), value)
}

func appendText(data []byte, field protowire.Number, text string) []byte {
	if text == "" {
		return data
	}
	return protowire.AppendString(protowire.AppendTag(data, field, protowire.BytesType), text)
}

// Append encodes the batch.
func (b *Batch) Append(data []byte) []byte {
	data = appendNumber(appendText(data, batchDevice, b.Device), batchLost, protowire.EncodeBool(b.Lost))
	one := make([]byte, 0, 128)
	for _, r := range b.Readings {
		one = appendNumber(one[:0], readingMetric, uint64(r.Metric))
		one = appendText(one, readingSubject, r.Subject)
		one = appendNumber(one, readingStamp, uint64(r.StampNS))
		one = appendNumber(one, readingNumber, r.Number)
		one = appendText(one, readingText, r.Text)
		one = appendNumber(one, readingUnknown, protowire.EncodeBool(r.Unknown))
		data = protowire.AppendBytes(protowire.AppendTag(data, batchReading, protowire.BytesType), one)
	}
	return data
}

var errDamaged = errors.New("the message is not a telemetry batch")

// Decode replaces the batch with the one in data. Fields that it does not know are skipped.
func (b *Batch) Decode(data []byte) error {
	*b = Batch{Readings: b.Readings[:0]}
	return eachField(data, func(field protowire.Number, number uint64, content []byte) error {
		switch field {
		case batchDevice:
			b.Device = string(content)
		case batchLost:
			b.Lost = number != 0
		case batchReading:
			b.Readings = append(b.Readings, Reading{})
			return eachField(content, b.Readings[len(b.Readings)-1].set)
		}
		return nil
	})
}

func (r *Reading) set(field protowire.Number, number uint64, content []byte) error {
	switch field {
	case readingMetric:
		r.Metric = profile.Metric(min(number, 255))
	case readingSubject:
		r.Subject = string(content)
	case readingStamp:
		r.StampNS = int64(number)
	case readingNumber:
		r.Number = number
	case readingText:
		r.Text = string(content)
	case readingUnknown:
		r.Unknown = number != 0
	}
	return nil
}

func eachField(data []byte, visit func(field protowire.Number, number uint64, content []byte) error) error {
	for len(data) > 0 {
		field, kind, length := protowire.ConsumeTag(data)
		if length < 0 {
			return errDamaged
		}
		data = data[length:]
		var number uint64
		var content []byte
		switch kind {
		case protowire.VarintType:
			number, length = protowire.ConsumeVarint(data)
		case protowire.BytesType:
			content, length = protowire.ConsumeBytes(data)
		default:
			length = protowire.ConsumeFieldValue(field, kind, data)
		}
		if length < 0 {
			return errDamaged
		}
		if err := visit(field, number, content); err != nil {
			return err
		}
		data = data[length:]
	}
	return nil
}
