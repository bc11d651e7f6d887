// Package history stores timed points, in InfluxDB or in a local folder, and reads them back.
// What the points mean is the caller's business.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Limits of a point.
const (
	maxTextBytes = 16 << 20

	maxPointBytes = maxTextBytes + 1<<20
	maxKeys       = 128
	maxNameBytes  = 128      // of a measurement or a key
	maxTagBytes   = 16 << 10 // all keys and values: InfluxDB takes 64 KiB, and escaping may triple them
)

// Points lie between these times, well within what 64 bits of nanoseconds hold.
var (
	firstTime = time.Unix(0, 0).UTC()
	lastTime  = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// A Tag tells one series of a measurement from the others.
type Tag struct{ Key, Value string }

// A Number is a measured value.
type Number struct {
	Key   string
	Value float64
}

// A Text is any bytes, up to [maxTextBytes].
type Text struct{ Key, Value string }

// A Point is what was known of one series at one time. It has at least one number or text, and no key twice.
// Within a measurement, a key must always be of one kind.
type Point struct {
	Time        time.Time
	Measurement string
	Tags        []Tag
	Numbers     []Number
	Texts       []Text
}

// A Store keeps points, and is safe for concurrent use. Points of one series and time are merged, the later
// value of a key winning, so a write may be repeated. Points come back in UTC, each list in the order of its keys.
type Store interface {
	// Write stores what it can. An invalid point, or a number that is not finite, is an error but loses only itself.
	Write(ctx context.Context, points []Point) error
	// Read returns the points with from <= time <= to, oldest first, or [ErrTooMuch].
	Read(ctx context.Context, measurement string, from, to time.Time) ([]Point, error)
	// Latest is like Read, but returns only the last point of each series.
	Latest(ctx context.Context, measurement string, from, to time.Time) ([]Point, error)
	Close() error
}

func (t Tag) key() string    { return t.Key }
func (n Number) key() string { return n.Key }
func (t Text) key() string   { return t.Key }

type keyed interface{ key() string }

func byKey[T keyed](a, b T) int { return cmp.Compare(a.key(), b.key()) }

// sizeBytes is about the memory that the point takes, and more than a block needs for it.
func (p *Point) sizeBytes() int {
	size := 112 + len(p.Measurement)
	for _, tag := range p.Tags {
		size += 32 + len(tag.Key) + len(tag.Value)
	}
	for _, number := range p.Numbers {
		size += 24 + len(number.Key)
	}
	for _, text := range p.Texts {
		size += 32 + len(text.Key) + len(text.Value)
	}
	return size
}

func (p *Point) appendKeys(keys []string) []string {
	for _, tag := range p.Tags {
		keys = append(keys, tag.Key)
	}
	for _, number := range p.Numbers {
		keys = append(keys, number.Key)
	}
	for _, text := range p.Texts {
		keys = append(keys, text.Key)
	}
	return keys
}

func (p *Point) check() error {
	keys := p.appendKeys(make([]string, 0, 16))
	slices.Sort(keys)
	badName := func(name string) bool { return name == "" || len(name) > maxNameBytes }
	tagBytes := 0
	for _, tag := range p.Tags {
		tagBytes += len(tag.Key) + len(tag.Value)
	}
	switch {
	case p.Time.Before(firstTime) || p.Time.After(lastTime):
		return fmt.Errorf("its time is not between %d and %d", firstTime.Year(), lastTime.Year())
	case len(p.Numbers)+len(p.Texts) == 0:
		return errors.New("it has neither a number nor a text")
	case badName(p.Measurement) || slices.ContainsFunc(keys, badName):
		return fmt.Errorf("its measurement or a key is empty or longer than %d bytes", maxNameBytes)
	case len(keys) > maxKeys:
		return fmt.Errorf("it has more than %d keys", maxKeys)
	case len(slices.Compact(keys)) < len(keys):
		return errors.New("it has a key twice")
	case tagBytes > maxTagBytes:
		return fmt.Errorf("its tags are longer than %d KiB", maxTagBytes>>10)
	case p.sizeBytes() > maxPointBytes || slices.ContainsFunc(p.Texts, func(t Text) bool { return len(t.Value) > maxTextBytes }):
		return fmt.Errorf("its texts are longer than %d MiB", maxTextBytes>>20)
	}
	return nil
}

// A refusal is the outcome of a write that must not be repeated. What it does not count was stored.
type refusal struct {
	invalid, rejected int // points
	notFinite         int // numbers
	emptied           int // points that had nothing but such numbers
	first             error
}

func (r *refusal) Error() string { return r.first.Error() }

func (r *refusal) because(err error) { r.first = cmp.Or(r.first, err) }

func (r *refusal) orNil() error {
	if r.first == nil {
		return nil
	}
	return r
}

// screen returns what every store can hold, and counts the rest. It leaves its argument as it is.
func screen(points []Point) ([]Point, *refusal) {
	notFinite := func(n Number) bool { return math.IsNaN(n.Value) || math.IsInf(n.Value, 0) }
	kept, refused := make([]Point, 0, len(points)), &refusal{}
	for _, p := range points {
		if err := p.check(); err != nil {
			refused.invalid++
			refused.because(fmt.Errorf("a point of %.40q was left out: %w", p.Measurement, err))
			continue
		}
		if i := slices.IndexFunc(p.Numbers, notFinite); i >= 0 {
			refused.because(fmt.Errorf("%q of %q was left out: it is %v", p.Numbers[i].Key, p.Measurement, p.Numbers[i].Value))
			finite := slices.DeleteFunc(slices.Clone(p.Numbers), notFinite)
			refused.notFinite += len(p.Numbers) - len(finite)
			p.Numbers = finite
		}
		if len(p.Numbers)+len(p.Texts) == 0 {
			refused.emptied++
			continue
		}
		kept = append(kept, p)
	}
	return kept, refused
}

// batchBytes is the size of what is written at once, unless a single point is larger.
const batchBytes = 512 << 10

type batch struct {
	points    []Point
	sizeBytes int
}

// appendBatched copies points to the end of the last batch, and to new ones when that is full.
func appendBatched(batches []batch, points ...Point) []batch {
	for _, p := range points {
		size := p.sizeBytes()
		if len(batches) == 0 || batches[len(batches)-1].sizeBytes+size > batchBytes {
			batches = append(batches, batch{})
		}
		last := &batches[len(batches)-1]
		last.points, last.sizeBytes = append(last.points, p), last.sizeBytes+size
	}
	return batches
}
