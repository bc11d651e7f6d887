package loop

import (
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

// A Basis is what a proposal assumed of the fabric, besides the entries that it edits.
type Basis struct {
	LinksDown []string          `json:"links_down"`
	Steering  string            `json:"steering"` // a fingerprint of the metrics, drains and circuits
	Jobs      map[string]string `json:"jobs"`     // by name, a fingerprint of its placement, steps and schedule
}

func (l *Loop) basis() Basis {
	basis := Basis{LinksDown: []string{}, Jobs: l.view.jobPrints}
	hash := uint64(0)
	for _, metric := range l.devices.metrics {
		hash = routing.Mix(hash, uint64(metric))
	}
	for link := fabric.LinkID(0); int(link) < len(l.view.capacity); link += 2 {
		if l.config.Topology.Dark(link, l.devices.present) {
			hash = routing.Mix(hash, uint64(link))
		} else if l.view.capacity[link] == 0 {
			basis.LinksDown = append(basis.LinksDown, l.config.Topology.CableName(link))
		}
	}
	basis.Steering = fmt.Sprintf("%016x", hash)
	return basis
}

// since says what has changed from an earlier basis.
func (b Basis) since(then Basis) (news []string) {
	if b.Steering != then.Steering {
		news = append(news, "a metric or a drain changed, or a circuit")
	}
	for _, cable := range b.LinksDown {
		if !slices.Contains(then.LinksDown, cable) {
			news = append(news, cable+" went down")
		}
	}
	for _, cable := range then.LinksDown {
		if !slices.Contains(b.LinksDown, cable) {
			news = append(news, cable+" came back")
		}
	}
	for name, now := range b.Jobs {
		if was, existed := then.Jobs[name]; !existed {
			news = append(news, "job "+name+" started")
		} else if was != now {
			news = append(news, "job "+name+" changed")
		}
	}
	for name := range then.Jobs {
		if _, exists := b.Jobs[name]; !exists {
			news = append(news, "job "+name+" ended")
		}
	}
	slices.Sort(news)
	return news
}

func fingerprints(jobs []fabric.Job) map[string]string {
	prints := map[string]string{}
	for i := range jobs {
		hash := routing.Mix(math.Float64bits(float64(jobs[i].Schedule.Period)), math.Float64bits(float64(jobs[i].Schedule.Shift)))
		for _, rank := range jobs[i].Ranks {
			hash = routing.Mix(hash, uint64(rank.Host)<<32|uint64(rank.GPU))
		}
		for _, op := range jobs[i].Ops {
			hash = routing.Mix(routing.Mix(hash, uint64(op.Kind)<<8|uint64(op.Pattern)), uint64(op.Size))
		}
		prints[jobs[i].Name] = fmt.Sprintf("%016x", hash)
	}
	return prints
}
