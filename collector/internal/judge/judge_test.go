package judge_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fabricbench/collector/benchmark/nccl"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
)

const unpublished = "unjudged: no figure is published for this node count and these settings"

func TestPublishedFiguresAndCeilings(t *testing.T) {
	const info = "node01:1:1 [0] NCCL INFO "
	const ring, sockets = info + "NCCL_ALGO set by environment to Ring\n", info + "Using network Socket\n"
	const a100, gb200 = "NVIDIA A100-SXM4-80GB", "NVIDIA GB200"
	none, p5en := result.Hardware{}, result.Hardware{GPU: "H200", GPUsPerNode: 8, Fabric: "efa", NICs: 16, NICGbps: 200}
	for name, c := range map[string]struct {
		log      any
		hardware result.Hardware
		want     string
	}{
		"anybody's log": {testutil.Sweep{BusBW: 467.5}, none, "pass published 100%"},
		"at half speed": {testutil.Sweep{BusBW: 234}, none, "slow published 50%"},
		"just enough":   {testutil.Sweep{BusBW: 422}, testutil.Nebius, "pass published 90%"},
		"just short":    {testutil.Sweep{BusBW: 420}, testutil.Nebius, "slow published 90%"},
		"a table alone": {
			testutil.Sweep{BusBW: 467.5, Bare: true}, none, "unjudged: the log does not name the GPU",
		},
		"with a profile": {testutil.Sweep{BusBW: 467.5, Bare: true}, testutil.Nebius, "pass published 100%"},
		"of four nodes": {
			testutil.Sweep{BusBW: 350, Bare: true, Nodes: 4}, testutil.Nebius, "pass ceiling 94%",
		},
		"another GPU's profile": {
			testutil.Sweep{BusBW: 150, Gpu: "NVIDIA L40S"}, testutil.Nebius,
			"unjudged: no figure is published for the L40S",
		},
		"a GH200 node": {
			testutil.Sweep{BusBW: 335, Gpu: "NVIDIA GH200 120GB", Nodes: 1, PerNode: 4}, result.Hardware{},
			"pass ceiling",
		},
		"half of that": {
			testutil.Sweep{BusBW: 168, Gpu: "NVIDIA GH200 120GB", Nodes: 1, PerNode: 4}, result.Hardware{},
			"slow ceiling",
		},
		"GH200s on unknown NICs": {
			testutil.Sweep{BusBW: 90, Gpu: "NVIDIA GH200 120GB", Nodes: 4, PerNode: 4}, result.Hardware{},
			"unjudged: nodes of the GH200 come with",
		},
		"GH200s on known NICs": {
			testutil.Sweep{BusBW: 90, Gpu: "NVIDIA GH200 120GB", Nodes: 4, PerNode: 4}, result.Hardware{NICGbps: 200},
			"pass ceiling",
		},
		"and on faster ones": {
			testutil.Sweep{BusBW: 90, Gpu: "NVIDIA GH200 120GB", Nodes: 4, PerNode: 4}, result.Hardware{NICGbps: 400},
			"slow ceiling",
		},
		"an MI355X node": {
			testutil.Sweep{BusBW: 390, Gpu: "AMD Instinct MI355X", Nodes: 1}, result.Hardware{}, "pass ceiling",
		},
		"half of the MI355X's": {
			testutil.Sweep{BusBW: 195, Gpu: "AMD Instinct MI355X", Nodes: 1}, result.Hardware{}, "slow ceiling",
		},
		"a card": {
			testutil.Sweep{BusBW: 20, Gpu: "NVIDIA H100 PCIe", Nodes: 1}, testutil.Nebius,
			"unjudged: no figure is published for the H100 PCIe",
		},
		"one node":              {testutil.Sweep{BusBW: 470, Nodes: 1}, none, "pass published 98%"},
		"one node without NVLS": {testutil.Sweep{BusBW: 365, Nodes: 1}, none, "slow published 76%"},
		"on purpose":            {testutil.Sweep{BusBW: 365, Nodes: 1, Before: ring}, none, "pass published 99%"},
		"a timed latency": {
			" RDMA_Write Latency Test\n #bytes #iterations t_avg[usec] tps average\n 2 2000000 1.78 280000.00\n" +
				strings.Repeat("-", 87) + "\n", testutil.Nebius, "unjudged: it prints no typical latency",
		},
		"one GPU": {
			testutil.Sweep{BusBW: 1, Nodes: 1, PerNode: 1, Benchmark: "broadcast"}, testutil.Nebius,
			"unjudged: the run has no figure",
		},

		"a ring across":       {testutil.Sweep{BusBW: 360, Before: ring}, testutil.Nebius, "pass ceiling 97%"},
		"a slow ring":         {testutil.Sweep{BusBW: 180, Before: ring}, testutil.Nebius, "slow ceiling 49%"},
		"a ring a fifth slow": {testutil.Sweep{BusBW: 279, Before: ring}, testutil.Nebius, "slow ceiling 75%"},
		"a tree": {
			testutil.Sweep{BusBW: 180, Before: strings.Replace(ring, "Ring", "Tree", 1)}, testutil.Nebius,
			unpublished,
		},
		"each rail":   {testutil.Sweep{BusBW: 48, PerRail: true}, testutil.Nebius, "pass ceiling 96%"},
		"a slow rail": {testutil.Sweep{BusBW: 24, PerRail: true}, testutil.Nebius, "slow ceiling 48%"},
		"alltoall": {
			testutil.Sweep{BusBW: 55, Benchmark: "alltoall", Nodes: 4}, testutil.Nebius, "pass ceiling 85%",
		},
		"fewer NICs": {
			testutil.Sweep{BusBW: 170}, result.Hardware{Fabric: "infiniband", NICs: 4, NICGbps: 200},
			"pass ceiling 91%",
		},
		"half of each node": {
			testutil.Sweep{BusBW: 90, PerNode: 4}, testutil.Nebius, unpublished,
		},
		"a rack": {testutil.Sweep{BusBW: 660, Gpu: gb200, Nodes: 4, PerNode: 4}, none, "pass ceiling 97%"},
		"a rack's NICs": {
			testutil.Sweep{BusBW: 190, Gpu: gb200, Nodes: 4, PerNode: 4}, result.Hardware{MultiNodeNVLink: new(false)},
			"pass ceiling 95%",
		},
		"the fabric decides": {
			testutil.Sweep{BusBW: 80, Gpu: a100}, none, "unjudged: the verdict depends on the fabric",
		},
		"the log names it": {
			testutil.Sweep{BusBW: 80, Gpu: a100, Before: info + "NET/IB : Using [0]mlx5_0:1/IB\n"}, none,
			"slow ceiling 35%",
		},
		"so does its marker": {
			testutil.Sweep{BusBW: 80, Gpu: a100, Before: "fabricbench: hardware fabric=efa nics=4 nic_gbps=100\n"},
			testutil.Nebius, "pass published 102%",
		},
		"libfabric's": {
			testutil.Sweep{BusBW: 3, Before: info + "NET/OFI Selected Provider is sockets\n"}, none,
			"slow published 1%: NCCL fell back",
		},
		"through UCX": {
			testutil.Sweep{BusBW: 234, Before: info + "Using network UCX\n"}, testutil.Nebius, "slow published 50%",
		},
		"with SHARP": {
			testutil.Sweep{BusBW: 234, Before: "fabricbench: env NCCL_COLLNET_ENABLE=1 NCCL_PROTO=^LL128\n"},
			testutil.Nebius, "slow published 50%",
		},
		"a choice": {
			testutil.Sweep{BusBW: 170, Before: "fabricbench: env NCCL_ALGO=Ring,Tree\n"}, testutil.Nebius,
			"slow ceiling 46%",
		},
		"a broken tree": {
			testutil.Sweep{BusBW: 37, Before: "fabricbench: env NCCL_ALGO=Tree\n"}, testutil.Nebius, "slow ceiling 10%",
		},
		"a broken many":   {testutil.Sweep{BusBW: 37, Nodes: 128}, testutil.Nebius, "slow ceiling 10%"},
		"level far below": {testutil.Sweep{BusBW: 150, Nodes: 256}, testutil.Nebius, "slow ceiling 40%"},
		"level as a tree": {
			testutil.Sweep{BusBW: 185, Nodes: 256}, testutil.Nebius, "unjudged: its largest message is below 16 GiB",
		},
		"still rising": {
			testutil.Sweep{BusBW: 150, Nodes: 256, Dips: map[int64]float64{4 << 30: 0.8}}, testutil.Nebius,
			"unjudged: its largest message is below 16 GiB",
		},
		"as rendered": {
			testutil.Sweep{BusBW: 330, Nodes: 256, Last: 16 << 30}, testutil.Nebius, "pass ceiling 89%",
		},
		"two broken racks": {testutil.Sweep{BusBW: 15, Gpu: gb200, Nodes: 36, PerNode: 4}, none, "slow ceiling 8%"},
		"two racks": {
			testutil.Sweep{BusBW: 400, Gpu: gb200, Nodes: 36, PerNode: 4}, none, "unjudged: no figure",
		},
		"a broken node": {
			testutil.Sweep{BusBW: 20, Nodes: 1, Before: "fabricbench: env NCCL_ALGO=Tree\n"}, none, "slow ceiling 5%",
		},
		"past belief": {
			testutil.WriteBW("mlx5_0", 390), result.Hardware{NICGbps: 100}, "unjudged ceiling 390%: that is more than",
		},
		"one rack or more": {
			testutil.Sweep{BusBW: 393, Gpu: gb200, Nodes: 6, PerNode: 4}, none,
			"unjudged: the verdict depends on whether NVLink",
		},
		"one placement": {
			regexp.MustCompile(`(?m)^(8589934592 .*) [\d.]+ 0$`).ReplaceAllString(testutil.Sweep{BusBW: 467.5}.String(),
				"$1 234.00 0"), testutil.Nebius, "slow published 50%",
		},
		"a soak": {
			strings.Replace(testutil.Sweep{BusBW: 467.5}.String(), testutil.Header,
				testutil.Header+strings.Repeat("8589934592 2 float sum -1 9 25 47 0 9 25 47 0\n", 3), 1),
			testutil.Nebius, "slow",
		},
		"a link's collapse": {
			strings.Replace(testutil.WriteBW("mlx5_0", 390), "0.700000\n",
				"0.700000\n 8388608 1000 19.00 19.00 0.100000\n", 1), testutil.Nebius, "slow curve 5%",
		},
		"a fall-back": {
			testutil.Sweep{BusBW: 9, Last: 1 << 20, Before: sockets}, none, "slow: NCCL fell back to TCP sockets",
		},
		"TCP on purpose": {
			testutil.Sweep{BusBW: 9, Before: "fabricbench: hardware fabric=tcp\n" + sockets}, testutil.Nebius,
			"unjudged: no figure",
		},
		"small sizes": {
			testutil.Sweep{BusBW: 467, Last: 128 << 20}, testutil.Nebius,
			"unjudged: its largest message is below 512 MiB",
		},
		"too small for many": {
			testutil.Sweep{BusBW: 200, Nodes: 16, Last: 1 << 30}, testutil.Nebius,
			"unjudged: its largest message is below 2 GiB",
		},
		"a shallow early dip": {
			testutil.Sweep{BusBW: 467.5, Dips: map[int64]float64{16 << 20: 0.5}}, testutil.Nebius,
			"pass published 100%",
		},
		"a collapse": {
			testutil.Sweep{BusBW: 467.5, Dips: map[int64]float64{256 << 20: 0.5}}, testutil.Nebius, "slow curve 51%",
		},
		"one large size": {
			testutil.Sweep{BusBW: 467.5, Dips: map[int64]float64{2 << 30: 0.8}}, testutil.Nebius, "slow published 81%",
		},

		"perftest":        {testutil.WriteBW("mlx5_0", 390), testutil.Nebius, "pass ceiling 98%"},
		"one queue pair":  {testutil.WriteBW("mlx5_0", 353.5), testutil.Nebius, "pass ceiling 88%"},
		"four fifths":     {testutil.WriteBW("mlx5_0", 321.2), testutil.Nebius, "slow ceiling 80%"},
		"an old encoding": {testutil.WriteBW("mlx5_0", 31), result.Hardware{NICGbps: 40}, "pass ceiling 78%"},
		"half a link":     {testutil.WriteBW("mlx5_0", 195), testutil.Nebius, "slow ceiling 49%"},
		"an unknown link": {testutil.WriteBW("mlx5_0", 195), none, "unjudged: the log does not give the link's rate"},
		"a faster link":   {testutil.WriteBW("mlx5_0", 390), result.Hardware{NICGbps: 800}, "slow ceiling 49%"},
		"pplx on EFA":     {testutil.PplxRun(16, 7000, 7800), p5en, "pass published 99%"},
		"pplx on IB":      {testutil.PplxRun(16, 7000, 7800), testutil.Nebius, "slow published 8%"},
		"low latency":     {testutil.LowLatencyRun(128, 230, 300), p5en, "pass published 98%"},
		"twice the time":  {testutil.LowLatencyRun(128, 230, 586), p5en, "slow published 50%"},
		"twice the tokens": {
			testutil.LowLatencyRun(256, 460, 600), p5en, unpublished,
		},
		"a healthy combine": {testutil.InternodeRun(2, 50, 18), p5en, "pass published 104%"},
		"a slow dispatch":   {testutil.InternodeRun(2, 24, 18), p5en, "slow published 50%"},
		"no EP figure":      {testutil.InternodeRun(3, 24, 18), testutil.Nebius, "slow ceiling 32%"},
	} {
		t.Run(name, func(t *testing.T) {
			testutil.WantPrefix(t,
				testutil.Outcome(testutil.JudgeAll(t, testutil.Standards(t, c.hardware, ""), c.log)[0]), c.want)
		})
	}
}

