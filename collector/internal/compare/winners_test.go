package compare_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"fabricbench/collector/internal/compare"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/collector/units"
)

// cellLog returns the log of a job of a matrix.
func cellLog(settings string, run any) string {
	return testutil.Marked(1, 0, "fabricbench: matrix id=m "+settings+"\n", run)
}

// judgedCells returns the jobs of some logs, each with an id of its own.
func judgedCells(t *testing.T, logs ...string) []result.Job {
	t.Helper()
	var numbered []any
	for i, log := range logs {
		numbered = append(numbered, strings.Replace(log, "id=1 ", fmt.Sprintf("id=%d ", i+1), 1))
	}
	return testutil.JudgeAll(t, testutil.Standards(t, testutil.Nebius, ""), numbered...)
}

// fastWhenSmall is a curve that is twice as fast as the usual up to 64 KiB.
func fastWhenSmall(busBW float64) testutil.Sweep {
	factors := map[int64]float64{}
	for size := int64(1 << 10); size <= 64<<10; size *= 2 {
		factors[size] = 2
	}
	return testutil.Sweep{BusBW: busBW, Dips: factors}
}

// outcome gives the ranges that have a winner, and the lines, of each ranking.
func outcome(jobs []result.Job) string {
	var matrices compare.Matrices
	for i := range jobs {
		matrices.Add(&jobs[i])
	}
	var parts []string
	for _, matrix := range matrices.Winners() {
		for _, ranking := range matrix.Rankings {
			for _, r := range ranking.Ranges {
				if r.Winner != nil {
					sizes := units.Size(r.FromBytes) + "-" + units.Size(r.ToBytes)
					parts = append(parts, sizes+" "+r.Winner.String())
				}
			}
			if conf := ranking.NCCLConf; conf != nil {
				parts = append(parts, fmt.Sprint("conf ", conf.Lines, conf.Unset, len(conf.Costs), len(conf.WentWrong)))
			}
		}
	}
	return strings.Join(parts, "; ")
}

