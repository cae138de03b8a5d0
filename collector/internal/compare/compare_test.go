package compare_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
)

func TestComparing(t *testing.T) {
	const info = "node01:1:1 [0] NCCL INFO "
	ib := testutil.Sweep{
		BusBW: 467, Before: "fabricbench: pins nccl=2.27.7\n" + info + "Using network IB\n" + info +
			"NET/IB : Using [0]mlx5_0:1/IB\n",
	}
	tcp := testutil.Sweep{
		BusBW: 9, Before: "fabricbench: pins nccl=2.28.9\n" + info + "Using network Socket\n" + info +
			"NCCL_IB_DISABLE set by environment to 1.\n",
	}
	dipped := func(size int64, factor float64) testutil.Sweep {
		return testutil.Sweep{BusBW: 467, Dips: map[int64]float64{size: factor}}
	}
	for name, c := range map[string]struct {
		a, b      []any
		regressed bool
		want      []string
	}{
		"within the tolerance": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{testutil.Sweep{BusBW: 448}}, false,
			[]string{"no regression past 5%", "B is 4.1% slower than A", "too few runs"},
		},
		"past it": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{testutil.Sweep{BusBW: 440}}, true,
			[]string{"all_reduce at 8 GiB: B is 5.8% slower than A, 439.76 against 466.73 GB/s"},
		},
		"without InfiniBand": {[]any{ib}, []any{tcp}, true,
			[]string{
				"B is 51.9 times slower than A", "fabric InfiniBand TCP", "network IB Socket", "pin nccl 2.27.7 2.28.9",
				"NCCL_IB_DISABLE - 1",
			}},
		"with it again":        {[]any{tcp}, []any{ib}, false, []string{"B is 51.9 times as fast as A"}},
		"a small size jitters": {[]any{dipped(0, 1)}, []any{dipped(4096, 0.85)}, false, []string{"-15.0% noise"}},
		"or breaks": {
			[]any{dipped(0, 1)}, []any{dipped(1<<20, 0.5)}, true, []string{"all_reduce at 1 MiB: B is 50.0% slower"},
		},
		"other node counts": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{testutil.Sweep{BusBW: 350, Nodes: 4}}, false,
			[]string{"not judged", "the runs differ (2 against 4 nodes)"},
		},
		"a split": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{testutil.Sweep{BusBW: 48, PerRail: true}}, false,
			[]string{"not judged"},
		},
		"shapes find their own": {[]any{testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 350, Nodes: 4}},
			[]any{testutil.Sweep{BusBW: 350, Nodes: 4}, testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 9, Nodes: 3}},
			false,
			[]string{"no regression", "only B has all_reduce on 3 nodes"}},
		"a pasted table": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{testutil.Sweep{BusBW: 400, Bare: true}}, true, nil,
		},
		"a crash": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{"srun: error: n1: task 1: Segmentation fault\n"}, true,
			[]string{"went wrong", "(failed, segfault)"},
		},
		"nothing in common": {
			[]any{testutil.Sweep{BusBW: 467}}, []any{testutil.WriteBW("mlx5_0", 390)}, false,
			[]string{"no measurement in common"},
		},
		"two NICs": {
			[]any{testutil.WriteBW("mlx5_0", 390)}, []any{testutil.WriteBW("mlx5_3", 190)}, true,
			[]string{"device mlx5_0 mlx5_3"},
		},
		"pplx and UCCL": {[]any{testutil.PplxRun(16, 6900, 7800)}, []any{testutil.LowLatencyRun(128, 230, 300)}, false,
			[]string{
				"dispatch, 128 tokens: B is 30.0 times as fast as A, 230.00 against 6900.00 us",
				"combine, 128 tokens: B is 26.0 times",
			}},
		"at other ranks": {
			[]any{testutil.LowLatencyRun(128, 230, 300)}, []any{testutil.PplxRun(32, 6900, 7800)}, false,
			[]string{"16 against 32 ranks"},
		},
		"one very bad run": {
			[]any{testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 467}},
			[]any{testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 140}}, true,
			[]string{"B is 33.1% slower than A, 312.42 against 466.73"},
		},
		"a zero": {[]any{testutil.WriteBW("mlx5_0", 390)}, []any{testutil.WriteBW("mlx5_0", 0)}, true, nil},
		"noisy repeats": {[]any{testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 400}, testutil.Sweep{BusBW: 440}},
			[]any{testutil.Sweep{BusBW: 380}, testutil.Sweep{BusBW: 450}, testutil.Sweep{BusBW: 390}}, false,
			[]string{"which is within the noise", "the means of 3 and 3 runs"}},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := testutil.JudgeAll(t, nil, c.a...), testutil.JudgeAll(t, nil, c.b...)
			got, regressed := testutil.CompareJobs(t, report.Text, a, b)
			if testutil.WantAll(t, got, c.want...); regressed != c.regressed {
				t.Errorf("regressed is %v:\n%s", regressed, got)
			}
		})
	}
}

