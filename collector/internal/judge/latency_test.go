package judge_test

import (
	"strings"
	"testing"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
)

func TestALatencyThreshold(t *testing.T) {
	const config = "thresholds: [{benchmark: all_reduce, size: 1K, time_us: 40}]"
	late := map[int64]float64{1 << 10: 20.0 / 430}
	for name, c := range map[string]struct {
		log  testutil.Sweep
		want string
	}{
		"met":                        {testutil.Sweep{BusBW: 467}, "pass published"},
		"missed":                     {testutil.Sweep{BusBW: 467, Dips: late}, "slow threshold 9%"},
		"only at its size":           {testutil.Sweep{BusBW: 467, Dips: map[int64]float64{2 << 10: 0.1}}, "pass"},
		"met, with a slow bandwidth": {testutil.Sweep{BusBW: 200}, "slow published"},
		"met, with no figure for the bandwidth": {
			testutil.Sweep{BusBW: 200, Gpu: "Unheard-of"}, "unjudged threshold 200%: no figure is published",
		},
		"small sizes alone":       {testutil.Sweep{BusBW: 467, Last: 1 << 20}, "pass threshold 200%"},
		"small sizes, and missed": {testutil.Sweep{BusBW: 467, Last: 1 << 20, Dips: late}, "slow threshold 9%"},
	} {
		t.Run(name, func(t *testing.T) {
			job := testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, config), c.log)[0]
			testutil.WantPrefix(t, testutil.Outcome(job), c.want)
		})
	}

	site := testutil.Standards(t, testutil.Nebius, config)
	job := testutil.JudgeAll(t, site, testutil.Sweep{BusBW: 467, Dips: late})[0]
	testutil.WantAll(t, testutil.Text(t, report.Report{}, job), "latency 430.09 us at 1 KiB is 9.3%", "CPU governor")
}

func TestARunThatLacksTheSizeOfALatencyThresholdDoesNotPass(t *testing.T) {
	site := testutil.Standards(t, testutil.Nebius, "thresholds: [{benchmark: all_reduce, size: 8, time_us: 40}]")
	job := testutil.JudgeAll(t, site, testutil.Sweep{BusBW: 467})[0] // it starts at 1 KiB
	testutil.WantPrefix(t, testutil.Outcome(job), "unjudged published 100%: it has no time_us at 8 B")
}

func TestLatencyHasNoHistory(t *testing.T) {
	site := testutil.Standards(t, testutil.Nebius, "thresholds: [{benchmark: all_reduce, size: 1K, time_us: 50}]")
	good, later := testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 467, Dips: map[int64]float64{1 << 10: 0.5}}
	testutil.WantPrefix(t, testutil.Outcome(testutil.JudgeAll(t, site, good, good, good, good, later)[4]), "pass")
}

func TestALatencyThresholdNeedsASmallSize(t *testing.T) {
	for keys, want := range map[string]string{
		"time_us: 40":                           `add a line such as "size: 8"`,
		"time_us: 40, size: 1G":                 "of at most 1 MiB",
		"time_us: 40, size: soon":               "of at most 1 MiB",
		"time_us: 40, size: 8, busbw_GBps: 400": "a threshold of its own with time_us",
	} {
		_, err := testutil.LoadStandards(testutil.Nebius, "thresholds: [{benchmark: all_reduce, "+keys+"}]")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
