package dcqcn

import (
	"cmp"
	"errors"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/twin"
)

// Advise gives the settings that a critic would choose for a case with jobs, with no search. All that it sees is the job
// list and the counters of a forecast under the case's own settings, from the fluid or the packet engine.
// A nil weight is that of [LatencyWeight].
func Advise(model *models.File, c twin.Case, forecast twin.Forecast, latencyWeight *float64) (*fabric.RoCE, error) {
	critic, err := learned.NewCritic(model, inputs)
	if err != nil {
		return nil, err
	}
	roce, rates := cmp.Or(c.RoCE, new(fabric.DefaultRoCE())), congestion.Rates(c.Topology)
	if len(c.Jobs) == 0 || len(rates) == 0 || forecast.Ports == nil || roce.DCQCN == nil || len(roce.ECN) == 0 {
		return nil, errors.New("advice needs jobs on a fabric with ECN and DCQCN, and an engine with queues; add what is missing")
	}
	s, present := shapeOf(c.Topology, c.Jobs, roce.SwitchBuffer), congestion.Of(roce, rates[0])
	measured := twin.Measurement{Readings: readingsOf(c.Topology, forecast.Ports)}
	seen, weight := s.symptomsOf(c.Topology, measured.Readings), *cmp.Or(latencyWeight, new(LatencyWeight(c, measured)))
	if seen.calm() {
		return roce, nil
	}
	dials, err := consult(critic, s.values(seen), present.Dials(s.rate), weight).best(asTheyAre)
	return anyDevices.Apply(anyDevices.Fit(dials.Setting(s.rate), present), *roce, rates), err
}

func asTheyAre(dials congestion.Dials) congestion.Dials { return dials }
