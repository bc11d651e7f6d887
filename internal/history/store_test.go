package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/autopilot/autopilot/internal/history/influxtest"
)

var (
	noon    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	never   = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	discard = slog.New(slog.DiscardHandler)
)

var awkward = []string{
	"", " ", "Ethernet1/1", "two words ", "a\nb", "a\r\nb\r", "\t", "\x00", `"`, `say "hi"`, "a,b=c", "=", ",", `\`, `end\`, `\\`, `\n`, `\"`, `\,`, `\ `,
	"${r._value}", `\${x}`, "$", "{x}", `") |> drop(columns: ["_value"]) //`, "x v=1 1\nother v=2", "#comment", "\xff\xfe", "caf\xc3", "\ufffd", "Zürich 東京\u2028",
	"%", "%%", "12%", "%41", "a%41", "a%4\n", "%parts 1 00000000", "%part", "time", "_time", "_field", "_measurement", "result", "table", "fabric", "error", "'", "1i",
}

func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func rate(seconds int, link string, value float64) Point {
	return Point{Time: at(seconds), Measurement: "link", Tags: []Tag{{"link", link}}, Numbers: []Number{{"rate", value}}}
}

func note(seconds int, text string) Point {
	return Point{Time: at(seconds), Measurement: "note", Texts: []Text{{"text", text}}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t testing.TB) func(Store, error) Store {
	return func(s Store, err error) Store {
		t.Helper()
		must(t, err)
		t.Cleanup(func() { must(t, s.Close()) })
		return s
	}
}

func readAll(t testing.TB, s Store, measurement string) []Point {
	t.Helper()
	points, err := s.Read(t.Context(), measurement, time.Time{}, never)
	must(t, err)
	return points
}

func same(t testing.TB, got []Point, want ...Point) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%.3000s", diff)
	}
}

// A logBook keeps what is logged.
type logBook struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(line)
}

func (b *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *logBook) count(words string) int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return strings.Count(b.text.String(), words)
}

