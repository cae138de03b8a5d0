package deepep

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// In DeepEP V2's test each node prints a block of settings. Then, for each mode, it prints a line that names the mode,
// and every rank prints a line for each of five kernels. We keep the plain dispatch and combine of the first mode,
// which is the one that --test-first-only runs.

// maxDecodeTokens is the largest batch that is judged by its times, as a decode test is.
const maxDecodeTokens = 512

var (
	v2Keywords = []string{" EP: ", "> Ranks: ", "> Experts: ", "> Tokens: ", "use_fp8_dispatch="}
	// v2Config has the lines of the block, in their order.
	v2Config = []struct {
		pattern func() *regexp.Regexp
		names   []string
	}{
		{textutil.LazyRegexp(`> Ranks: (\d{1,7}) x (\d{1,7})\b`), []string{"scaleout_ranks", "scaleup_ranks"}},
		{textutil.LazyRegexp(`> Experts: (\d{1,7})/(\d{1,7})\b`), []string{"num_topk", "num_experts"}},
		{
			// The number before the brackets is the node's own, and falls with its rank.
			textutil.LazyRegexp(`> Tokens: \d+ \(max: (\d{1,9})\), hidden: (\d{1,9})\b`),
			[]string{"num_tokens", "hidden"},
		},
	}
	v2Mode = textutil.LazyRegexp(`> Testing with .*\buse_fp8_dispatch=([01])`)
	v2Rank = textutil.LazyRegexp(`^EP: (\d{1,7})/(\d{1,7}) \| (\w+ )?(dispatch|combine): ` +
		`([\d.]+) GB/s \(SO\), ([\d.]+) GB/s \(SU\), ([\d.]+) us, (\d+) bytes`)
)

func (r *runState) isV2() bool { return r.Benchmark == v2 || r.Benchmark == v2Decode }

// enterV2 returns the current run if it is of V2 and the line can belong to it, and otherwise a new one.
func (p *reader) enterV2(line int, startsAnother func(*runState) bool) *runState {
	run := p.current()
	if run == nil || !run.isV2() || startsAnother(run) {
		run = p.open(line, v2)
	}
	run.Tool = deepEP
	return run
}

// readV2Heading takes a line of the block or the line of a mode, and reports whether it was one.
func (p *reader) readV2Heading(l parse.Line) bool {
	if l.Cut {
		return false
	}
	if match := v2Mode().FindStringSubmatch(l.Text); match != nil {
		run := p.enterV2(l.Number, func(*runState) bool { return false })
		if !run.HasModes && len(run.Records) == 0 {
			parse.Set(&run.Options, "use_fp8_dispatch", match[1])
		}
		run.HasModes = true
		return true
	}
	for i, line := range v2Config {
		match := line.pattern().FindStringSubmatch(l.Text)
		if match == nil {
			continue
		}
		for n, name := range line.names {
			parse.Set(&p.V2Config, name, match[1+n])
		}
		if i == len(v2Config)-1 {
			p.startV2(l.Number)
		}
		return true
	}
	return false
}

// startV2 takes a node's whole block. That of a further node may come after the first node's figures, since a
// launcher does not keep the order between nodes.
func (p *reader) startV2(line int) {
	run := p.enterV2(line, func(run *runState) bool {
		hasEnded := len(run.Records) > 0 && run.Uncombined == 0 || run.Died
		differs := run.Configs > 0 && run.Options["num_tokens"] != p.V2Config["num_tokens"]
		return hasEnded && run.Configs >= run.Nodes || differs
	})
	options := maps.Clone(p.V2Config)
	maps.Copy(options, run.Options)
	run.Options = options
	run.Configs++
	run.Benchmark = v2
	if tokens, _ := strconv.Atoi(options["num_tokens"]); tokens <= maxDecodeTokens {
		run.Benchmark = v2Decode
	}
}

// readV2Rank takes a rank's line for one kernel, and reports whether it was whole.
func (p *reader) readV2Rank(l parse.Line) bool {
	match := v2Rank().FindStringSubmatch(l.Text)
	if match == nil {
		return false
	}
	rankText, ranksText, variety, phase := match[1], match[2], match[3], match[4]
	if variety != "" { // expanded, cached or reduced
		return true
	}
	values := map[string]float64{}
	if !setValues(values, []string{phase + overRDMA, phase + overNVLink, phase + "_us", phase + "_bytes"}, match[5:]) {
		return false
	}
	rank, _ := strconv.Atoi(rankText)
	ranks, _ := strconv.Atoi(ranksText)
	kind, opened := 0, 1
	if phase == combinePhase {
		kind, opened = lastKind, -1
	}
	isRepeat := func(run *runState) bool { return run.RankKinds[rank]&(1<<kind) != 0 }
	run := p.enterV2(l.Number, func(run *runState) bool { return isRepeat(run) && !run.HasModes })
	run.Ranks = ranks
	run.Uncombined += opened
	if !isRepeat(run) {
		p.addToRank(run, rank, kind, result.Record{Line: l.Number, Values: values})
	}
	return true
}

// dispatchesFP8 reports whether a run of V2 sends FP8, as its first mode does.
func dispatchesFP8(run *result.Run) bool { return run.Options["use_fp8_dispatch"] != "0" }

// summariseV2 sets a run's totals: the mean times, and the slowest rank's bandwidths.
func (r *runState) summariseV2(run *result.Run) {
	r.summariseRanks(run)
	run.Ranks = r.Ranks
	// Somebody's saved output may be that of one node. Our own job has all of them.
	hasEveryNode := run.Nodes == 0 || len(run.Records) == run.Ranks
	run.Complete = run.Complete && r.Uncombined == 0 && hasEveryNode

	phaseOf := map[string]string{"dispatch": "dispatch_bf16", combinePhase: combinePhase}
	if dispatchesFP8(run) {
		phaseOf["dispatch"] = "dispatch_fp8"
	}
	links := []string{overNVLink}
	// Within one scale-up domain the figure for RDMA is 0.
	usesRDMA := func(record result.Record) bool { return record.Values["dispatch"+overRDMA] > 0 }
	if domains, _ := strconv.Atoi(run.Options["scaleout_ranks"]); domains > 1 ||
		slices.ContainsFunc(run.Records, usesRDMA) {
		links = append(links, overRDMA)
	}
	for _, record := range run.Records {
		for printedPhase, phase := range phaseOf {
			for _, link := range links {
				if value, printed := record.Values[printedPhase+link]; printed {
					keepSlowest(run.Metrics, phase+link, value)
				}
			}
		}
	}
}
