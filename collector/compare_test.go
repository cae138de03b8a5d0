package collector

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fabricbench/collector/result"
)

func compareJobs(t *testing.T, format Format, a, b []result.Job) (string, bool) {
	t.Helper()
	var out strings.Builder
	regressed, err := new(Report{Format: format}).Compare(&out, Side{"first", a}, Side{"second", b}, 5)
	if err != nil {
		return err.Error(), false
	}
	return out.String(), regressed
}

func TestComparing(t *testing.T) {
	const info = "node01:1:1 [0] NCCL INFO "
	ib := sweep{busBW: 467, before: "fabricbench: pins nccl=2.27.7\n" + info + "Using network IB\n" + info + "NET/IB : Using [0]mlx5_0:1/IB\n"}
	tcp := sweep{busBW: 9, before: "fabricbench: pins nccl=2.28.9\n" + info + "Using network Socket\n" + info + "NCCL_IB_DISABLE set by environment to 1.\n"}
	dipped := func(size int64, factor float64) sweep {
		return sweep{busBW: 467, dips: map[int64]float64{size: factor}}
	}
	for name, c := range map[string]struct {
		a, b      []any
		regressed bool
		want      []string
	}{
		"within the tolerance": {[]any{sweep{busBW: 467}}, []any{sweep{busBW: 448}}, false, []string{"no regression past 5%", "B is 4.1% slower than A", "too few runs"}},
		"past it":              {[]any{sweep{busBW: 467}}, []any{sweep{busBW: 440}}, true, []string{"all_reduce at 8 GiB: B is 5.8% slower than A, 439.76 against 466.73 GB/s"}},
		"without InfiniBand": {[]any{ib}, []any{tcp}, true,
			[]string{"B is 51.9 times slower than A", "fabric InfiniBand TCP", "network IB Socket", "pin nccl 2.27.7 2.28.9", "NCCL_IB_DISABLE - 1"}},
		"with it again":        {[]any{tcp}, []any{ib}, false, []string{"B is 51.9 times as fast as A"}},
		"a small size jitters": {[]any{dipped(0, 1)}, []any{dipped(4096, 0.85)}, false, []string{"-15.0% noise"}},
		"or breaks":            {[]any{dipped(0, 1)}, []any{dipped(1<<20, 0.5)}, true, []string{"all_reduce at 1 MiB: B is 50.0% slower"}},
		"other node counts":    {[]any{sweep{busBW: 467}}, []any{sweep{busBW: 350, nodes: 4}}, false, []string{"not judged", "the shapes differ (2 against 4 nodes)"}},
		"a split":              {[]any{sweep{busBW: 467}}, []any{sweep{busBW: 48, perRail: true}}, false, []string{"not judged"}},
		"shapes find their own": {[]any{sweep{busBW: 467}, sweep{busBW: 350, nodes: 4}}, []any{sweep{busBW: 350, nodes: 4}, sweep{busBW: 467}, sweep{busBW: 9, nodes: 3}}, false,
			[]string{"no regression", "only B has all_reduce on 3 nodes"}},
		"a pasted table":    {[]any{sweep{busBW: 467}}, []any{sweep{busBW: 400, bare: true}}, true, nil},
		"a crash":           {[]any{sweep{busBW: 467}}, []any{"srun: error: n1: task 1: Segmentation fault\n"}, true, []string{"went wrong", "(failed, segfault)"}},
		"nothing in common": {[]any{sweep{busBW: 467}}, []any{writeBW("mlx5_0", 390)}, false, []string{"no measurement in common"}},
		"two NICs":          {[]any{writeBW("mlx5_0", 390)}, []any{writeBW("mlx5_3", 190)}, true, []string{"device mlx5_0 mlx5_3"}},
		"pplx and UCCL": {[]any{pplxRun(16, 6900, 7800)}, []any{lowLatencyRun(128, 230, 300)}, false,
			[]string{"dispatch, 128 tokens: B is 30.0 times as fast as A, 230.00 against 6900.00 us", "combine, 128 tokens: B is 26.0 times"}},
		"at other ranks":   {[]any{lowLatencyRun(128, 230, 300)}, []any{pplxRun(32, 6900, 7800)}, false, []string{"16 against 32 ranks"}},
		"one very bad run": {[]any{sweep{busBW: 467}, sweep{busBW: 467}}, []any{sweep{busBW: 467}, sweep{busBW: 467}, sweep{busBW: 140}}, true, []string{"B is 33.1% slower than A, 312.42 against 466.73"}},
		"a zero":           {[]any{writeBW("mlx5_0", 390)}, []any{writeBW("mlx5_0", 0)}, true, nil},
		"noisy repeats": {[]any{sweep{busBW: 467}, sweep{busBW: 400}, sweep{busBW: 440}}, []any{sweep{busBW: 380}, sweep{busBW: 450}, sweep{busBW: 390}}, false,
			[]string{"which is within the noise", "the means of 3 and 3 runs"}},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := judgeAll(t, nil, c.a...), judgeAll(t, nil, c.b...)
			got, regressed := compareJobs(t, Text, a, b)
			if wantAll(t, got, c.want...); regressed != c.regressed {
				t.Errorf("regressed is %v:\n%s", regressed, got)
			}
		})
	}
}

func TestAComparisonAsJSON(t *testing.T) {
	a := judgeAll(t, nil, sweep{busBW: 467}, sweep{busBW: 467})
	b := judgeAll(t, nil, sweep{busBW: 234}, sweep{busBW: 234}, "srun: error: n1: task 1: Segmentation fault\n")
	got, _ := compareJobs(t, JSON, a, b)
	wantAll(t, got, `{ "schema": 1,`, fmt.Sprintf(`"path": %q, "verdict": "failed", "code": "segfault"`, b[2].Path), `"regression": true, "broken": true`,
		`"runs_a": 2, "runs_b": 2, "warnings": []`, `"a": 466.73, "b": 233.93, "time_a_us": 34508.5, "time_b_us": 68849.6, "change_percent": -49.88`)
}

func TestRepeatsTellNoiseFromChange(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	side := func(busBW float64) (jobs []result.Job) {
		for range 5 {
			log := sweep{busBW: busBW, bare: true, dips: map[int64]float64{}}
			for size := int64(1 << 10); size <= 8<<30; size *= 2 {
				noise := 0.02
				if size < 128<<20 {
					noise = 0.1
				}
				log.dips[size] = 1 + random.NormFloat64()*noise
			}
			jobs = append(jobs, read(t, fmt.Sprint(log)))
		}
		return jobs
	}
	const trials = 100
	alarms := map[float64]int{}
	for range trials {
		for _, busBW := range []float64{467, 420} {
			if _, regressed := compareJobs(t, JSON, side(467), side(busBW)); regressed {
				alarms[busBW]++
			}
		}
	}
	if alarms[467] > 3 || alarms[420] < trials {
		t.Errorf("of %d trials, %d false alarms, and %d losses of 10%% found", trials, alarms[467], alarms[420])
	}
}
