package analyze_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"fabricbench/collector/analyze"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/internal/testutil"
	"fabricbench/collector/result"
)

func TestEveryFormatAsUsersSaveIt(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(testutil.EveryFormat)
		return text
	}
	want := testutil.Read(t, testutil.EveryFormat).Runs
	var tools []string
	for _, run := range want {
		tools = append(tools, run.Tool)
	}
	if !slices.Equal(tools, []string{"nccl-tests", "perftest", "pplx-kernels", "uccl-ep", "uccl-ep", "nccl-tests"}) {
		t.Fatalf("got runs of %v", tools)
	}
	for name, log := range map[string]string{
		"CRLF":              strings.ReplaceAll(testutil.EveryFormat, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(testutil.EveryFormat, "\n", "\r"),
		"BOM":               "\ufeff" + testutil.EveryFormat,
		"UTF-16":            utf16(unicode.LittleEndian),
		"UTF-16 BE, zipped": testutil.Gzipped(utf16(unicode.BigEndian)),
		"gzip in two parts": testutil.Gzipped(testutil.EveryFormat[:999]) +
			testutil.Gzipped(testutil.EveryFormat[999:]),
		"no final newline": strings.TrimSuffix(testutil.EveryFormat, " \n#\n"),
		"squeezed": regexp.MustCompile(`(?m)^ `).ReplaceAllString(
			regexp.MustCompile(`[ \t]+`).ReplaceAllString(testutil.EveryFormat, " "), ""),
		"hard spaces":       strings.ReplaceAll(testutil.EveryFormat, " ", "\u00a0"),
		"no hashes":         strings.ReplaceAll(testutil.EveryFormat, "# ", " "),
		"blank lines":       strings.ReplaceAll(testutil.EveryFormat, "\n", "  \n\n"),
		"srun label":        testutil.Prefixed(" 0: ", testutil.EveryFormat),
		"heterogeneous job": testutil.Prefixed("P0  0: ", testutil.EveryFormat),
		"kubectl, mpirun": testutil.Prefixed("2026-01-02T03:04:05.678Z [pod/a-1/b] [1,0]<stdout>:",
			testutil.EveryFormat),
		"mpirun's date": testutil.Prefixed("Fri Jan  2 03:04:05 2026[1,0]<stdout>:", testutil.EveryFormat),
		"Open MPI 5":    testutil.Prefixed("[prterun-a-12@1,0]<stdout>: ", testutil.EveryFormat),
		"torchrun":      testutil.Prefixed("[default0]:", testutil.EveryFormat),
		"pdsh":          testutil.Prefixed("node07: ", testutil.EveryFormat),
		"SkyPilot":      testutil.Prefixed("\x1b[36m(head, rank=0, pid=77)\x1b[0m ", testutil.EveryFormat),
		"epoch seconds": testutil.Prefixed("1767323045 ", testutil.EveryFormat),
		"a time, no space": testutil.Prefixed("[03:04:05]",
			strings.NewReplacer("\n     ", "\n", "\n ", "\n").Replace(testutil.EveryFormat)),
		"ts":                testutil.Prefixed("Jan 02 03:04:05 ", testutil.EveryFormat),
		"a date and a time": testutil.Prefixed("[2026-01-02 03:04:05,678] ", testutil.EveryFormat),
	} {
		t.Run(name, func(t *testing.T) {
			job := testutil.Read(t, log)
			if diff := cmp.Diff(want, job.Runs, testutil.IgnoreLines); diff != "" || len(testutil.Notable(job)) > 0 {
				t.Error(diff, testutil.Findings(job))
			}
		})
	}
}

