package scenario

import (
	"encoding/json"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// A Present is the state of a running fabric.
type Present struct {
	Topology *fabric.Topology
	Capacity []fabric.BitRate
	Settings fabric.Settings
	Jobs     JobList
	Demands  fabric.Demands // only the last row is used
	Twin     CalibrationSpec
}

// MarshalJSON writes the state as a scenario that needs no other file.
func (p Present) MarshalJSON() ([]byte, error) { return new(PresentEncoder).Encode(p) }

// A PresentEncoder remembers the topology's text, which is most of the work. It is not safe for concurrent use.
type PresentEncoder struct {
	topology *fabric.Topology
	metrics  []uint32
	text     json.RawMessage
}

// Encode gives what MarshalJSON does.
func (e *PresentEncoder) Encode(p Present) ([]byte, error) {
	if metrics := routing.Metrics(p.Topology, p.Settings); p.Topology != e.topology || !slices.Equal(metrics, e.metrics) {
		text, err := encodeTopology(p.Topology, metrics)
		if err != nil {
			return nil, err
		}
		*e = PresentEncoder{p.Topology, metrics, text}
	}
	doc := document{Version: yamlfile.Of(1), Jobs: p.Jobs.Jobs, CalibrationSpec: p.Twin, stateSpec: describeState(p.Topology, p.Capacity, p.Settings)}
	doc.Trees = describeTrees(p.Topology, p.Settings.Trees, p.Jobs.Jobs)
	if rows := p.Demands.Rows; len(rows) > 0 && len(doc.Jobs) == 0 {
		for i, pair := range p.Demands.Pairs {
			doc.Demands = append(doc.Demands, demandSpec{
				Src: yamlfile.Of(p.Topology.Nodes[pair.Src].Name), Dst: yamlfile.Of(p.Topology.Nodes[pair.Dst].Name), Rate: &rows[len(rows)-1][i],
			})
		}
	}
	var parts map[string]json.RawMessage
	text, err := yamlfile.EncodeJSON(doc)
	if err == nil {
		err = json.Unmarshal(text, &parts)
	}
	if err != nil {
		return nil, err
	}
	parts["topology"] = e.text
	return json.Marshal(parts)
}

// encodeTopology takes in the metrics, which is how a scenario can say what is drained.
func encodeTopology(topology *fabric.Topology, metrics []uint32) ([]byte, error) {
	const widestMetric = 1<<24 - 1
	spec := Describe(topology)
	for link, metric := range metrics {
		if link/2 >= len(spec.Links) { // a circuit has no metric of its own
			break
		}
		if cable := &spec.Links[link/2]; link%2 == 0 {
			cable.Metric = int(min(metric, widestMetric))
		} else {
			cable.MetricBack = int(min(metric, widestMetric))
		}
	}
	return yamlfile.EncodeJSON(spec)
}
