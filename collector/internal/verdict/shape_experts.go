package verdict

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

// Published expert-parallel figures are for DeepSeek-V3's tokens, so many of them in a batch.
const (
	usualHidden, usualTopK    = 7168, 8
	decodeTokens, batchTokens = 128, 4096
)

// IsDecode reports whether a test times one layer's dispatch and combine.
func IsDecode(tool, benchmark string) bool {
	return tool == result.PplxKernels || benchmark == "low_latency"
}

// LastModel returns the records of the last model that pplx-kernels ran, which is the larger of its two. There must be one.
func LastModel(records []result.Record) []result.Record {
	experts := records[len(records)-1].Values["experts"]
	return slices.DeleteFunc(slices.Clone(records), func(r result.Record) bool { return r.Values["experts"] != experts })
}

// tokenVariant names what departs from the published shape. It takes what is unknown for the usual.
func tokenVariant(usualTokens int, tokens, hidden, topK, experts string) (variant []string) {
	for _, size := range []struct {
		name, value string
		usual       int
	}{{"tokens", tokens, usualTokens}, {"hidden", hidden, usualHidden}, {"topk", topK, usualTopK}} {
		if size.value != "" && size.value != strconv.Itoa(size.usual) {
			variant = append(variant, size.name+"="+size.value)
		}
	}
	if experts != "" && experts != "256" && experts != "288" { // the latter divides among 3 nodes
		variant = append(variant, "experts="+experts)
	}
	return variant
}

func (s *setting) describePplx(job *result.Job, run *result.Run) {
	var variant []string
	if run.Rows > 0 {
		last := run.Records[run.Rows-1].Values
		variant = tokenVariant(decodeTokens, fmt.Sprint(last["tokens"]), fmt.Sprint(last["hidden"]), fmt.Sprint(last["topk"]), fmt.Sprint(last["experts"]))
	}
	if groups, _ := strconv.Atoi(run.Options["dp"]); groups > 0 && groups != run.Ranks {
		variant = append(variant, "dp_size="+strconv.Itoa(run.Ranks/groups))
	}
	if job.Env["NVSHMEM_REMOTE_TRANSPORT"] == "ibrc" && job.Env["NVSHMEM_IB_ENABLE_IBGDA"] != "1" {
		variant = append(variant, "IBRC")
	}
	s.Variant = strings.Join(variant, " ")
}

func (s *setting) describeUCCL(job *result.Job, run *result.Run) {
	if s.Benchmark == "low_latency" {
		variant := tokenVariant(decodeTokens, job.Parameters["tokens"], job.Parameters["hidden"], job.Parameters["topk"], job.Parameters["experts"])
		// The test prints no shape, but a rate times its time is what a rank sent: a hundredth less, as it masks some tokens.
		if job.Parameters["tokens"] == "" && run.Rows > 0 {
			first := run.Records[0].Values
			if bytes := first["combine_GBps"] * first[result.CombineTime] * 1e3; bytes > 0 && math.Abs(bytes/(decodeTokens*usualHidden*usualTopK*2)-1) > 0.05 {
				variant = append(variant, fmt.Sprintf("combined_MB=%.2g", bytes/1e6))
			}
		}
		s.Variant = strings.Join(variant, " ")
		return
	}
	s.Variant = strings.Join(tokenVariant(batchTokens, run.Options["num_tokens"], run.Options["hidden"], run.Options["num_topk"], job.Parameters["experts"]), " ")
	// The test makes a group of each node, up to 4, and every node prints its three results.
	switch groups, _ := strconv.Atoi(run.Options["num_topk_groups"]); {
	case s.Benchmark == "intranode":
		s.Nodes, s.Ranks = 1, job.GPUsPerNode
	case s.Nodes == 0 && groups > 1 && groups < 4:
		s.Nodes = groups
	case s.Nodes == 0 && run.Rows > 3:
		s.Nodes = run.Rows / 3
	}
	if s.Benchmark == "internode" {
		s.Ranks = 8 * s.Nodes
	}
}