// A published figure that its own ceiling would call slow shows a fault in one or the other.
func TestEveryPublishedCollectivePassesAndItsHalfDoesNot(t *testing.T) {
	for _, r := range nccl.Spec.Published() {
		last := r.Samples[len(r.Samples)-1]
		log := testutil.Sweep{
			Benchmark: r.Benchmarks[0], Gpu: r.GPUs[0], Nodes: r.Nodes, PerNode: r.Ranks / r.Nodes, Last: 16 << 30,
		}
		if r.Algorithms != nil && r.Algorithms[0] != "" {
			log.Before = "fabricbench: env NCCL_ALGO=" + r.Algorithms[0] + "\n"
		}
		hardware := result.Hardware{
			Fabric: strings.Replace(strings.Join(r.Fabrics[:min(1, len(r.Fabrics))], ""), "nvlink", "", 1),
		}
		for share, want := range map[float64]string{1: "pass published", 0.5: "slow published"} {
			log.BusBW = share * last.Value
			if job := testutil.JudgeAll(t, testutil.Standards(t, hardware, ""),
				log)[0]; !strings.HasPrefix(testutil.Outcome(job), want) ||
				job.Runs[0].Judgement.Checks[0].Name != r.Name {
				t.Errorf("%s at %g: got %s", r.Name, share, testutil.Outcome(job))
			}
		}
	}
}

