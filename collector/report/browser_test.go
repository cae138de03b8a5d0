package report_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
)

// browser is a Chromium that complains of any message in its console, and of any request but for the page.
type browser struct {
	*testing.T
	ctx        context.Context
	complaints chan string
}

func startBrowser(t *testing.T) browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	// Chromium does not start as root with its sandbox.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program),
		chromedp.WindowSize(1200, 900), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopProgram()
		stop()
	})
	b := browser{t, ctx, make(chan string, 1000)}
	testutil.Must(t, chromedp.Listen(ctx, func(event any) {
		complaint := ""
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if event.Type != network.ResourceTypeDocument && event.Request.URL != "data:," {
				complaint = "a request for " + event.Request.URL
			}
		case *log.EventEntryAdded:
			complaint = event.Entry.Text
		case *runtime.EventExceptionThrown:
			complaint = event.ExceptionDetails.Text
		case *runtime.EventConsoleAPICalled, *page.EventJavascriptDialogOpening:
			complaint = fmt.Sprintf("%T", event)
		}
		if complaint != "" && len(b.complaints) < cap(b.complaints) {
			b.complaints <- complaint
		}
	}))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testutil.Must(b, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	testutil.Must(b, err)
	return value
}

func (b browser) open(html string) {
	path := filepath.Join(b.TempDir(), "report.html")
	testutil.Must(b, os.WriteFile(path, []byte(html), 0o600))
	b.do(chromedp.Navigate("file://" + path))
}

