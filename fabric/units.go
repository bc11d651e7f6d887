package fabric

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Bytes is an amount of data. As text it carries a unit: MB is 10^6 bytes and MiB is 2^20.
type Bytes int64

// BitRate is a rate in bits per second. As text it carries a unit, as in 100Gbps.
type BitRate float64

// Seconds is a span of fabric time. It is finer than [time.Duration], because a
// packet at 400 Gbit/s lasts a fraction of a nanosecond longer than a whole one.
type Seconds float64

// maxQuantity keeps every parsed size exact in a float64 and every rate and time finite.
const maxQuantity = 1e15

type unit struct {
	symbol string
	scale  float64
}

// Units in the order in which String tries them.
var (
	byteUnits = []unit{{"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"TiB", 1 << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1}}
	rateUnits = []unit{{"Tbps", 1e12}, {"Gbps", 1e9}, {"Mbps", 1e6}, {"kbps", 1e3}, {"bps", 1}}
	timeUnits = []unit{{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}, {"µs", 1e-6}, {"μs", 1e-6}, {"m", 60}, {"min", 60}, {"h", 3600}}

	quantityPattern = regexp.MustCompile(`^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*$`)
	ratePattern     = regexp.MustCompile(`^([kKmMgGtT]?)(|b|bps|BPS|b/s|bit|bit/s|bits/s|bE|B/s|Bps)$`)
	bitsPattern     = regexp.MustCompile(`^[KMGT]i?b$`)
)

// parseQuantity splits text into a number and a unit, and scales the one by the other.
func parseQuantity(text, kind, examples string, scaleOf func(symbol string) float64) (float64, error) {
	parts := quantityPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a %s; write a number and a unit, such as %s", text, kind, examples)
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // the pattern admits only numbers, and overflow is caught below
	scale := scaleOf(parts[2])
	switch {
	case number == 0 && parts[2] == "":
		return 0, nil
	case parts[2] == "":
		return 0, fmt.Errorf("%s %q has no unit; write it like %s", kind, text, examples)
	case scale == 0:
		return 0, fmt.Errorf("%q is not a unit of %s; write it like %s", parts[2], kind, examples)
	case number < 0:
		return 0, fmt.Errorf("%s %q is negative; give zero or more", kind, text)
	case number*scale > maxQuantity:
		return 0, fmt.Errorf("%s %q is past the limit of 10^15 base units; give a smaller one", kind, text)
	case scale < 1:
		return number / math.Round(1/scale), nil // dividing by 1000 is exact where multiplying by 0.001 is not
	}
	return number * scale, nil
}

func scaleIn(units []unit, symbol string) float64 {
	for _, u := range units {
		if strings.EqualFold(u.symbol, symbol) {
			return u.scale
		}
	}
	return 0
}

// format writes value in the largest unit that leaves at least 1.
func format(value float64, units []unit, digits int) string {
	chosen := units[0]
	for _, u := range units {
		if value != 0 && value < chosen.scale*(1-1e-12) {
			chosen = u
		}
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value/chosen.scale, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + chosen.symbol
}

// UnmarshalText reads a size such as 528MB or 4 MiB.
func (b *Bytes) UnmarshalText(text []byte) error {
	value, err := parseQuantity(string(text), "size", "528MB or 4MiB", func(symbol string) float64 {
		if bitsPattern.MatchString(symbol) {
			return 0 // Mb means megabits to a network engineer
		}
		return scaleIn(byteUnits, symbol)
	})
	*b = Bytes(math.Round(value))
	return err
}

// MarshalText writes the size exactly.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// String gives the size in the first unit that divides it.
func (b Bytes) String() string {
	for _, u := range byteUnits {
		if scale := Bytes(u.scale); b >= scale && b%scale == 0 {
			return strconv.FormatInt(int64(b/scale), 10) + u.symbol
		}
	}
	return strconv.FormatInt(int64(b), 10) + "B"
}

// UnmarshalText reads a rate such as 100Gbps, 100G, 100 Gb/s or, in bytes, 450GB/s.
func (r *BitRate) UnmarshalText(text []byte) error {
	value, err := parseQuantity(string(text), "rate", "100Gbps or 25 Gbit/s", func(symbol string) float64 {
		parts := ratePattern.FindStringSubmatch(symbol)
		if parts == nil {
			return 0
		}
		scale := scaleIn(rateUnits, parts[1]+"bps")
		if parts[2] == "B/s" || parts[2] == "Bps" {
			return 8 * scale
		}
		return scale
	})
	*r = BitRate(value)
	return err
}

// MarshalText writes the rate to 15 digits.
func (r BitRate) MarshalText() ([]byte, error) {
	return []byte(format(float64(r), rateUnits, 15)), nil
}

// String gives the rate to four digits.
func (r BitRate) String() string {
	if r == 0 {
		return "0bps"
	}
	return format(float64(r), rateUnits, 4)
}

// BytesPerSecond converts the rate for arithmetic with sizes.
func (r BitRate) BytesPerSecond() float64 { return float64(r) / 8 }

// UnmarshalText reads a time such as 285.2ms, 1us, 5min or 1m30s.
func (s *Seconds) UnmarshalText(text []byte) error {
	value, err := parseQuantity(string(text), "time", "285ms or 1us", func(symbol string) float64 {
		return scaleIn(timeUnits, symbol)
	})
	if err != nil {
		if compound, compoundErr := time.ParseDuration(string(text)); compoundErr == nil && compound >= 0 {
			value, err = compound.Seconds(), nil
		}
	}
	*s = Seconds(value)
	return err
}

// MarshalText writes the time to 15 digits.
func (s Seconds) MarshalText() ([]byte, error) {
	return []byte(format(float64(s), timeUnits[:4], 15)), nil
}

// String gives the time to four digits.
func (s Seconds) String() string { return format(float64(s), timeUnits[:4], 4) }

// Duration rounds the time to nanoseconds, stopping at the longest [time.Duration].
func (s Seconds) Duration() time.Duration {
	if nanoseconds := math.Round(float64(s) * 1e9); nanoseconds < math.MaxInt64 {
		return time.Duration(nanoseconds)
	}
	return math.MaxInt64
}
