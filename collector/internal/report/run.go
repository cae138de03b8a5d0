package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

func runHeading(job result.Job, run result.Run) string {
	heading := run.Tool + " " + cmp.Or(run.Benchmark, "(benchmark not named)")
	var shape []string
	if run.Ranks > 0 {
		shape = append(shape, plural(run.Ranks, "rank"))
	}
	hosts, gpus := map[string]bool{}, map[string]bool{}
	for _, device := range run.Devices {
		hosts[device.Host], gpus[device.GPU] = true, true
	}
	if run.Nodes > 0 {
		shape = append(shape, cmp.Or(result.CompressHosts(slices.Collect(maps.Keys(hosts))), plural(run.Nodes, "node")))
	}
	delete(gpus, "")
	parts := append([]string{strings.Join(shape, " on ")}, slices.Sorted(maps.Keys(gpus))...)
	for _, option := range [][2]string{
		{"device", "%s"}, {"variant", "%s"}, {"connection_type", "%s"}, {"link_type", "%s link"},
		{"num_tokens", "%s tokens"}, {"hidden", "hidden %s"}, {"num_topk", "top %s"},
	} {
		if value := run.Options[option[0]]; value != "" {
			parts = append(parts, fmt.Sprintf(option[1], value))
		}
	}
	parts = append(parts, library(run.Versions, run.NCCL)...)
	if run.Attempt > 0 {
		parts = append(parts, fmt.Sprintf("attempt %d", run.Attempt))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(parts) > 0 {
		heading += ": " + strings.Join(parts, ", ")
	}
	return heading + simulatedNote(job.Simulated)
}

// library says which NCCL it was, and what it sent over.
func library(versions map[string]string, nccl *result.NCCL) (parts []string) {
	if version := versions["rccl"]; version != "" {
		parts = append(parts, "RCCL "+version)
	} else if version := versions["nccl"]; version != "" {
		parts = append(parts, "NCCL "+version)
	}
	if nccl == nil || len(nccl.Networks) == 0 {
		return parts
	}
	network := "network " + strings.Join(nccl.Networks, " and ")
	if nccl.Provider != "" {
		network += " (" + nccl.Provider + ")"
	}
	switch {
	case nccl.GDRConnections > 0:
		network += " with GPUDirect RDMA"
	case nccl.NetConnections > 0:
		network += " without GPUDirect RDMA"
	}
	return append(parts, network)
}

func variables(nccl *result.NCCL) string {
	if nccl == nil {
		return ""
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(nccl.Env)) {
		settings = append(settings, shorten(name+"="+nccl.Env[name], 90))
	}
	return strings.Join(settings, " ")
}

// keyFigure is the one figure of a run that a summary has room for.
func keyFigure(run result.Run) string {
	for _, metric := range [][2]string{
		{result.PeakBusBW, "%.2f GB/s"}, {result.PeakBW, "%.2f Gb/s"}, {result.TypicalLatency, "%.2f us"}, {result.DispatchTime, "%.1f us"},
		{"dispatch_fp8_rdma_GBps", "%.2f GB/s"}, {"dispatch_bf16_rdma_GBps", "%.2f GB/s"},
		{"dispatch_fp8_nvl_GBps", "%.2f GB/s"}, {"dispatch_bf16_nvl_GBps", "%.2f GB/s"},
	} {
		if value, ok := run.Metrics[metric[0]]; ok {
			return fmt.Sprintf(metric[1], value)
		}
	}
	return ""
}

func runFooter(run result.Run) string {
	parts := metrics(run)
	switch {
	case run.Wrong != nil && *run.Wrong > 0:
		parts = append(parts, plural(int(*run.Wrong), "wrong value"))
	case run.OutOfBounds != nil && *run.OutOfBounds != 0:
		parts = append(parts, "the data check failed")
	case run.Wrong != nil:
		parts = append(parts, "no wrong values")
	case run.Rows > 0 && run.Complete && verdict.IsCollective(run.Tool):
		parts = append(parts, "data not checked")
	}
	if !run.Complete {
		parts = append(parts, "stops after "+plural(run.Rows, "row"))
	} else if run.Rows == 0 {
		parts = append(parts, "no rows")
	}
	return strings.Join(parts, "; ")
}

func metrics(run result.Run) (parts []string) {
	add := func(metric, format string) bool {
		value, ok := run.Metrics[metric]
		if ok {
			parts = append(parts, fmt.Sprintf(format, value))
		}
		return ok
	}
	at := func(bytes int64) { parts[len(parts)-1] += " at " + verdict.Size(bytes) }
	if add(result.PeakBusBW, "peak busbw %.2f GB/s") {
		reachesPeak := func(p *result.Placement) bool { return p.BusBWGBps == run.Metrics[result.PeakBusBW] }
		if i := slices.IndexFunc(run.Table, func(r result.Row) bool { return slices.ContainsFunc(r.Placements(), reachesPeak) }); i >= 0 {
			at(run.Table[i].SizeBytes)
		}
	}
	for _, metric := range [][3]string{{result.PeakBW, "best average %.2f Gb/s", "bw_avg_Gbps"}, {result.TypicalLatency, "typical latency %.2f us", "t_typical_us"}} {
		if add(metric[0], metric[1]) {
			if i := slices.IndexFunc(run.Records, func(r result.Record) bool { return r.Values[metric[2]] == run.Metrics[metric[0]] }); i >= 0 {
				at(int64(run.Records[i].Values["size_bytes"]))
			}
		}
	}
	if run.Tool == result.UCCLEP {
		add(result.DispatchTime, "mean dispatch %.1f us")
	} else {
		add(result.DispatchTime, "last row's dispatch %.1f us")
	}
	add(result.CombineTime, "combine %.1f us")
	for _, phase := range [][2]string{{"dispatch_fp8", "FP8 dispatch"}, {"dispatch_bf16", "BF16 dispatch"}, {"combine", "combine"}} {
		if !add(phase[0]+"_rdma_GBps", phase[1]+" %.2f GB/s RDMA") {
			add(phase[0]+"_nvl_GBps", phase[1]+" %.2f GB/s NVLink")
		}
	}
	return parts
}
