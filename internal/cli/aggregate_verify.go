package cli

import (
	"fmt"
	"strconv"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation/trial"
	"github.com/autopilot/autopilot/internal/aggregators"
	"github.com/autopilot/autopilot/internal/engine/summing"
)

// These are shared among the ranks of a job, so that a trial takes about a second.
const (
	trialBytes   = 8e6
	trialPackets = 30_000
)

type verifiedOutput struct {
	Bytes      int64   `json:"bytes"`
	FlowS      float64 `json:"flow_s"`
	PacketS    float64 `json:"packet_s"`
	FaultyS    float64 `json:"faulty_s"`
	Lost       int     `json:"lost"`
	Resent     int     `json:"resent"`
	Values     int     `json:"values"`
	Wrong      int     `json:"wrong"`
	WorstError float64 `json:"worst_error"`
	// OfRounding is the largest part that any error is of the rounding which its format allows.
	OfRounding float64 `json:"worst_part_of_rounding"`
}

// addTrials plays each tree on sound links, for its time, and on faulty ones, for its sums.
func (q *comparison) addTrials(r *result[aggregateOutput], all []aggregators.Alternative, job int, progress *progressBar) {
	table := [][]string{{"", "SUM OF", "IN FLOWS", "IN PACKETS", "GAP", "WITH FAULTS", "LOST", "VALUES", "WRONG", "WORST ERROR", "OF ROUNDING"}}
	chance := q.faultPercent / 100
	for i, a := range all {
		progress.update(i, len(all))
		if r.json.Alternatives[i].Tree == "" {
			continue
		}
		size := fabric.Bytes(trialBytes)
		for key := range a.Case.Settings.Trees {
			size = min(size, trialPackets*a.Case.Topology.Nodes[key.Node].Aggregator.Payload)
		}
		size = max(size/fabric.Bytes(len(a.Case.Jobs[job].Ranks))/1000, 1) * 1000
		sound, err := trial.Run(tableOf(a.Case), &a.Case.Jobs[job], size, summing.Options{Seed: q.seed})
		var faulty trial.Result
		if err == nil {
			faulty, err = trial.Run(tableOf(a.Case), &a.Case.Jobs[job], size, summing.Options{Seed: q.seed, Faults: summing.Faults{Loss: chance, Duplication: chance, Reordering: chance}})
		}
		if err != nil {
			r.page.Notes = append(r.page.Notes, fmt.Sprintf("%s was not verified: %v.", a.Name, err))
			continue
		}
		out := &verifiedOutput{
			int64(sound.Size), float64(sound.InFlow), float64(sound.InPackets), float64(faulty.InPackets),
			faulty.Lost, faulty.Resent, faulty.Values, faulty.Wrong + sound.Wrong, faulty.WorstError, faulty.WorstPartOfAllowed,
		}
		r.json.Alternatives[i].Verified, table = out, append(table, []string{
			a.Name, sound.Size.String(), sound.InFlow.String(), sound.InPackets.String(), fmt.Sprintf("%+.1f%%", 100*(out.FlowS/out.PacketS-1)), faulty.InPackets.String(),
			strconv.Itoa(out.Lost), strconv.Itoa(out.Values), strconv.Itoa(out.Wrong), fmt.Sprintf("%.1e", out.WorstError), percent(out.OfRounding),
		})
	}
	if len(table) > 1 {
		r.page.Tables = append(r.page.Tables, table)
		r.page.Notes = append(r.page.Notes, fmt.Sprintf("The second table is one sum alone. With faults, each link loses, duplicates and reorders %v%% of its packets.", q.faultPercent))
	}
}

func wrongSums(out *aggregateOutput) error {
	for _, a := range out.Alternatives {
		if a.Verified != nil && a.Verified.Wrong > 0 {
			return fmt.Errorf("%s gave %d sums that are beyond its rounding", a.Name, a.Verified.Wrong)
		}
	}
	return nil
}
