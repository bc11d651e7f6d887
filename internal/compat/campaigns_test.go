package compat

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"
)

func TestCampaignsOfEachObjectiveResumeWithoutMeasuringAgain(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(thaw(t, "campaigns", "written"), "campaigns")
	for kind, want := range map[string]string{
		"command": `[{"parameters": {"mode": "fast", "n": 54, "part": 0.586234, "rate": 136272414288.4, "size": 612214, "wait": 86.9045, "x": 1.069713}, "value": 2.5, "metrics": {"cost": 7}},
			{"parameters": {"mode": "safe", "n": 3}, "duration_s": 0.001151079}, {"number": 3}]`,
		"scenario":   `[{"parameters": {"effort": 0.626963}, "metrics": {"plan_s": 0.00011211}}, {"metrics": {"edits": 4}}]`,
		"gap":        `[{"parameters": {"gap.scatter": 0.585515}, "duration_s": 0.009185641}, {"metrics": {"lower_bound": 1}}]`,
		"placement":  `[{"parameters": {"policy.care": 2.383509}, "metrics": {"plan_s": 0.0029864}}, {}]`,
		"store":      `[{"parameters": {"stores.0.skew": 0.786902}, "value": 1037456.3}, {"value": 975885.3}]`,
		"training":   `[{"parameters": {"fabric.rate": 1253927007620.2}, "value": 18992.23}, {"value": 19086.9}]`,
		"flow_cache": `[{"parameters": {"packets": 334}, "value": 0.085901}, {"value": 0.076153}]`,
		"traffic":    `[{"parameters": {"packets": 4}, "value": 0.000064258}, {"value": 0.000069403}]`,
	} {
		holds(t, ask(t, "campaign", filepath.Join(folder, kind+".yaml"), "--state", filepath.Join(folder, kind)), fmt.Sprintf(`{"trials": %s}`, want))
		if !bytes.Equal(read(t, folder, kind, "trials.jsonl"), read(t, frozen, "campaigns", kind, "trials.jsonl")) {
			t.Errorf("the trials of %s were changed", kind)
		}
	}
}
