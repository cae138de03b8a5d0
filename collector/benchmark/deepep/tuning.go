package deepep

import (
	"maps"
	"regexp"
	"strings"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// The intranode and internode tests print a [config] line, then three sweeps that each end in a Best line.

const combinePhase = "combine"

var (
	configSetting = textutil.LazyRegexp(`(\w+)=([\w.]+)`)
	bestLine      = textutil.LazyRegexp(`^\[tuning\] Best (?:dispatch \((FP8|BF16)\)|combine):.*\(NVL\)`)
	// Releases word the line in many ways, but each figure has its own words beside it.
	bestFigures = []struct {
		pattern func() *regexp.Regexp
		names   []string
	}{
		{textutil.LazyRegexp(`[:,] ([\d.]+) GB/s \(RDMA\)`), []string{"rdma_GBps"}},
		{textutil.LazyRegexp(`[:,] ([\d.]+) GB/s \(NVL\)`), []string{"nvl_GBps"}},
		{textutil.LazyRegexp(`SMs (\d+),`), []string{"sms"}},
		{textutil.LazyRegexp(`NVL chunk (\d+)[:,]`), []string{"nvl_chunk"}},
		{textutil.LazyRegexp(`RDMA chunk (\d+)[:,]`), []string{"rdma_chunk"}},
		{textutil.LazyRegexp(` (?:t|transmit): ([\d.]+) us`), []string{"transmit_us"}},
		{textutil.LazyRegexp(` notify: ([\d.]+) us`), []string{"notify_us"}},
		{textutil.LazyRegexp(`[:,] ([\d.]+) \+ ([\d.]+) us`), []string{"notify_us", "transmit_us"}},
	}
)

func testOf(text string) string {
	if strings.Contains(text, "RDMA") || strings.Contains(text, "num_topk_groups") {
		return internode
	}
	return intranode
}

// repeats reports whether a labelled node says something a second time.
func (r *runState) repeats(source, what string) bool {
	return source != "" && r.Sources[source+" "+what]
}

func (r *runState) note(source, what string) {
	if source != "" && len(r.Sources) < parse.MaxRows {
		r.Sources[source+" "+what] = true
	}
}

func (p *reader) readConfig(l parse.Line, source string) {
	if l.Cut {
		return
	}
	var settings map[string]string
	for _, match := range configSetting().FindAllStringSubmatch(l.Text, parse.MaxOptions) {
		parse.Set(&settings, match[1], match[2])
	}
	if settings["hidden"] == "" || settings["num_topk"] == "" { // some other program's
		return
	}
	run := p.enter(l.Number, testOf(l.Text), func(run *runState) bool {
		// All nodes print this before any starts tuning. Only a label can show that a later one is from another node's
		// log.
		isAnotherNode := source != "" && len(run.Sources) > 0 && !run.repeats(source, "config")
		return (run.Tuning || run.Died) && !isAnotherNode || !maps.Equal(run.Options, settings)
	})
	run.Options = settings
	run.Configs++
	run.note(source, "config")
}

// readTrial takes the line of one tuning trial. It keeps no figure: the default's trial is never chosen, so a trial
// can be faster than the Best line.
func (p *reader) readTrial(l parse.Line) {
	if strings.Contains(l.Text, "GB/s") && strings.Contains(l.Text, "(NVL)") {
		p.enter(l.Number, testOf(l.Text), func(*runState) bool { return false }).Tuning = true
	}
}

func (p *reader) readBest(l parse.Line, source string) bool {
	match := bestLine().FindStringSubmatch(l.Text)
	if match == nil {
		return false
	}
	record := result.Record{Line: l.Number, Source: source, Phase: combinePhase, Values: map[string]float64{}}
	if match[1] != "" {
		record.Phase = "dispatch_" + strings.ToLower(match[1])
	}
	for _, figure := range bestFigures {
		found := figure.pattern().FindStringSubmatch(l.Text)
		if found != nil && !setValues(record.Values, figure.names, found[1:]) {
			return false
		}
	}
	test := testOf(l.Text)
	_, hasNVL := record.Values["nvl_GBps"]
	if _, hasRDMA := record.Values["rdma_GBps"]; !hasNVL || hasRDMA != (test == internode) {
		return false
	}

	run := p.enter(l.Number, test, func(run *runState) bool {
		if source != "" && run.Configs > 0 {
			return run.repeats(source, record.Phase) && run.LineCounts[record.Phase] >= run.Configs
		}
		return record.Phase != combinePhase && run.LineCounts[combinePhase] > 0 &&
			run.LineCounts[record.Phase] >= max(1, run.Configs) && (source == "" || run.repeats(source, record.Phase))
	})
	run.Tuning, run.Records = true, append(run.Records, record)
	run.LineCounts[record.Phase]++
	run.note(source, record.Phase)
	p.Rows++
	if record.Phase == combinePhase {
		p.CloseSection()
	}
	return true
}

// setValues stores numbers under their names, and reports whether all were valid. It skips those that this release
// does not print.
func setValues(values map[string]float64, names, numbers []string) bool {
	for i, name := range names {
		value, ok := parse.Number(numbers[i])
		if ok {
			values[name] = value
		} else if numbers[i] != "" {
			return false
		}
	}
	return true
}

// summariseTuning sets a run's totals, which are the slowest node's figures.
func (r *runState) summariseTuning(run *result.Run) {
	run.Complete = r.LineCounts[combinePhase] >= max(1, run.Nodes, r.LineCounts["dispatch_bf16"])
	run.Metrics = map[string]float64{}
	for _, record := range run.Records {
		for _, link := range []string{"nvl_GBps", "rdma_GBps"} {
			if value, printed := record.Values[link]; printed {
				keepSlowest(run.Metrics, record.Phase+"_"+link, value)
			}
		}
	}
}

// keepSlowest sets a metric to a bandwidth, unless it has a lower one.
func keepSlowest(metrics map[string]float64, name string, value float64) {
	if slowest, known := metrics[name]; !known || value < slowest {
		metrics[name] = value
	}
}