// want takes expressions, in which all(selector) is an array, and what each should give as a string.
func (b browser) want(pairs ...string) {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := evaluate[string](b,
			"(all => String("+pairs[i]+"))(selector => [...document.querySelectorAll(selector)])")
		if got != pairs[i+1] {
			b.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

// hover moves the real pointer to a little beside the last match.
func (b browser) hover(selector string) {
	at := evaluate[[2]float64](b, fmt.Sprintf(`(async () => {
		const mark = [...document.querySelectorAll(%q)].at(-1);
		mark.scrollIntoView({block: "center"});
		await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
		const box = mark.getBoundingClientRect();
		return [box.right + 2, box.bottom - 2];
	})()`, selector))
	b.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
}

// sweepWithFindings turns a job into a sweep that passes, with more warnings and notices than a screen holds.
func sweepWithFindings(job result.Job) result.Job {
	job.Sweep = &result.Sweep{Finished: true, Summary: "all 16 nodes are healthy"}
	for i := range 16 {
		job.Sweep.Nodes = append(job.Sweep.Nodes, result.SweepNode{
			Host: fmt.Sprintf("node%02d", i), Switch: fmt.Sprint("leaf", i/4), State: result.NodeHealthy, Percent: 100,
		})
	}
	job.Findings = slices.Concat(
		slices.Repeat([]result.Finding{{Code: "gpu-throttled", Severity: result.Warning}}, 6),
		slices.Repeat([]result.Finding{{Code: "node-changed", Severity: result.Info}}, 5))
	return job
}

func TestThePageInABrowser(t *testing.T) {
	b, jobs := startBrowser(t), showcase(t)
	const tip = "tip.checkVisibility() && tip.textContent"

	b.open(testutil.Text(t, report.Report{Format: report.HTML}, jobs[3]))
	b.want(
		"all('.verdict .badge')[0].textContent", "▼slow",
		"all('.verdict')[0].getBoundingClientRect().top < all('.chart')[0].getBoundingClientRect().top", "true",
		"all('.bandwidth [data-tip]').length", "24",
		// Each doubling of the size is one step to the right, and at the large sizes one step up in the latency.
		"new Set(all('.bandwidth circle').map((c, i, all) => i && Math.round((c.cx.baseVal.value - "+
			"all[i-1].cx.baseVal.value) / 3))).size", "2",
		"new Set(all('.latency circle').slice(-5).map((c, i, all) => i && Math.round((all[i-1].cy.baseVal.value - "+
			"c.cy.baseVal.value) / 2))).size", "2",
		"all('.bandwidth > svg > .band')[0].getBoundingClientRect().bottom < all('.bandwidth > svg "+
			".cross')[0].getBoundingClientRect().top", "true",
		"all('.faulty b').map(b => b.closest('.node').querySelector('b').textContent + b.textContent)",
		"node02✕ mlx5_3",
		"all('.script')[0].textContent.includes('srun all_reduce_perf') && document.body.innerText.includes('--pin "+
			"nccl=2.27.7')", "true",
		tip, "false",
	)
	b.hover(".bandwidth [data-tip]")
	b.want(tip, "8 GiB: 233.93 GB/s; reference 467.28")
	b.want("all('.bandwidth > svg')[0].focus()", "undefined")
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	b.want(tip, "4 GiB: 233.86 GB/s; reference 464.1")
	b.do(chromedp.MouseEvent("mouseMoved", 1, 1))
	b.want(tip, "false")

	b.open(testutil.Text(t, report.Report{Format: report.HTML}, jobs...))
	b.want(
		"[...new Set(all('.chart').map(chart => chart.classList[1]))].sort()",
		"bandwidth,history,latency,matrix,phases,ranks,scaling,tokens",
		"all('.chart > svg').every(svg => !/NaN|Inf\\b|ZgotmplZ/.test(svg.innerHTML))", "true",
		"all('a[href^=\"#\"]').every(a => all(a.hash).length == 1)", "true",
		"all('.stack')[0].textContent", "#0  boom<script>\n#1  main\n",
		"all('img').length + ' ' + all('script').length", "0 1",
		"document.documentElement.scrollWidth <= innerWidth", "true",
	)
	b.hover(".history [data-tip]")
	b.want("/^job 4, 2026-01-0\\d .*: 233.93 GB.s, slow$/.test("+tip+")", "true")
	b.hover(".scaling [data-tip]")
	b.want(tip, "default, 8 nodes: 354.85 GB/s, the median of 1 run")
	b.want("addEventListener('beforeprint', () => window.folded = all('.printed:not([open])').length)", "undefined")
	_, err := chromedp.Run(b.ctx, chromedp.PrintToPDF())
	testutil.Must(t, err)
	b.want("folded", "0")

	b.open(testutil.Text(t, report.Report{Format: report.HTML}, scalingJobs(t)...))
	b.want(
		"all('.scaling > svg .line')[0].getAttribute('d').split('L').length", "2",
		"all('.scaling > svg .cross').length", "3",
		"all('.scaling > svg .cross').every(cross => cross.getBoundingClientRect().top > "+
			"all('.scaling > svg .line')[0].getBoundingClientRect().bottom)", "true",
	)

	b.open(testutil.Text(t, report.Report{Format: report.HTML}, sweepWithFindings(jobs[0])))
	b.want(
		"all('.heat')[0].getBoundingClientRect().bottom < innerHeight", "true",
		"all('.verdict a').map(a => a.textContent + all(a.hash).length)", "6 warnings, 5 notices1",
		"all('.finding').filter(finding => finding.checkVisibility()).length", "6",
		// A warning does not take the green of a pass.
		"new Set(all('.verdict, .finding.is-warning').map(box => getComputedStyle(box).backgroundColor)).size", "2",
	)

	comparison, _ := testutil.CompareJobs(t, report.HTML, jobs[:3], jobs[3:4])
	b.open(comparison)
	b.hover(".comparison:first-child .s1 [data-tip]")
	b.want(tip, "8 GiB: A 466.73 GB/s, B 233.93 GB/s")

	var many []result.Job
	for i := range 2000 {
		job := jobs[i%4]
		job.ID, job.Path = fmt.Sprint(i), fmt.Sprint(job.Path, i)
		many = append(many, job)
	}
	b.open(testutil.Text(t, report.Report{Format: report.HTML}, many...))
	b.want("all('#jobs tbody tr').length", "2000", "all('article').length", "50", "all('*').length < 80000", "true")

	// Complaints come in order, so this page's must be the first. It also shows that they are heard.
	b.open(`<img src="missing.png">`)
	if first := <-b.complaints; !strings.HasSuffix(first, "/missing.png") {
		t.Errorf("the browser says %q", first)
	}
}
