package congestion

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
)

// Dials are a setting on scales from 0 to 1 that mean the same at any port rate. Each is logarithmic, between its ends.
type Dials [Parts]float64

// ends are the ranges that are searched. Beyond them a fabric either ignores congestion or hardly sends.
var ends = [Parts][2]float64{
	Kmin:     {0.03, 0.9},    // of Kmax
	Kmax:     {1e-6, 500e-6}, // seconds at the port's rate
	Percent:  {1, 100},
	Increase: {5, 1000},       // microseconds
	Decrease: {2, 64},         // microseconds
	Additive: {0.00005, 0.05}, // of the port's rate
	Hyper:    {0.0001, 0.1},   // likewise
	Memory:   {1, 128},        // the 1024ths that are not kept
}

// Setting gives what the dials stand for at a port rate.
func (d Dials) Setting(rate fabric.BitRate) (s Setting) {
	var at [Parts]float64
	for part, end := range ends {
		at[part] = end[0] * math.Pow(end[1]/end[0], min(max(d[part], 0), 1))
	}
	at[Kmax] *= rate.BytesPerSecond()
	at[Kmin] *= at[Kmax]
	at[Additive] *= float64(rate / megabit)
	at[Hyper] *= float64(rate / megabit)
	at[Memory] = wholeMemory - at[Memory]
	for part, value := range at {
		s[part] = uint64(math.Round(value))
	}
	return s
}

// Dials gives the nearest dials to a setting at a port rate.
func (s Setting) Dials(rate fabric.BitRate) (d Dials) {
	for part, value := range s {
		d[part] = float64(value)
	}
	d[Kmin] /= max(d[Kmax], 1)
	d[Kmax] /= rate.BytesPerSecond()
	d[Additive] /= float64(rate / megabit)
	d[Hyper] /= float64(rate / megabit)
	d[Memory] = max(wholeMemory-d[Memory], 0)
	for part, end := range ends {
		d[part] = min(max(math.Log(d[part]/end[0])/math.Log(end[1]/end[0]), 0), 1)
	}
	return d
}

// Free lists the parts that the limits let one turn.
func (l Limits) Free() (parts []int) {
	for part, kind := range Kinds {
		if _, turns := l[kind]; turns {
			parts = append(parts, part)
		}
	}
	return parts
}

// With returns the dials with some parts set to the given values.
func (d Dials) With(parts []int, values []float64) Dials {
	for i, part := range parts {
		d[part] = values[i]
	}
	return d
}
