package policy

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/twin"
)

// scoreRewiring charges a change of circuits for its outage.
func (a *Arbiter) scoreRewiring(d *Decision, s Situation, before twin.Forecast) error {
	duringCase, afterCase := outage.Rewired(s.Twin.Apply(s.Case), d.Change)
	during, err := a.forecast(duringCase, d.Outlook)
	if err != nil {
		return err
	}
	after, err := a.forecast(afterCase, d.Outlook)
	if err != nil {
		return err
	}
	_, meanwhile, _ := slowdowns(s, before, during)
	now, then, doubt := slowdowns(s, before, after)
	if slices.ContainsFunc(before.Jobs, func(job twin.JobForecast) bool { return job.CutOff }) {
		now, meanwhile, then, doubt = outage.MeanSlowdown(s.Case.Jobs, before), outage.MeanSlowdown(s.Case.Jobs, during), outage.MeanSlowdown(s.Case.Jobs, after), 0
	}
	d.Objective, d.Before, d.After = Slowdown, now, (1-d.OutagePart)*then+d.OutagePart*meanwhile
	d.Touched = movedPart(s, afterCase, before, after)
	d.Hurdle = max(d.Twin.Miss, doubt) + a.changeCost*max(d.Touched, minChangeCost)
	return nil
}

// movedPart is about the part of all traffic that leaves a circuit or takes a new one.
func movedPart(s Situation, rewired twin.Case, before, after twin.Forecast) float64 {
	var moved, total fabric.BitRate
	present := s.capacity()
	for id, link := range s.Case.Topology.Links {
		if (present[id] > 0) != (rewired.Capacity[id] > 0) {
			moved += max(before.Load[id], after.Load[id])
		} else if !s.Case.Topology.Nodes[link.To].IsSwitch() {
			total += max(before.Load[id], after.Load[id])
		}
	}
	return min(float64(moved/max(total, 1)), 1)
}
