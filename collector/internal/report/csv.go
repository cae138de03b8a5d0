package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

var (
	csvRunColumns = strings.Fields("id log date cluster label matrix verdict simulated run tool benchmark gpu fabric nodes ranks device")
	// Those of a measurement. The text comes first. No two may differ only in case, which SQL and spreadsheets ignore.
	csvTextColumns   = strings.Fields("phase type op source")
	csvFigureColumns = strings.Fields("line size_bytes experts tokens rank time_us algbw_GBps busbw_GBps bw_avg_Gbps bw_GBps rdma_GBps nvl_GBps wrong")
)

// CSV writes a row for each measurement: a placement of a collective's row, a row of perftest, or a phase of an expert-parallel test.
func CSV(w io.Writer, jobs []result.Job) error {
	out := csv.NewWriter(w)
	_ = out.Write(slices.Concat(csvRunColumns, csvTextColumns, csvFigureColumns)) // Error has it
	for i := range jobs {
		job := &jobs[i]
		for n := range job.Runs {
			run := &job.Runs[n]
			shape := result.Shape{Nodes: run.Nodes, Ranks: run.Ranks}
			if run.Judgement != nil {
				shape = verdict.AsRun(run.Judgement)
			}
			lead := []string{
				job.ID, job.Log, job.Date().UTC().Format(time.RFC3339), job.Cluster, job.Label, cellOf(job), string(job.Verdict), strconv.FormatBool(job.Simulated),
				strconv.Itoa(n + 1), run.Tool, run.Benchmark, shape.GPU, shape.Fabric, known(shape.Nodes), known(shape.Ranks), run.Options["device"],
			}
			eachMeasurement(run, func(texts [4]string, figures map[string]float64) {
				row := slices.Concat(lead, texts[:])
				for i, cell := range row {
					row[i] = notFormula(cell)
				}
				for _, name := range csvFigureColumns {
					if value, has := figures[name]; has {
						row = append(row, strconv.FormatFloat(value, 'f', -1, 64))
					} else {
						row = append(row, "")
					}
				}
				_ = out.Write(row)
			})
		}
	}
	out.Flush()
	return out.Error()
}

// notFormula keeps a spreadsheet from running a cell. Where the list separator is a semicolon, one starts after each of those too.
func notFormula(cell string) string {
	parts := strings.Split(result.Printable(cell), ";")
	for i, part := range parts {
		if bare := strings.TrimLeft(part, ` "`); bare != "" && strings.ContainsRune("=+-@", rune(bare[0])) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func eachMeasurement(run *result.Run, visit func(texts [4]string, figures map[string]float64)) {
	for _, row := range run.Table {
		for i, p := range []*result.Placement{row.OutOfPlace, row.InPlace} {
			if p == nil {
				continue
			}
			figures := map[string]float64{"line": float64(row.Line), "size_bytes": float64(row.SizeBytes), "time_us": p.TimeUS, "algbw_GBps": p.AlgBWGBps, "busbw_GBps": p.BusBWGBps}
			if p.Wrong != nil {
				figures["wrong"] = float64(*p.Wrong)
			}
			visit([4]string{[]string{"out-of-place", "in-place"}[i], row.Type, row.Op}, figures)
		}
	}
	for _, record := range run.Records {
		phases := []string{record.Phase}
		if verdict.IsDecode(run.Tool, run.Benchmark) {
			phases = []string{"dispatch", "combine"}
		}
		for _, phase := range phases {
			figures := map[string]float64{"line": float64(record.Line)}
			// Of two values for one column the later counts.
			for _, from := range [][2]string{
				{"size_bytes"}, {"experts"}, {"tokens"}, {"rank"}, {"rdma_GBps"}, {"nvl_GBps"}, {"bw_avg_Gbps"}, {phase + "_GBps", "bw_GBps"},
				{"t_avg_us", "time_us"}, {"t_typical_us", "time_us"}, {"transmit_us", "time_us"}, {phase + "_us", "time_us"},
			} {
				if value, has := record.Values[from[0]]; has {
					figures[cmp.Or(from[1], from[0])] = value
				}
			}
			visit([4]string{phase, "", "", record.Source}, figures)
		}
	}
}
