package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"fabricbench/collector/ingest"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/query"
	"fabricbench/collector/report"
)

func TestTheManualsAlertsFire(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("needs promtool")
	}
	page, err := os.ReadFile("../../docs/reference/recipes.md")
	testutil.Must(t, err)
	rules := regexp.MustCompile("(?s)```yaml\n(groups:.*?)```").FindSubmatch(page)[1]
	healthy, err := os.ReadFile(testutil.SampleLogs + "/slurm-1.out")
	testutil.Must(t, err)
	slow, err := os.ReadFile(testutil.SampleLogs + "/slurm-3.out")
	testutil.Must(t, err)

	for _, c := range []struct {
		nights [][]byte
		age    int // of the last, in hours
		firing string
	}{
		{[][]byte{healthy, healthy, healthy, healthy}, 1, ""},
		{[][]byte{healthy, healthy, healthy, slow}, 1, "FabricUnhealthy FabricSlowerThanBefore"},
		{[][]byte{healthy}, 37, "FabricNotTested"},
		{nil, 1, "FabricNotTested"},
	} {
		dir := t.TempDir()
		for i, log := range c.nights {
			// promtool's clock starts in 1970.
			dated := regexp.MustCompile(`time=\S+`).ReplaceAllString(string(log),
				fmt.Sprintf("time=1970-01-01T00:0%d:00Z", i+1))
			testutil.WriteFiles(t, dir,
				map[string]string{
					fmt.Sprintf("slurm-%d.out", i+1): regexp.MustCompile(` label=.*`).ReplaceAllString(dated, ""),
				})
		}
		jobs, err := query.Read(t.Context(), []string{dir}, ingest.Options{})
		testutil.Must(t, err)
		test := "rule_files: [rules.yaml]\nevaluation_interval: 1h\ntests:\n- interval: 1h\n  input_series:\n"
		for _, sample := range regexp.MustCompile(`(?m)^(fabricbench_.*) (\S+)$`).FindAllStringSubmatch(testutil.Text(t,
			report.Report{Format: report.Prometheus}, jobs...), -1) {
			test += fmt.Sprintf("  - {series: %q, values: %s+0x40}\n", sample[1], sample[2])
		}
		test += "  promql_expr_test:\n"
		for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(rules, -1) {
			test += fmt.Sprintf("  - {expr: 'count(ALERTS{alertname=%q}) or vector(0)', eval_time: %dh, exp_samples: "+
				"[{labels: '{}', value: %d}]}\n",
				alert[1], c.age, strings.Count(c.firing, string(alert[1])))
		}
		testutil.WriteFiles(t, dir, map[string]string{"rules.yaml": string(rules), "test.yaml": test})
		if said, err := exec.Command("promtool", "test", "rules", dir+"/test.yaml").CombinedOutput(); err != nil {
			t.Errorf("%d nights, and %q should fire: %v\n%s", len(c.nights), c.firing, err, said)
		}
	}
}
