package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/kvcache"
	"github.com/autopilot/autopilot/internal/report"
)

type cacheOutput struct {
	Stores []storeOutput `json:"stores"`
}

type storeOutput struct {
	Name        string         `json:"name"`
	OfferedPerS float64        `json:"offered_per_s"`
	Designs     []designOutput `json:"designs"`
	BySkew      curve          `json:"by_skew"`
	BySize      curve          `json:"by_size"`
}

type designOutput struct {
	Design        kvcache.Design `json:"design"`
	Items         int            `json:"items"`
	QueriesPerS   float64        `json:"queries_per_s"`
	WorstPerS     float64        `json:"worst_per_s"`
	IdealKeysPerS float64        `json:"ideal_keys_per_s"`
	FixedKeysPerS float64        `json:"fixed_keys_per_s"`
	Hits          float64        `json:"hits"`
	UpdatesPerS   float64        `json:"updates_per_s"`
	LatencyUS     *float64       `json:"latency_us"`
	HitLatencyUS  *float64       `json:"hit_latency_us"`
	MissLatencyUS *float64       `json:"miss_latency_us"`
	Bottleneck    string         `json:"bottleneck"`
	Fallback      string         `json:"fallback,omitempty"`
}

func cacheCommand(c *console) *cobra.Command {
	return serviceCommand(c, &cobra.Command{
		Use:   "cache SCENARIO",
		Short: "Say what a cache in or beside the switches would do for a key-value store",
		Long:  "Compare each of the scenario's `stores` without a cache, and with a look-aside cache, SwitchKV and NetCache.\nAutopilot sizes each cache and picks its keys from a sketch.",
		Example: "  autopilot cache examples/store.yaml --html cache.html\n" +
			"  autopilot cache examples/store.yaml --set stores.0.writes=20%",
	}, compareCaches)
}

func compareCaches(q serviceQuestion) (r result[cacheOutput], err error) {
	if len(q.Stores) == 0 {
		return r, q.Place.Errorf("the scenario has no store; add one, like stores: [{name: kv, servers: [h1, h2], clients: [h3]}]")
	}
	r.csvHeader = "store,design,items,queries_per_s,worst_per_s,ideal_keys_per_s,fixed_keys_per_s,hits,latency_us,bottleneck"
	for i := range q.Stores {
		study := kvcache.NewStudy(&q.Stores[i], q.seed)
		out := describeStore(&r, q, study)
		if q.charts {
			out.BySkew, out.BySize = addChart(&r.page, chartSkews(q, study)), addChart(&r.page, chartSizes(q, study))
		}
		r.json.Stores = append(r.json.Stores, out)
	}
	r.page.Notes = append(r.page.Notes,
		"Throughput is a model's, until the first part is full. IDEAL always holds the hottest keys, and FIXED never changes its keys.",
		"Published, on their authors' testbeds: NetCache 3 to 10 times the throughput of no cache; SwitchKV up to 5 times that of earlier designs.")
	return r, nil
}

func describeStore(r *result[cacheOutput], q serviceQuestion, study *kvcache.Study) storeOutput {
	out := storeOutput{Name: study.Name, OfferedPerS: study.Offered(q.network)}
	uncached := study.Evaluate(q.network, kvcache.None, 0, kvcache.Sketched, 0).QueriesPerSecond
	r.page.Notes = append(r.page.Notes, fmt.Sprintf("%s: its partitions could serve %s together. Latency is at %s.",
		study.Name, perSecond(float64(len(study.Servers)*study.Partitions)*study.PartitionPerSecond), perSecond(out.OfferedPerS)))
	table := [][]string{{study.Name, "ITEMS", "THROUGHPUT", "GAIN", "WORST", "IDEAL", "FIXED", "HITS", "LATENCY", "BOTTLENECK"}}
	for _, design := range study.Designs {
		size := study.Deployed(q.network, design)
		with := func(picker kvcache.Picker) kvcache.Result {
			return study.Evaluate(q.network, design, size, picker, out.OfferedPerS)
		}
		got := with(kvcache.Sketched)
		d := designOutput{
			design, got.Items, got.QueriesPerSecond, got.WorstPerSecond, with(kvcache.Ideal).QueriesPerSecond, with(kvcache.Fixed).QueriesPerSecond, got.Hits, got.UpdatesPerSecond,
			finite(got.Latency, 1e6), finite(got.HitLatency, 1e6), finite(got.MissLatency, 1e6), got.Bottleneck, got.Fallback,
		}
		if d.Fallback != "" {
			r.page.Notes = append(r.page.Notes, fmt.Sprintf("%s: %s falls back to no cache, since %s.", study.Name, design, d.Fallback))
		}
		out.Designs = append(out.Designs, d)
		table = append(table, []string{
			string(design), strconv.Itoa(d.Items), perSecond(d.QueriesPerS), factor(d.QueriesPerS / uncached), perSecond(d.WorstPerS), perSecond(d.IdealKeysPerS),
			perSecond(d.FixedKeysPerS), percent(d.Hits), latencyText(got.Latency, d.QueriesPerS), d.Bottleneck,
		})
		r.csvRows = append(r.csvRows, []report.Cell{
			report.Text(study.Name), report.Cell(design), report.Cell(strconv.Itoa(d.Items)), report.Number(&d.QueriesPerS), report.Number(&d.WorstPerS),
			report.Number(&d.IdealKeysPerS), report.Number(&d.FixedKeysPerS), report.Number(&d.Hits), report.Number(d.LatencyUS), report.Text(d.Bottleneck),
		})
	}
	r.page.Tables = append(r.page.Tables, table)
	return out
}

const throughputLabel = "millions/s"

func settledMillions(q serviceQuestion, study *kvcache.Study, design kvcache.Design, size int) float64 {
	return aboveZero(study.Evaluate(q.network, design, size, kvcache.Settled, 0).QueriesPerSecond / 1e6)
}

func chartSkews(q serviceQuestion, study *kvcache.Study) report.Chart {
	size := cmp.Or(study.Items, min(study.MaxItems, 10_000))
	chart := report.Chart{
		Title: fmt.Sprintf("%s: throughput against skew, with the %d hottest keys cached", study.Name, size), XLabel: "Zipf exponent", YLabel: throughputLabel,
		X: []float64{0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.1, 1.2}, LogY: true, Lines: make([]report.Line, len(study.Designs)),
	}
	for _, skew := range chart.X {
		store := *study.Store
		store.Workload.Skew = skew
		skewed := study.For(&store)
		for i, design := range study.Designs {
			chart.Lines[i] = report.Line{Name: string(design), Y: append(chart.Lines[i].Y, settledMillions(q, skewed, design, size))}
		}
	}
	return chart
}

func chartSizes(q serviceQuestion, study *kvcache.Study) report.Chart {
	chart := report.Chart{Title: study.Name + ": throughput against size, with the hottest keys cached", XLabel: "items", YLabel: throughputLabel, LogY: true}
	for _, size := range study.Sizes() {
		chart.X = append(chart.X, float64(size))
	}
	chart.XTicks = evenTicks(chart.X, "%.0f", 1)
	for _, design := range study.Designs {
		line := report.Line{Name: string(design)}
		for _, size := range study.Sizes() {
			line.Y = append(line.Y, settledMillions(q, study, design, size))
		}
		chart.Lines = append(chart.Lines, line)
	}
	return chart
}