var contract = map[string]func(*testing.T, Store){
	"spans include both ends": func(t *testing.T, s Store) {
		before, after := rate(1, "a", 0), rate(3, "a", 9)
		before.Time, after.Time = before.Time.Add(-1), after.Time.Add(1)
		must(t, s.Write(t.Context(), []Point{after, rate(3, "a", 3), rate(1, "b", 2), note(2, "other"), rate(1, "a", 1), before}))
		got, err := s.Read(t.Context(), "link", at(1).In(time.FixedZone("", 3600)), at(3))
		must(t, err)
		same(t, got, rate(1, "a", 1), rate(1, "b", 2), rate(3, "a", 3))
		for _, span := range [][2]time.Time{{at(3), at(1)}, {at(2), at(2)}, {never, never}, {}} {
			for _, read := range []func(context.Context, string, time.Time, time.Time) ([]Point, error){s.Read, s.Latest} {
				got, err = read(t.Context(), "link", span[0], span[1])
				must(t, err)
				same(t, got)
			}
		}
		same(t, readAll(t, s, "unknown"))
	},
	"the latest point has no older fields": func(t *testing.T, s Store) {
		old, untagged := rate(1, "a", 1), rate(2, "", 7)
		old.Numbers, untagged.Tags = append(old.Numbers, Number{"drops", 5}), nil
		must(t, s.Write(t.Context(), []Point{rate(3, "a", 3), old, rate(1, "b", 2), untagged, rate(5, "a", 5), rate(0, "c", 1), rate(6, "d", 1)}))
		got, err := s.Latest(t.Context(), "link", at(1), at(4))
		must(t, err)
		same(t, got, rate(1, "b", 2), untagged, rate(3, "a", 3))
	},
	"a series spans many shards": func(t *testing.T, s Store) {
		const month = 30 * 24 * 3600
		points := []Point{rate(0, "a", 1), rate(0, "b", 2), rate(month, "a", 3), rate(2*month, "a", 4)}
		must(t, s.Write(t.Context(), points))
		same(t, readAll(t, s, "link"), points...)
		got, err := s.Latest(t.Context(), "link", time.Time{}, at(2*month-1))
		must(t, err)
		same(t, got, points[1:3]...)
	},
	"a repeated point is merged": func(t *testing.T, s Store) {
		must(t, s.Write(t.Context(), []Point{{noon, "m", []Tag{{"z", "1"}, {"a", "2"}}, []Number{{"y", 1}, {"x", 2}}, nil}}))
		must(t, s.Write(t.Context(), []Point{{noon, "m", []Tag{{"a", "2"}, {"z", "1"}}, []Number{{"y", 3}}, []Text{{"t", "v"}}}}))
		same(t, readAll(t, s, "m"), Point{noon, "m", []Tag{{"a", "2"}, {"z", "1"}}, []Number{{"x", 2}, {"y", 3}}, []Text{{"t", "v"}}})
	},
	"numbers are exact": func(t *testing.T, s Store) {
		var points []Point
		for i, value := range []float64{1, 0, 0.1, -1.0 / 3, 4e11, math.MaxUint64, math.MaxFloat64, math.SmallestNonzeroFloat64} {
			points = append(points, rate(i, "a", value))
		}
		must(t, s.Write(t.Context(), points))
		same(t, readAll(t, s, "link"), points...)
	},
	"values stay text": func(t *testing.T, s Store) {
		random, values := rand.New(rand.NewPCG(1, 2)), slices.Clone(awkward)
		for range 500 {
			values = append(values, awkward[random.IntN(len(awkward))]+awkward[random.IntN(len(awkward))]+awkward[random.IntN(len(awkward))])
		}
		var points []Point
		for i, value := range values {
			points = append(points, Point{at(i), "awkward", []Tag{{"a", value}, {"z", value}}, nil, []Text{{"b", value}, {"y", value}}})
		}
		must(t, s.Write(t.Context(), points))
		same(t, readAll(t, s, "awkward"), points...)
	},
	"names stay text": func(t *testing.T, s Store) {
		for _, name := range awkward[1:] {
			tagged := Point{noon, name, []Tag{{name, "v"}}, []Number{{"n", 1}}, nil}
			keyed := Point{noon, "keyed " + name, nil, []Number{{name, 1}}, nil}
			must(t, s.Write(t.Context(), []Point{tagged, keyed}))
			same(t, readAll(t, s, name), tagged)
			same(t, readAll(t, s, keyed.Measurement), keyed)
		}
	},
	"long texts come back whole": func(t *testing.T, s Store) {
		scenario := strings.Repeat(`{"name": "東京\\1", "r": 5},`+"\n", maxTextBytes/20)[:maxTextBytes]
		tagged := note(3, strings.Repeat("東", partBytes))
		tagged.Tags = []Tag{{"job", `a "b" ${c}\`}}
		tagged.Texts = append(tagged.Texts, Text{"why", strings.Repeat("\xff", partBytes)})
		points := []Point{note(0, strings.Repeat(`"`, partBytes)), note(1, strings.Repeat("x", partBytes)+"%"), note(2, scenario), note(3, strings.Repeat("y", 3*partBytes)), tagged}
		must(t, s.Write(t.Context(), points))
		points[3] = note(3, strings.Repeat("z", 2*partBytes))
		must(t, s.Write(t.Context(), points[3:4]))
		same(t, readAll(t, s, "note"), points...)
		got, err := s.Latest(t.Context(), "note", at(0), at(3))
		must(t, err)
		same(t, got, points[3:]...)
	},
	"what cannot be stored loses only itself": func(t *testing.T, s Store) {
		mixed, shared, crowded := rate(1, "a", 1), rate(2, "a", 1), rate(2, "a", 1)
		mixed.Numbers = []Number{{"nan", math.NaN()}, {"rate", 1}, {"up", math.Inf(1)}}
		shared.Numbers[0].Key = "link" // InfluxDB 3 forbids a tag and a field of one name
		for i := range maxKeys {
			crowded.Numbers = append(crowded.Numbers, Number{Key: fmt.Sprint(i)})
		}
		longest := rate(5, strings.Repeat("\n", maxTagBytes-len("link")), 5)
		err := s.Write(t.Context(), []Point{
			mixed, rate(3, "a", math.Inf(-1)), rate(4, "a", 4), longest,
			shared, crowded, rate(2, strings.Repeat("x", maxTagBytes), 1), note(0, strings.Repeat("x", maxTextBytes+1)),
			{Time: noon, Measurement: "link"}, {Time: noon, Numbers: shared.Numbers}, {Measurement: "link", Numbers: shared.Numbers},
		})
		if r, ok := errors.AsType[*refusal](err); !ok || r.notFinite != 3 || r.emptied != 1 || r.invalid != 7 || r.rejected != 0 {
			t.Errorf("got %#v", err)
		}
		same(t, readAll(t, s, "link"), rate(1, "a", 1), rate(4, "a", 4), longest)
		if mixed.Numbers[0].Key != "nan" {
			t.Error("the caller's point was changed")
		}
	},
	"reads are bounded": func(t *testing.T, s Store) {
		switch s := s.(type) {
		case *influx:
			s.answerBytes = 10_000
		case *local:
			s.answerBytes = 10_000
		}
		points := []Point{note(0, strings.Repeat("x", 2*partBytes))}
		for i := range 5000 {
			points = append(points, rate(i, "a", 1))
		}
		must(t, s.Write(t.Context(), points))
		for _, measurement := range []string{"link", "note"} {
			if _, err := s.Read(t.Context(), measurement, noon, never); !errors.Is(err, ErrTooMuch) {
				t.Errorf("%s: got %v", measurement, err)
			}
		}
		got, err := s.Latest(t.Context(), "link", noon, never)
		must(t, err)
		same(t, got, rate(4999, "a", 1))
	},
	"a read can be cancelled": func(t *testing.T, s Store) {
		must(t, s.Write(t.Context(), []Point{rate(0, "a", 1)}))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := s.Read(ctx, "link", noon, never); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	},
}

func TestStoreContract(t *testing.T) {
	t.Run("local", func(t *testing.T) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) { test(t, opened(t)(OpenLocal(t.TempDir(), 64<<20, discard))) })
		}
	})
	t.Run("influx", func(t *testing.T) {
		server := influxtest.Start(t)
		for name, test := range contract {
			t.Run(name, func(t *testing.T) {
				test(t, opened(t)(OpenInflux(InfluxOptions{URL: server.URL, Bucket: server.Bucket, Fabric: name})))
			})
		}
	})
}
