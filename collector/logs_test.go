package collector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"fabricbench/collector/result"
)

// The figures in these tests are made up.
const (
	options = "# nThread 1 nGpus 2 minBytes 1048576 maxBytes 4194304 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n"
	devices = `# Using devices
#  Rank  0 Group  0 Pid    811 on      3fa2c device  0 [0000:1a:00] Example GPU 80GB
#  Rank  1 Group  0 Pid    811 on      3fa2c device  1 [0000:1b:00] Example GPU 80GB
#  Rank  2 Group  0 Pid    902 on      beta7 device  0 [0000:1a:00] Example GPU 80GB
#  Rank  3 Group  0 Pid    902 on      beta7 device  1 [0000:1b:00] Example GPU 80GB
`
	header = `#                                                              out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
`
	footer = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 53.52 \n#\n"
)

// writes are the three writes of each row.
var writes = [][3]string{
	{"     1048576        262144     float     sum      -1", "    52.43   20.00   30.00      0", "    51.20   20.48   30.72      0"},
	{"     2097152        524288     float     sum      -1", "    59.92   35.00   52.50      0", "    59.58   35.20   52.80      0"},
	{"     4194304       1048576     float     sum      -1", "    81.44   51.50   77.25      0", "    80.82   51.90   77.85      0"},
}

// rows joins the writes, with what between returns before the second and third of each row.
func rows(between func() string) (text string) {
	for _, row := range writes {
		text += row[0] + between() + row[1] + between() + row[2] + "\n"
	}
	return text
}

var (
	cleanRows = rows(func() string { return "" })
	healthy   = options + devices + header + cleanRows + footer
)

var ignoreJudgement = cmpopts.IgnoreFields(result.Run{}, "Judgement")

func read(t testing.TB, log string) result.Job {
	t.Helper()
	jobs, err := Read(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(log)})
	if err != nil || len(jobs) != 1 {
		t.Fatalf("got %d jobs, %v", len(jobs), err)
	}
	return jobs[0]
}

func onlyRun(t testing.TB, log string) result.Run {
	t.Helper()
	job := read(t, log)
	if len(job.Runs) != 1 {
		t.Fatalf("got %d runs, want 1", len(job.Runs))
	}
	return job.Runs[0]
}

// notable leaves out the note that all these short tables get.
func notable(job result.Job) []result.Finding {
	return slices.DeleteFunc(slices.Clone(job.Findings), func(f result.Finding) bool { return f.Code == "range-too-small" })
}

// findings gives "code@line nodes" for each.
func findings(job result.Job) string {
	var all []string
	for _, f := range notable(job) {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s@%s %s", f.Code, strings.TrimPrefix(fmt.Sprint(f.File, ":", f.Line), ":"), strings.Join(f.Nodes, ","))))
	}
	return strings.Join(all, "; ")
}