// Debug output cuts each line of results at every place. Between two cells the row must come back;
// anywhere else it may be lost, but not without a word, and never with other figures.
func TestACutRowIsMendedOrReported(t *testing.T) {
	const info = "beta7:902:902 [0] NCCL INFO Connected all 2 rings\n"
	for _, c := range []struct{ log, row string }{
		{testutil.WriteClient, testutil.BwRow(4194304, 391.5)},
		{testutil.PPLX, strings.SplitAfter(testutil.PplxRows, "\n")[0]},
		{testutil.InternodeConfig + testutil.Tuning(50), strings.SplitAfter(testutil.Tuning(50), "\n")[2]},
		{testutil.LowLatency, strings.SplitAfter(testutil.LowLatency, "\n")[1]},
	} {
		want := testutil.OnlyRun(t, c.log).Records
		isSpace := func(at int) bool { return c.row[at] == ' ' || c.row[at] == '\t' || c.row[at] == '\n' }
		// What precedes the first figure of a record is all that shows it to be one.
		first := max(strings.Index(c.row, "4194304")+7, strings.Index(c.row, "Best ")+5,
			strings.Index(c.row, "] Dispatch ")+11, 4)
		for _, prefix := range []string{"", " 0: "} {
			for at := first; at < len(c.row); at++ {
				if c.row[at]&0xc0 == 0x80 {
					continue
				}
				log := testutil.Prefixed(prefix, strings.Replace(c.log, c.row, c.row[:at]+info+c.row[at:], 1))
				job := testutil.Read(t, log)
				mended := testutil.Runs(job) == testutil.Runs(testutil.Read(t, c.log)) && len(job.Findings) == 0
				reported := strings.HasPrefix(testutil.Findings(job), "unreadable-row") && len(job.Runs) == 1
				isBetween := isSpace(at-1) || isSpace(at) && !strings.HasSuffix(c.row[:at], "±")
				if !mended && (!reported || isBetween) || !hasOnlyTrueFigures(want, job.Runs[0].Records) {
					t.Errorf("%q|%q gave %s, %s", prefix+c.row[:at], c.row[at:], testutil.Runs(job),
						testutil.Findings(job))
				}
			}
		}
	}
}

func hasOnlyTrueFigures(whole, part []result.Record) bool {
	return !slices.ContainsFunc(part, func(got result.Record) bool {
		return !slices.ContainsFunc(whole, func(want result.Record) bool {
			return cmp.Equal(want.Values, got.Values,
				cmpopts.IgnoreMapEntries(func(name string, _ float64) bool { _, has := got.Values[name]; return !has }))
		})
	})
}

func TestEveryFormatCutAtAnyByteGivesOnlyTrueFigures(t *testing.T) {
	for _, log := range []string{
		testutil.WriteClient, testutil.PPLX, testutil.InternodeConfig + testutil.Tuning(50), testutil.LowLatency,
	} {
		whole := testutil.OnlyRun(t, log)
		for cut := 1; cut < len(log); cut++ {
			job := testutil.Read(t, log[:cut])
			if len(job.Runs) > 1 || len(job.Findings) > 0 ||
				len(job.Runs) == 1 && !hasOnlyTrueFigures(whole.Records, job.Runs[0].Records) {
				t.Fatalf("cut after %q: %s, %s", log[:cut], testutil.Runs(job), testutil.Findings(job))
			}
		}
	}
}

func TestEveryDamagedRowHasItsLineReported(t *testing.T) {
	job := testutil.Read(t,
		strings.NewReplacer("380.00", "38?.00", "399.00", "", "1.334GB/s", "", "avg_t=210.00", "avg_t=").
			Replace(testutil.WriteClient+testutil.PPLX+testutil.LowLatency))
	if len(job.Findings) != 1 || !slices.Equal(job.Findings[0].Lines, []int{20, 22, 26, 33}) {
		t.Errorf("got %+v", job.Findings)
	}
	got := testutil.Findings(testutil.Read(t, strings.Replace(testutil.WriteClient, testutil.BwHeader, "", 1)))
	if got != "unreadable-row@19" {
		t.Errorf("rows without their header gave %q", got)
	}
}