func TestAComparisonAsJSON(t *testing.T) {
	a := testutil.JudgeAll(t, nil, testutil.Sweep{BusBW: 467}, testutil.Sweep{BusBW: 467})
	b := testutil.JudgeAll(t, nil, testutil.Sweep{BusBW: 234}, testutil.Sweep{BusBW: 234},
		"srun: error: n1: task 1: Segmentation fault\n")
	got, _ := testutil.CompareJobs(t, report.JSON, a, b)
	testutil.WantAll(t, got, `{ "schema": 1,`,
		fmt.Sprintf(`"path": %q, "verdict": "failed", "code": "segfault"`, b[2].Path),
		`"regression": true, "broken": true`,
		`"runs_a": 2, "runs_b": 2, "warnings": []`,
		`"a": 466.73, "b": 233.93, "time_a_us": 34508.5, "time_b_us": 68849.6, "change_percent": -49.88`)
}

func TestRepeatsTellNoiseFromChange(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	side := func(busBW float64) (jobs []result.Job) {
		for range 5 {
			log := testutil.Sweep{BusBW: busBW, Bare: true, Dips: map[int64]float64{}}
			for size := int64(1 << 10); size <= 8<<30; size *= 2 {
				noise := 0.02
				if size < 128<<20 {
					noise = 0.1
				}
				log.Dips[size] = 1 + random.NormFloat64()*noise
			}
			jobs = append(jobs, testutil.Read(t, fmt.Sprint(log)))
		}
		return jobs
	}
	const trials = 100
	alarms := map[float64]int{}
	for range trials {
		for _, busBW := range []float64{467, 420} {
			if _, regressed := testutil.CompareJobs(t, report.JSON, side(467), side(busBW)); regressed {
				alarms[busBW]++
			}
		}
	}
	if alarms[467] > 3 || alarms[420] < trials {
		t.Errorf("of %d trials, %d false alarms, and %d losses of 10%% found", trials, alarms[467], alarms[420])
	}
}

func TestComparingLogsWithoutBenchmarks(t *testing.T) {
	training := func(host, version, driver, more string) string {
		info := host + ":7:7 [0] NCCL INFO "
		return info + "Bootstrap: Using eth0:10.0.0.2<0>\n" +
			info + "cudaDriverVersion " + driver + "\n" +
			info + "NCCL version " + version + "+cuda12.8\n" +
			info + "Using network IB\n" +
			strings.ReplaceAll(more, "INFO ", info)
	}
	old := training("gpu1", "2.27.7", "12080", "")
	changed := training("gpu2", "2.28.9", "13000", "INFO NCCL_IB_TC set by environment to 96.\n")
	differences := []string{
		"nodes gpu1 gpu2", "version nccl 2.27.7 2.28.9", "version cuda-driver 12.8 13.0", "NCCL_IB_TC - 96",
	}
	for name, c := range map[string]struct {
		a, b      string
		regressed bool
		want      []string
	}{
		"changed":     {old, changed, false, append(differences, "speed not compared")},
		"equal":       {old, old, false, []string{"The logs show no difference"}},
		"B crashed":   {old, changed + "srun: error: gpu2: task 0: Segmentation fault\n", true, differences},
		"B is silent": {old, "step 1\n", false, []string{"B does not show NCCL's set-up"}},
		"both are":    {"step 1\n", "step 2\n", false, []string{"name no versions, variables or nodes"}},
		"only one is": {testutil.Healthy, old, false, []string{"no measurement in common"}},
	} {
		a, b := []result.Job{testutil.Read(t, c.a)}, []result.Job{testutil.Read(t, c.b)}
		text, regressed := testutil.CompareJobs(t, report.Text, a, b)
		text = strings.Join(strings.Fields(text), " ")
		if regressed != c.regressed {
			t.Errorf("%s: regressed is %v: %s", name, regressed, text)
		}
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in: %s", name, want, text)
			}
		}
	}
}