func TestTheCorpusTablesPassAndAtHalfSpeedAreSlow(t *testing.T) {
	corpus := os.Getenv("FABRICBENCH_TEST_CORPUS")
	if corpus == "" {
		t.Skip("needs the folder of the log corpus in $FABRICBENCH_TEST_CORPUS")
	}
	placement := regexp.MustCompile(`([\d.]+) +(\d+\.\d\d) +(\d+\.\d\d)\b`)
	for name, hardware := range map[string]result.Hardware{
		"pasted-table-only.out": testutil.Nebius, "pasted-last-column-cut.out": testutil.Nebius,
		"skypilot-ansi-tag-output.out": {}, "rccl-mi300x-single-node.out": {},
	} {
		log, err := os.ReadFile(filepath.Join(corpus, "nccl", name))
		testutil.Must(t, err)
		halved := placement.ReplaceAllStringFunc(string(log), func(text string) string {
			figure := func(i int) float64 { value, _ := strconv.ParseFloat(strings.Fields(text)[i], 64); return value }
			return fmt.Sprintf("%.1f %.2f %.2f", 2*figure(0), figure(1)/2, figure(2)/2)
		})
		jobs := testutil.JudgeAll(t, testutil.Standards(t, hardware, ""), string(log), halved)
		if got := testutil.Outcome(jobs[0]) + ", " +
			testutil.Outcome(jobs[1]); got != "pass published 100%, slow published 50%" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestWhatWeakensARun(t *testing.T) {
	for want, log := range map[string]string{
		"":                testutil.Sweep{BusBW: 467}.String(),
		"bandwidth-dip?":  testutil.Sweep{BusBW: 467, Dips: map[int64]float64{16 << 20: 0.5}}.String(),
		"data-unchecked?": strings.ReplaceAll(testutil.Sweep{BusBW: 467}.String(), " 0\n", " N/A\n"),
		"range-too-small": testutil.Sweep{BusBW: 467, Last: 256 << 20}.String(),
	} {
		if want == "data-unchecked?" {
			log = regexp.MustCompile(`(\.\d\d) 0 `).ReplaceAllString(log, "$1 N/A ")
		}
		var got string
		for _, finding := range testutil.Read(t, log).Findings {
			got += finding.Code + map[result.Severity]string{result.Warning: "?"}[finding.Severity]
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for want, log := range map[string]testutil.Sweep{
		"no NIC was tested": {Nodes: 1}, "does not prove every NIC": {}, "each rail by itself": {PerRail: true},
		"4 of each node's 8 GPUs": {PerNode: 4},
	} {
		log.BusBW = 100
		testutil.WantAll(t, testutil.Text(t, report.Report{}, testutil.Read(t, log.String())), want)
	}
}

func TestHistory(t *testing.T) {
	unknown := func(busBW float64) testutil.Sweep { return testutil.Sweep{BusBW: busBW, Gpu: "Example GPU"} }
	with := func(log testutil.Sweep, before string) testutil.Sweep { log.Before = before; return log }
	steady := []any{unknown(100), unknown(101), unknown(99)}
	for name, c := range map[string]struct {
		earlier []any
		last    any
		want    string
	}{
		"too short":            {steady[:2], unknown(50), "unjudged: no figure"},
		"as before":            {steady, unknown(95), "unjudged history 95%: no figure"},
		"slower":               {steady, unknown(85), "slow history 85%"},
		"within a wide spread": {[]any{unknown(93), unknown(107), unknown(100)}, unknown(85), "unjudged history 85%"},
		"slow runs do not drag": {
			append(slices.Clone(steady), unknown(80), unknown(80), unknown(80), unknown(80)), unknown(80),
			"slow history 80%",
		},
		"nor failed ones": {
			[]any{unknown(100), unknown(100), unknown(100).String() + "srun: error: n1: task 1: Killed\n"}, unknown(50),
			"unjudged",
		},
		"the worse counts": {
			[]any{testutil.Sweep{BusBW: 520}, testutil.Sweep{BusBW: 520}, testutil.Sweep{BusBW: 520}},
			testutil.Sweep{BusBW: 460}, "slow history 88%",
		},
		"delivered slow": {
			[]any{testutil.Sweep{BusBW: 300}, testutil.Sweep{BusBW: 300}, testutil.Sweep{BusBW: 300}},
			testutil.Sweep{BusBW: 300}, "slow published 64%",
		},
		"and never run in full": {
			slices.Repeat([]any{testutil.Sweep{BusBW: 200, Nodes: 16, Last: 1 << 30}}, 3),
			testutil.Sweep{BusBW: 200, Nodes: 16, Last: 1 << 30}, "unjudged history 100%",
		},

		"other nodes":       {steady, testutil.Sweep{BusBW: 50, Gpu: "Example GPU", Nodes: 4}, "unjudged"},
		"another algorithm": {steady, with(unknown(50), "fabricbench: env NCCL_ALGO=Tree\n"), "unjudged"},
		"a split":           {steady, testutil.Sweep{BusBW: 50, Gpu: "Example GPU", PerRail: true}, "unjudged"},
		"another cluster":   {steady, testutil.Marked(9, 99999, "", unknown(50)), "unjudged"},
		"a simulation":      {steady, with(unknown(50), "fabricbench: simulated program=x\n"), "unjudged"},
		"another NIC": {
			slices.Repeat([]any{testutil.WriteBW("mlx5_0", 390)}, 3), testutil.WriteBW("mlx5_9", 95), "unjudged",
		},
		"the same NIC": {
			slices.Repeat([]any{testutil.WriteBW("mlx5_0", 390)}, 3), testutil.WriteBW("mlx5_0", 195),
			"slow history 50%",
		},
	} {
		t.Run(name, func(t *testing.T) {
			jobs := testutil.JudgeAll(t, nil, append(slices.Clone(c.earlier), c.last)...)
			testutil.WantPrefix(t, testutil.Outcome(jobs[len(jobs)-1]), c.want)
		})
	}
}

func TestASlowDeclineIsNoticed(t *testing.T) {
	firstSlow := func(nightly float64) int {
		var nights []any
		random := rand.New(rand.NewPCG(17, 1))
		for night := range 365 {
			busBW := 468 * math.Pow(nightly, float64(night)) * (1 + 0.01*random.NormFloat64())
			nights = append(nights,
				testutil.Marked(night, night, "", testutil.Sweep{BusBW: busBW, Gpu: "Example GPU", PerNode: 1}))
		}
		jobs := testutil.JudgeAll(t, nil, nights...)
		if last := testutil.Outcome(jobs[364]); strings.HasPrefix(last, "pass") ||
			nightly < 1 && !strings.HasPrefix(last, "slow history 3") {
			t.Errorf("the last night is %s", last)
		}
		return slices.IndexFunc(jobs, func(job result.Job) bool { return job.Verdict == result.Slow })
	}
	if night := firstSlow(0.997); night < 30 || night > 50 {
		t.Errorf("a loss of 0.3%% a night was first slow in night %d", night)
	}
	if night := firstSlow(1); night >= 0 {
		t.Errorf("a steady cluster was slow in night %d", night)
	}
}

func TestASizeThatRepeatsIsJudgedByItsWorstStretch(t *testing.T) {
	// Each stretch is a count of rows and their bandwidth.
	rows := func(format string, stretches ...[2]float64) (text string) {
		for _, stretch := range stretches {
			text += strings.Repeat(fmt.Sprintf(format, stretch[1]), int(stretch[0]))
		}
		return text
	}
	soak := func(stretches ...[2]float64) string {
		start, _, _ := strings.Cut(testutil.Sweep{BusBW: 1, Nodes: 4}.String(), testutil.Header)
		return start + testutil.Header + rows("8589934592 2 float sum -1 9 25 %.2f 0 9 25 %.2[1]f 0\n", stretches...) +
			testutil.Footer
	}
	endless := func(stretches ...[2]float64) string {
		return strings.Replace(testutil.WriteBW("mlx5_0", 390), "0.700000\n",
			"0.700000\n"+rows(" 65536 1000 0.00 %.2f 0.700000\n", stretches...), 1)
	}
	type stretch = [2]float64
	for name, c := range map[string]struct{ log, want string }{
		"steady": {soak(stretch{1000, 360}), "pass ceiling 97%"},
		"hiccups": {
			soak(stretch{300, 360}, stretch{2, 90}, stretch{300, 360}, stretch{3, 90}), "pass ceiling 97%",
		},
		"a collapse":    {soak(stretch{550, 360}, stretch{450, 90}), "slow ceiling 24%"},
		"in the middle": {soak(stretch{500, 360}, stretch{40, 90}, stretch{460, 360}), "slow ceiling 24%"},
		"no reference": {
			strings.ReplaceAll(soak(stretch{550, 360}, stretch{450, 90}), "H100", "X1"), "slow curve 25%",
		},
		"a steady link":  {endless(stretch{30, 390}), "pass ceiling 98%"},
		"a link's fault": {endless(stretch{20, 390}, stretch{10, 300}), "slow ceiling 75%"},
	} {
		job := testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, ""), c.log)[0]
		if got := testutil.Outcome(job); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if name == "a collapse" {
			testutil.WantAll(t, testutil.Text(t, report.Report{}, job),
				"90.00 GB/s in the worst stretch at 8 GiB, and 360.00 in the best")
		}
	}
}

func TestAThresholdForAnotherShapeIsReportedAsNotApplied(t *testing.T) {
	site := testutil.Standards(t, testutil.Nebius,
		"thresholds:\n  - {benchmark: all_reduce, gpu: H10, busbw_GBps: 490}\n"+
			"  - {benchmark: alltoall, busbw_GBps: 40}\n")
	job := testutil.JudgeAll(t, site, testutil.Sweep{BusBW: 467})[0]
	for _, format := range []report.Format{report.Text, report.Markdown, report.HTML} {
		testutil.WantAll(t, testutil.Text(t, report.Report{Format: format}, job), "not applied", "site.yaml:2")
	}
	if got := job.Runs[0].Judgement.NotApplied; len(got) != 1 || got[0].Key != "gpu" {
		t.Errorf("got %v, want the one for another GPU", got)
	}
}

func TestTheSitesThresholds(t *testing.T) {
	const pair = "thresholds:\n  - {benchmark: all_reduce, nodes: 2, busbw_GBps: 300}\n"
	for name, c := range map[string]struct {
		config string
		log    any
		want   string
	}{
		"decide":               {pair, testutil.Sweep{BusBW: 310}, "pass threshold 103%"},
		"without a margin":     {pair, testutil.Sweep{BusBW: 295}, "slow threshold 98%"},
		"of their shape alone": {pair, testutil.Sweep{BusBW: 310, Nodes: 1}, "slow published"},
		"not over a collapse": {
			pair, testutil.Sweep{BusBW: 467, Dips: map[int64]float64{1 << 30: 0.1}}, "slow curve 10%",
		},
		"saying when not": {
			pair, testutil.Sweep{BusBW: 200, Before: "fabricbench: env NCCL_ALGO=Tree\n"},
			"unjudged: the site's thresholds are for other runs",
		},
		"no split": {pair, testutil.Sweep{BusBW: 48, PerRail: true}, "pass ceiling"},
		"at a size": {
			"thresholds: [{benchmark: all_reduce, size: 128M, busbw_GBps: 460}]", testutil.Sweep{BusBW: 467},
			"slow threshold 98%",
		},
		"that was not run": {
			"thresholds: [{benchmark: all_reduce, size: 16G, busbw_GBps: 480}]", testutil.Sweep{BusBW: 467},
			"unjudged published 100%: its largest message is below 16 GiB",
		},
		"a time": {
			"thresholds: [{benchmark: low_latency, combine_us: 250}]", testutil.LowLatencyRun(128, 100, 500),
			"slow threshold 50%",
		},
		"a device": {
			"thresholds: [{benchmark: ib_write_bw, device: mlx5_9, peak_bw_Gbps: 90}]", testutil.WriteBW("mlx5_9", 99),
			"pass threshold 110%",
		},
		"through an alias": {
			"label: &b all_reduce\nthresholds: [{benchmark: *b, busbw_GBps: 300}]", testutil.Sweep{BusBW: 310},
			"pass threshold 103%",
		},
		"another margin": {"\ufeffslow_below: 97%\r\n", testutil.Sweep{BusBW: 445}, "slow published 95%"},
	} {
		t.Run(name, func(t *testing.T) {
			testutil.WantPrefix(t,
				testutil.Outcome(testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, c.config), c.log)[0]),
				c.want)
		})
	}

	for config, want := range map[string]string{
		"slow_below: 0.9":                     ":1: slow_below is a percentage",
		"thresholds:\n  benchmark: x":         ":2: thresholds is a list",
		"thresholds:\n- benchmark: allreduce": `:2: unknown benchmark "allreduce"`,
		pair +
			"  - benchmark: alltoall\n    size: 17179869185G\n    busbw_GBps: 1\n": ":4: size takes a size such as 8G",
		pair +
			"  - benchmark: alltoall\n    busbw_GBps: 4\n    busbw_GBps: 40": ":5: busbw_GBps is also set on line 4",
		pair +
			"  - {benchmark: alltoall, nodes: 1, fabric: nvlink, busbw_GBps: 4}": ":3: fabric is that between nodes",
		"thresholds:\n- nodes: 2":                                 ":2: a threshold needs",
		"thresholds:\n- benchmark: all_reduce":                    ":2: this threshold has no figure; add busbw_GBps",
		pair + "  - benchmark: alltoall\n    busbw: 4":            `:4: unknown key "busbw"`,
		pair + "  - benchmark: alltoall\n    busbw_GBps: 40 GB/s": ":4: busbw_GBps takes a number",
		pair +
			"  - benchmark: alltoall\n    size: 1M\n    busbw_GBps: 1\n": ":4: size takes a size such as 8G, " +
			"of at least 128 MiB",
	} {
		_, err := testutil.LoadStandards(result.Hardware{}, config)
		testutil.WantPrefix(t, fmt.Sprint(err), "site.yaml"+want)
	}
}
