package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
)

func nodesAs(t *testing.T, format report.Format, nodes fleet.Nodes) string {
	var text strings.Builder
	testutil.Must(t, (&report.Report{Format: format}).WriteNodes(&text, nodes))
	return text.String()
}

// largeFleet returns 4,096 nodes, 32 to a switch and 16 to a rack. Some are in each state.
func largeFleet() (nodes fleet.Nodes) {
	for i := range 4096 {
		node := fleet.Node{
			Host: fmt.Sprintf("gpu%04d", i), State: fleet.Healthy, Reason: "passed a sweep in job 7",
			LastTested: new(time.Unix(3600, 0)),
			Place:      fleet.Place{Switch: fmt.Sprint("leaf", i/32), Rack: fmt.Sprint("rack", i/16)},
		}
		switch {
		case i%500 == 7:
			node.State, node.Reason = fleet.Bad, "gpu-ecc: <img src=x> (job 8)"
			node.Faults = []fleet.Fault{{Part: fleet.Part{Name: "GPU 3", ID: fmt.Sprint("GPU-abc", i)}}}
		case i%700 == 40:
			node.State, node.Reason = fleet.Suspect, "5 of its 40 jobs failed like hardware"
		case i/64 == 3:
			node.State = fleet.Stale
		case i/32 == 20:
			node.State, node.Reason, node.LastTested = fleet.Untested, "no test has passed or failed it", nil
		}
		nodes = append(nodes, node)
	}
	nodes.Sort()
	nodes.AddNextSteps(nodes)
	return nodes
}

func TestALargeListOfNodesIsShort(t *testing.T) {
	text := nodesAs(t, report.Text, largeFleet())
	testutil.WantAll(t, text, "next: fabricbench retest gpu0007 --resume", "--nodelist 'gpu[0192-0255]'",
		"4096 nodes: 9 bad, 6 suspect, 32 untested, 64 stale, 3985 healthy")
	if lines := strings.Count(text, "\n"); lines > 50 {
		t.Errorf("%d lines", lines)
	}
}

func TestTheNodesPageInABrowser(t *testing.T) {
	b := startBrowser(t)
	b.open(nodesAs(t, report.HTML, largeFleet()))
	const shownRows = "all('#nodes tbody tr:not([hidden])').map(row => row.cells[0].textContent)"
	const shownGroups = "all('.group').filter(group => group.checkVisibility()).map(g => g.firstChild.textContent)"
	search := func(text string) {
		b.want(fmt.Sprintf("(search.value = %q, search.dispatchEvent(new Event('input')))", text), "true")
	}
	b.want(
		shownRows+".length", "4096", shownRows+"[0]", "gpu0007", shownGroups+".length", "256",
		"all('img').length", "0", "document.documentElement.scrollWidth <= innerWidth", "true",
	)
	search("GPU-ABC507")
	b.want(shownRows, "gpu0507", shownGroups, "rack31")
	b.do(chromedp.Click(".map:not([hidden]) .other"))
	b.want(shownGroups, "leaf15")
	b.do(chromedp.Click(".map:not([hidden]) a[title='gpu0507: bad']"))
	b.want("chosen.innerText.includes('fabricbench retest gpu0507 --resume')", "true")
	search("gpu0640") // which the next step of 31 others names too
	b.want(shownRows, "gpu0640")
	search("")
	b.do(chromedp.Click("button[data-state=suspect]"))
	b.want(shownRows+".length", "6", "shown.textContent", "6 of 4096 nodes")

	b.open(`<img src="missing.png">`)
	if first := <-b.complaints; !strings.HasSuffix(first, "/missing.png") {
		t.Errorf("the browser says %q", first)
	}
}

func TestTheManualsNodeAlertsFire(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("needs promtool")
	}
	page, err := os.ReadFile("../../docs/reference/nodes.md")
	testutil.Must(t, err)
	rules := regexp.MustCompile("(?s)```yaml\n(groups:.*?)```").FindSubmatch(page)[1]
	all := largeFleet()
	drained := all[0]
	drained.Drain = &fleet.Drain{State: "drained"}
	healthy := all[len(all)-20:]

	test := "rule_files: [rules.yaml]\nevaluation_interval: 1h\ntests:\n"
	for _, c := range []struct {
		nodes  fleet.Nodes
		firing string
	}{
		{healthy, ""},
		{append(fleet.Nodes{drained}, healthy...), ""},
		{append(all[:1:1], healthy...), "NodeBadAndInService"},
		{append(all[9:10:10], healthy...), "NodeSuspect"},
		{append(all[15:25:25], healthy...), "NodesNotTested"},
		{nil, "NodeStatesMissing"},
	} {
		metrics := nodesAs(t, report.Prometheus, c.nodes)
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(metrics)
		if said, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, said)
		}
		test += "- interval: 1m\n  input_series:\n"
		for _, sample := range regexp.MustCompile(`(?m)^(fabricbench_.*) (\S+)$`).FindAllStringSubmatch(metrics, -1) {
			test += fmt.Sprintf("  - {series: %q, values: %s+0x130}\n", sample[1], sample[2])
		}
		test += "  promql_expr_test:\n"
		for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(rules, -1) {
			test += fmt.Sprintf("  - {expr: 'count(ALERTS{alertname=%q}) or vector(0)', eval_time: 2h, exp_samples: "+
				"[{labels: '{}', value: %d}]}\n", alert[1], strings.Count(c.firing, string(alert[1])))
		}
	}
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{"rules.yaml": string(rules), "test.yaml": test})
	if said, err := exec.Command("promtool", "test", "rules", dir+"/test.yaml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
}
