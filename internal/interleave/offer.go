package interleave

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
)

// An Offer is a plan as a launcher reads it. Times and slowdowns are the twin's, and a time is null for a job that is cut off.
type Offer struct {
	Jobs     []OfferedJob      `json:"jobs"`
	Slowdown Compared[float64] `json:"slowdown"`
	Hashed   bool              `json:"hashed"`
	CutShort bool              `json:"cut_short"`
}

// An OfferedJob has a null schedule if it is to run freely.
type OfferedJob struct {
	Name       string             `json:"name"`
	Schedule   *OfferedSchedule   `json:"schedule"`
	IdealS     *float64           `json:"ideal_s"`
	IterationS Compared[*float64] `json:"iteration_s"`
}

// An OfferedSchedule is a [fabric.Schedule].
type OfferedSchedule struct {
	PeriodS float64 `json:"period_s"`
	ShiftS  float64 `json:"shift_s"`
}

// Compared is a figure under each of a plan's forecasts.
type Compared[T any] struct {
	Together  T `json:"together"`
	Random    T `json:"random"`
	Scheduled T `json:"scheduled"`
}

// Offer describes the plan.
func (p Plan) Offer() Offer {
	jobs := p.Case.Jobs
	o := Offer{[]OfferedJob{}, Compared[float64]{meanSlowdown(jobs, p.Together), meanSlowdown(jobs, p.Random), meanSlowdown(jobs, p.Scheduled)}, p.Hashed, p.CutShort}
	finite := func(time fabric.Seconds) *float64 {
		if math.IsInf(float64(time), 0) {
			return nil
		}
		return new(float64(time))
	}
	for i, job := range jobs {
		offered := OfferedJob{Name: job.Name, IdealS: finite(p.Random.Jobs[i].Ideal), IterationS: Compared[*float64]{
			finite(p.Together.Jobs[i].Iteration.Mean), finite(p.Random.Jobs[i].Iteration.Mean), finite(p.Scheduled.Jobs[i].Iteration.Mean),
		}}
		if s := job.Schedule; s.Period > 0 {
			offered.Schedule = &OfferedSchedule{float64(s.Period), float64(s.Shift)}
		}
		o.Jobs = append(o.Jobs, offered)
	}
	return o
}
