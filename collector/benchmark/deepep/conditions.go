package deepep

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// describe adds a run's batch to its conditions, and the counts of nodes and ranks that follow from its lines.
func describe(job *result.Job, run *result.Run, c *benchmark.Conditions) {
	switch c.Benchmark {
	case lowLatency:
		describeLowLatency(job.Parameters, run, c)
	case v2, v2Decode:
		describeV2(job, run, c)
	default:
		describeTuning(job, run, c)
	}
}

func describeTuning(job *result.Job, run *result.Run, c *benchmark.Conditions) {
	c.AddBatch(benchmark.Batch{
		Tokens: run.Options["num_tokens"], Hidden: run.Options["hidden"], TopK: run.Options["num_topk"],
		Experts: job.Parameters["experts"],
	}, false)
	// The test makes a group of each node, up to 4, and every node prints its three results.
	switch groups, _ := strconv.Atoi(run.Options["num_topk_groups"]); {
	case c.Benchmark == intranode:
		c.Nodes, c.Ranks = 1, job.GPUsPerNode
	case c.Nodes == 0 && groups > 1 && groups < 4:
		c.Nodes = groups
	case c.Nodes == 0 && run.Rows > 3:
		c.Nodes = run.Rows / 3
	}
	if c.Benchmark == internode {
		c.Ranks = 8 * c.Nodes
	}
}

func describeLowLatency(parameters map[string]string, run *result.Run, c *benchmark.Conditions) {
	c.AddBatch(benchmark.Batch{
		Tokens: parameters["tokens"], Hidden: parameters["hidden"], TopK: parameters["topk"],
		Experts: parameters["experts"],
	}, true)
	if parameters["tokens"] != "" || len(run.Records) == 0 {
		return
	}
	// The test prints no shape, but a rate times its time is what a rank sent. That is a hundredth less than the
	// batch, since it masks some tokens.
	const usualBytes = benchmark.DecodeTokens * benchmark.UsualHidden * benchmark.UsualTopK * 2
	first := run.Records[0].Values
	bytes := first["combine_GBps"] * first[benchmark.CombineTime] * 1e3
	if bytes > 0 && math.Abs(bytes/usualBytes-1) > 0.05 {
		c.AddWork(fmt.Sprintf("combined_MB=%.2g", bytes/1e6))
	}
}

func describeV2(job *result.Job, run *result.Run, c *benchmark.Conditions) {
	options := run.Options
	c.AddBatch(benchmark.Batch{
		Tokens: options["num_tokens"], Hidden: options["hidden"], TopK: options["num_topk"],
		Experts: options["num_experts"],
	}, c.Benchmark == v2Decode)
	if c.Benchmark == v2Decode && !dispatchesFP8(run) {
		c.AddWork("dispatch=bf16")
	}
	if sms := cmp.Or(job.Parameters["sms"], "0"); sms != "0" {
		c.AddVariant("sms=" + sms)
		c.Unbounded = true // few SMs cannot fill a link
	}
	// A dispatch of fewer bytes is too short to show what a link can carry. The usual batch has over 100 MB.
	const leastBytes = 64e6
	if len(run.Records) > 0 && run.Records[0].Values["dispatch_bytes"] < leastBytes {
		c.Unbounded = true
		if options["num_tokens"] == "" {
			c.AddWork(fmt.Sprintf("dispatched_MB=%.2g", run.Records[0].Values["dispatch_bytes"]/1e6))
		}
	}

	// A scale-up domain is a node, or the part of an NVLink rack that the job has.
	const mostGPUsOfNode = 8
	domains, _ := strconv.Atoi(options["scaleout_ranks"])
	joined := c.Hardware.MultiNodeNVLink
	switch {
	case domains == 1 && joined != nil && *joined:
		c.Fabric = hardware.NVLink
	case domains > 1 && c.Ranks <= domains*mostGPUsOfNode:
		c.Nodes = cmp.Or(c.Nodes, domains)
	}
}
