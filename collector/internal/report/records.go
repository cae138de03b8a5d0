package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// figure is a column of the table of perftest, pplx-kernels or UCCL-EP.
type figure struct {
	name, title, unit string
	decimals          int
}

// figures lists what is shown, in order. A table has those that its records have.
var figures = []figure{
	{"size_bytes", "size", "", 0}, {"iterations", "iterations", "", 0},
	{"bw_peak_Gbps", "peak", "Gb/s", 2}, {"bw_avg_Gbps", "average", "Gb/s", 2}, {"msg_rate_Mpps", "messages", "M/s", 4},
	{"t_min_us", "least", "us", 2}, {"t_typical_us", "typical", "us", 2}, {"t_avg_us", "average", "us", 2},
	{"t_p99_us", "99%", "us", 2}, {"t_max_us", "most", "us", 2}, {"transactions_per_s", "rate", "1/s", 0},

	{"experts", "experts", "", 0}, {"topk", "top-k", "", 0}, {"tokens", "tokens", "", 0}, {"hidden", "hidden", "", 0}, {"rank", "rank", "", 0},
	{"dispatch_us", "dispatch", "us", 1}, {"dispatch_GBps", "dispatch", "GB/s", 2},
	{"combine_us", "combine", "us", 1}, {"combine_GBps", "combine", "GB/s", 2},
	{"total_us", "both", "us", 1}, {"total_GBps", "both", "GB/s", 2},

	{"rdma_GBps", "RDMA", "GB/s", 2}, {"nvl_GBps", "NVLink", "GB/s", 2}, {"transmit_us", "transmit", "us", 1}, {"notify_us", "notify", "us", 1},
}

// recordTable has fixed widths, so that rows printed as they arrive line up.
type recordTable struct {
	figures  []figure
	hasPhase bool
}

const (
	phaseFormat  = "%-14s%-16s"
	figureFormat = "%11s "
)

func recordTableOf(records []result.Record) (table recordTable) {
	for _, f := range figures {
		if slices.ContainsFunc(records, func(r result.Record) bool { _, has := r.Values[f.name]; return has }) {
			table.figures = append(table.figures, f)
		}
	}
	table.hasPhase = records[0].Phase != ""
	return table
}

func (t recordTable) line(p *page, phase, source string, cell func(figure) string) {
	var text strings.Builder
	if t.hasPhase {
		fmt.Fprintf(&text, phaseFormat, phase, shorten(source, 15))
	}
	for _, f := range t.figures {
		fmt.Fprintf(&text, figureFormat, cell(f))
	}
	p.line("%s", shorten(text.String(), pageWidth))
}

func (t recordTable) heading(p *page) {
	t.line(p, "best", "printed by", func(f figure) string { return f.title })
	t.line(p, "", "", func(f figure) string { return f.unit })
}

func (t recordTable) row(p *page, record result.Record) {
	t.line(p, record.Phase, cmp.Or(record.Source, "-"), func(f figure) string { return f.cell(record) })
}

func (f figure) cell(record result.Record) string {
	value, has := record.Values[f.name]
	switch {
	case !has:
		return "-"
	case f.name == "size_bytes":
		return verdict.Size(int64(value))
	}
	return fmt.Sprintf("%.*f", f.decimals, value)
}