func TestWinners(t *testing.T) {
	fast, slow := testutil.Sweep{BusBW: 460}, testutil.Sweep{BusBW: 300}
	a, b := cellLog("NCCL_A=1", fast), cellLog("NCCL_A=2", slow)
	nearly := cellLog("NCCL_A=2", testutil.Sweep{BusBW: 440})
	fastest := testutil.Sweep{BusBW: 480}.String()
	wrong := strings.Replace(fastest, " 0\n", " 64\n", 1)
	crashed := fastest + "srun: error: node01: task 0: Segmentation fault\n"
	const (
		large     = "8 MiB-8 GiB "
		firstWins = large + "NCCL_A=1; conf [NCCL_A=1] [] 0 0"
	)
	for name, c := range map[string]struct {
		logs []string
		want string
	}{
		"a clear lead":           {[]string{a, b}, firstWins},
		"a small lead":           {[]string{a, nearly}, ""},
		"a small lead, repeated": {[]string{a, nearly, a, nearly}, "4 MiB-8 GiB NCCL_A=1; conf [NCCL_A=1] [] 0 0"},
		"equal repeats":          {[]string{a, a, cellLog("NCCL_A=2", fast), cellLog("NCCL_A=2", fast)}, ""},
		"two at the top":         {[]string{a, b, cellLog("NCCL_A=3", fast)}, ""},
		"another library's":      {[]string{cellLog("FI_A=1", fast), cellLog("FI_A=2", slow)}, large + "FI_A=1"},
		"a withheld value":       {[]string{cellLog("NCCL_A=#1", fast), b}, large + "NCCL_A=#1"},
		"a failed rival":         {[]string{a, cellLog("NCCL_A=3", crashed)}, ""},
		"other node counts":      {[]string{a, cellLog("NCCL_A=2", testutil.Sweep{BusBW: 300, Nodes: 4})}, ""},
		"another collective":     {[]string{a, strings.ReplaceAll(b, "all_reduce", "all_gather")}, ""},
		"another type":           {[]string{a, strings.ReplaceAll(b, "float", "half")}, ""},
		"another matrix":         {[]string{a, strings.Replace(b, "id=m", "id=n", 1)}, ""},
		"NCCL's own choice": {
			[]string{cellLog(`NCCL_A=""`, fast), b}, large + "NCCL_A=(unset); conf [] [NCCL_A] 0 0",
		},
		"wrong data in one repeat": {
			[]string{a, b, cellLog("NCCL_A=3", fastest), cellLog("NCCL_A=3", wrong)}, firstWins,
		},
		"the winner fails elsewhere": {
			[]string{
				cellLog("NCCL_A=1 nodes=2", fast), cellLog("NCCL_A=2 nodes=2", slow),
				cellLog("NCCL_A=1 nodes=4", crashed),
			},
			large + "NCCL_A=1; conf [NCCL_A=1] [] 0 1",
		},
		"an axis without effect": {
			[]string{
				cellLog("NCCL_A=1 NCCL_B=1", fast), cellLog("NCCL_A=1 NCCL_B=2", fast),
				cellLog("NCCL_A=2 NCCL_B=1", slow), cellLog("NCCL_A=2 NCCL_B=2", slow),
			},
			firstWins,
		},
		"one for each end": {
			[]string{a, cellLog("NCCL_A=2", fastWhenSmall(300))},
			"1 KiB-64 KiB NCCL_A=2; " + large + "NCCL_A=1; conf [NCCL_A=1] [] 1 0",
		},
		"the only winner loses the large sizes": {
			[]string{a, cellLog("NCCL_A=2", fastWhenSmall(300)), cellLog("NCCL_A=3", fast)}, "1 KiB-64 KiB NCCL_A=2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcome(judgedCells(t, c.logs...)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

// noisyCopy returns a job of a cell, with so many percent of noise on the whole run, and on each of its rows.
// Small messages get three times the latter.
func noisyCopy(job result.Job, cell int, speed, perRun, perRow float64, random *rand.Rand) result.Job {
	job.Matrix = map[string]string{"NCCL_A": fmt.Sprint(cell)}
	run := job.Runs[0]
	speed *= math.Exp(random.NormFloat64() * perRun / 100)
	run.Table = append([]result.Row{}, run.Table...)
	for i, row := range run.Table {
		spread := perRow / 100
		if row.SizeBytes < units.MiB {
			spread *= 3
		}
		factor := speed * math.Exp(random.NormFloat64()*spread)
		run.Table[i].InPlace = nil
		run.Table[i].OutOfPlace = &result.Placement{
			TimeUS: row.OutOfPlace.TimeUS / factor, BusBWGBps: row.OutOfPlace.BusBWGBps * factor,
		}
	}
	job.Runs = []result.Run{run}
	return job
}

func TestEqualSettingsAlmostNeverWinAndBetterOnesDo(t *testing.T) {
	const trials = 200
	model := judgedCells(t, cellLog("NCCL_A=0", testutil.Sweep{BusBW: 460}))[0]
	for _, c := range []struct {
		cells, repeats int
		perRun, perRow float64
	}{
		{2, 1, 1, 1}, {2, 1, 2, 1}, {2, 1, 0, 5}, {4, 1, 2, 2},
		{2, 2, 1, 1}, {2, 3, 1, 1}, {2, 3, 5, 0.5}, {2, 3, 0, 5}, {2, 5, 2, 2}, {6, 3, 2, 2},
	} {
		random := rand.New(rand.NewPCG(22, uint64(c.cells*c.repeats)))
		trial := func(speedOfFirst float64) string {
			var jobs []result.Job
			for n := range c.cells * c.repeats {
				speed := 1.0
				if n%c.cells == 0 {
					speed = speedOfFirst
				}
				jobs = append(jobs, noisyCopy(model, n%c.cells, speed, c.perRun, c.perRow, random))
			}
			return outcome(jobs)
		}
		var byChance, found int
		for range trials {
			if trial(1) != "" {
				byChance++
			}
			if strings.Contains(trial(1.8), "conf [NCCL_A=0]") {
				found++
			}
		}
		t.Logf("%+v: of %d trials, %d have a winner by chance, and %d find a real one", c, trials, byChance, found)
		if byChance > trials/50 || found < trials*9/10 {
			t.Errorf("%+v: %d winners by chance, and %d real ones found", c, byChance, found)
		}
	}
}

func TestATieNamesTheSettingThatIsBehind(t *testing.T) {
	fast, slow := testutil.Sweep{BusBW: 460}, testutil.Sweep{BusBW: 300}
	jobs := judgedCells(t, cellLog("NCCL_A=1", fast), cellLog("NCCL_A=2", slow), cellLog("NCCL_A=3", fast))
	testutil.WantAll(t, testutil.Text(t, report.Report{}, jobs...),
		"8 MiB to 8 GiB 0.0% 25.0% none, but NCCL_A=2 is behind", "No lines for nccl.conf")
}

func TestWinnersInEveryFormat(t *testing.T) {
	jobs := judgedCells(t,
		cellLog("NCCL_A=<x> FI_B=1", testutil.Sweep{BusBW: 460}), cellLog("NCCL_A=y FI_B=2", fastWhenSmall(300)))
	compared := func(format report.Format) string {
		var out strings.Builder
		a, b := report.Side{Name: "a", Jobs: jobs[:1]}, report.Side{Name: "b", Jobs: jobs}
		_, err := (&report.Report{Format: format}).Compare(&out, a, b, 5)
		testutil.Must(t, err)
		return out.String()
	}
	for format, line := range map[report.Format]string{
		report.Text: "nccl.conf: NCCL_A=<x> nccl", report.Markdown: "```text NCCL_A=<x> ```",
		report.HTML: "<pre>NCCL_A=&lt;x&gt; </pre>",
	} {
		for _, text := range []string{testutil.Text(t, report.Report{Format: format}, jobs...), compared(format)} {
			testutil.WantAll(t, text, line, "Winners of all_reduce on 2 nodes", "too few runs to measure the noise",
				"costs up to 50.0% of the speed at 1 KiB to 64 KiB", "which has no line in the file: FI_B=1")
		}
	}
	reported := testutil.Text(t, report.Report{Format: report.JSON}, jobs...)
	for _, text := range []string{reported, compared(report.JSON)} {
		var document struct{ Matrices []compare.Matrix }
		testutil.Must(t, json.Unmarshal([]byte(text), &document))
		if got := fmt.Sprint(document.Matrices[0].Rankings[0].NCCLConf.Lines); got != "[NCCL_A=<x>]" {
			t.Errorf("got %s", got)
		}
	}
}
