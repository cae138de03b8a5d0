package deepep

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// In the low-latency test every rank prints three records, which become one.
var rankRecords = []struct {
	pattern func() *regexp.Regexp
	names   []string
}{
	{
		rankRecord(`Dispatch \+ combine bandwidth: ([\d.]+) GB/s, ` +
			`avg_t=([\d.]+) us, min_t=([\d.]+) us, max_t=([\d.]+) us`),
		[]string{"total_GBps", "total_us", "total_min_us", "total_max_us"},
	},
	{
		rankRecord(`Dispatch bandwidth: ([\d.]+) GB/s, avg_t=([\d.]+) us \| ` +
			`Combine bandwidth: ([\d.]+) GB/s, avg_t=([\d.]+) us`),
		[]string{"dispatch_GBps", benchmark.DispatchTime, "combine_GBps", benchmark.CombineTime},
	},
	{
		// Early releases print one number for sending and receiving together.
		rankRecord(`Dispatch send/recv time: (?:([\d.]+) \+ ([\d.]+)|([\d.]+)) us \| ` +
			`Combine send/recv time: (?:([\d.]+) \+ ([\d.]+)|([\d.]+)) us`),
		[]string{
			"dispatch_send_us", "dispatch_recv_us", "dispatch_send_recv_us",
			"combine_send_us", "combine_recv_us", "combine_send_recv_us",
		},
	},
}

// lastKind is the kind of a rank's last record, in this test and in V2.
const lastKind = 2

func rankRecord(pattern string) func() *regexp.Regexp {
	return textutil.LazyRegexp(`^\[rank (\d{1,7})\] ` + pattern)
}

func (p *reader) readRank(l parse.Line) bool {
	for kind, record := range rankRecords {
		match, values := record.pattern().FindStringSubmatch(l.Text), map[string]float64{}
		if match == nil || !setValues(values, record.names, match[2:]) {
			continue
		}
		rank, _ := strconv.Atoi(match[1])
		run := p.enter(l.Number, lowLatency, func(run *runState) bool { return run.RankKinds[rank]&(1<<kind) != 0 })
		p.addToRank(run, rank, kind, result.Record{Line: l.Number, Values: values})
		return true
	}
	return false
}

// addToRank merges one kind of record into the rank's own.
func (p *reader) addToRank(run *runState, rank, kind int, record result.Record) {
	if run.RankKinds[rank] == 0 {
		run.RankRecord[rank] = len(run.Records)
		run.Records = append(run.Records,
			result.Record{Line: record.Line, Values: map[string]float64{"rank": float64(rank)}})
		p.Rows++
	}
	run.RankKinds[rank] |= 1 << kind
	// A job that was handed out earlier holds the old map.
	maps.Copy(record.Values, run.Records[run.RankRecord[rank]].Values)
	run.Records[run.RankRecord[rank]].Values = record.Values
}

// summariseRanks sets a run's totals from the ranks that have printed. Their full number is never printed.
func (r *runState) summariseRanks(run *result.Run) {
	run.Records = slices.SortedFunc(slices.Values(run.Records), func(a, b result.Record) int {
		return cmp.Compare(a.Values["rank"], b.Values["rank"])
	})
	run.Ranks, run.Complete, run.Metrics = len(run.Records), len(run.Records) > 0, map[string]float64{}
	for _, kinds := range r.RankKinds {
		run.Complete = run.Complete && kinds&(1<<lastKind) != 0
	}
	for _, name := range times {
		var sum, count float64
		for _, record := range run.Records {
			if value, ok := record.Values[name]; ok {
				sum, count = sum+value, count+1
			}
		}
		if count > 0 {
			run.Metrics[name] = sum / count
		}
	}
}