func TestWhatNCCLSaysOfItself(t *testing.T) {
	info := func(messages ...string) string {
		return testutil.Prefixed("n1:7:9 [0] NCCL INFO ", strings.Join(messages, "\n"))
	}
	efa := info(
		"NCCL version 2.27.7+cuda12.8", "cudaDriverVersion 13020", "NET/Plugin: Loaded net plugin Libfabric (v10)",
		"NET/OFI Initializing aws-ofi-nccl 1.16.2", "NET/OFI Using Libfabric version 2.1",
		"NET/OFI Selected provider is efa, fabric is efa (found 4 nics)",
		"NET/OFI Setting FI_EFA_FORK_SAFE environment variable to 1", "Using network Libfabric",
		"NET/Libfabric : GPU Direct RDMA Enabled for HCA 0 'a'",
		"Channel 00/0 : 0[0] -> 8[0] [send] via NET/Libfabric/0", "Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM",
	)
	mixed := info(
		"NCCL_IB_TC set by environment to 96.", "NCCL_IB_HCA set to mlx5_0", "NCCL_IB_HCA set to mlx5_1",
		"NCCL_IB_HCA set to mlx5_0",
		"NCCL_PLUGIN_TOKEN set by environment to hush",
		"NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB eth0:10.0.0.1<0>",
		"NET/Socket : Using [0]eth0:10.0.0.2<0>", "Using network IB", "Using network Socket", "Using network IB",
		"Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0(1)/GDRDMA/Shared",
		"Ring 00 : 8 -> 0 [receive] via NET/Socket/0",
	)
	wantEFA := &result.NCCL{
		Networks: []string{"Libfabric"}, Plugin: "Libfabric (v10)", Provider: "efa", GPUDirectRDMA: new(false),
		NetConnections: 1,
		Env:            map[string]string{"FI_EFA_FORK_SAFE": "1"},
	}
	wantMixed := &result.NCCL{
		Networks: []string{"IB", "Socket"}, NICs: []string{"mlx5_0:1/IB", "mlx5_1:1/RoCE", "eth0"},
		GPUDirectRDMA: new(true), NetConnections: 2, GDRConnections: 1,
		Env: map[string]string{"NCCL_IB_TC": "96", "NCCL_IB_HCA": "mlx5_0 | mlx5_1"},
	}
	versions := map[string]string{
		"nccl": "2.27.7", "cuda": "12.8", "cuda-driver": "13.2", "aws-ofi-nccl": "1.16.2", "libfabric": "2.1",
	}

	// PyTorch starts NCCL before the benchmark prints, and a training job has no run at all.
	job := testutil.Read(t,
		strings.Replace(testutil.Healthy, testutil.Header, mixed+testutil.Header, 1)+efa+testutil.PPLX+
			testutil.Healthy+mixed)
	got := []any{job.Runs[0].NCCL, job.Runs[1].NCCL, job.Runs[1].Versions, job.Runs[2].NCCL, job.NCCL}
	wantOfJob := *wantMixed
	wantOfJob.Hosts = "n1"
	if diff := cmp.Diff([]any{wantMixed, wantEFA, versions, (*result.NCCL)(nil), &wantOfJob}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheCommonLineTakesNoAllocation(t *testing.T) {
	for _, before := range []string{
		"", testutil.Options + testutil.Devices, testutil.Options + testutil.Header + testutil.CleanRows,
		testutil.EveryFormat,
	} {
		for _, text := range []string{
			"n1:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA",
			" 12: [1,12]<stdout>:n1:7:9 [0] NCCL INFO GPU Direct RDMA Enabled for GPU 19000 / HCA 0",
			"2026-01-02T03:04:05Z step=17 loss=2.5 of a training job",
		} {
			lines := analyze.BuiltInRules.NewAnalysis()
			for line := range strings.Lines(before) {
				lines.Feed(tail.Line{
					Text: []byte(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", " ")), Number: 1,
				})
			}
			line := tail.Line{Text: []byte(text), Number: 2}
			if allocations := testing.AllocsPerRun(10, func() { lines.Feed(line) }); allocations > 0 {
				t.Errorf("%q took %v", text, allocations)
			}
		}
	}
}
