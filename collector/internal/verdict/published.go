package verdict

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"fabricbench/collector/result"
)

const (
	awsGuides = "https://github.com/awslabs/awsome-distributed-ai/blob/"
	awsNCCL   = awsGuides + "1927b8c2b207f4d91eebc2b1bdef8a3df0592844/micro-benchmarks/nccl-tests/README.md"
	awsP5     = awsGuides + "46793a8d47446418333a501540c7cbb1f437566d/micro-benchmarks/expert-parallelism/ep-backend-comparison/RESULTS-p5.md"
	awsB300   = awsGuides + "46793a8d47446418333a501540c7cbb1f437566d/micro-benchmarks/expert-parallelism/ep-backend-comparison/RESULTS.md"
	awsUCCL   = awsGuides + "5124428eeb514953080fd60f94a5a1693e0ed810/micro-benchmarks/expert-parallelism/uccl-ep-benchmark/README.md"
	uccl      = "https://github.com/uccl-project/uccl/blob/014a45f402c955dbf5eeef8e89baf032676ef765/ep/README.md"
	deepEP    = "https://github.com/deepseek-ai/DeepEP/blob/0297fc801788b14b338a46554faca28d419e518a/docs/legacy.md"
	pplx      = "https://github.com/perplexityai/pplx-kernels/blob/8d4a82e9140e64c0a62f085e2f98ff896e92c4d8/README.md"
	nebius    = "https://github.com/skypilot-org/skypilot/tree/master/examples/nebius_infiniband"
	oci       = "https://github.com/oracle-quickstart/oci-hpc"
	nvidia    = "https://github.com/NVIDIA/"

	mebi, gibi = 1 << 20, 1 << 30
)

// Published lists the figures of healthy clusters. The first that applies to a run counts. Where a
// source names no size, the figure is entered at one by which the curve is surely level.
var Published = sync.OnceValue(func() []Reference {
	return slices.Concat(publishedCollectives(), publishedPerftest(), publishedExperts())
})

func published(name, source string, applies Applies, points ...Point) Reference {
	return Reference{Basis: result.Published, Name: name, Source: source, Applies: applies, Points: points}
}

func publishedCollectives() (all []Reference) {
	type curve = map[int64]float64
	add := func(name, source, gpus, fabrics, benchmarks string, nodes, ranks int, figures curve, algorithms ...string) {
		var points []Point
		for size, value := range figures {
			points = append(points, Point{result.BusBW, size, value})
		}
		slices.SortFunc(points, func(a, b Point) int { return int(a.SizeBytes - b.SizeBytes) })
		applies := Applies{Benchmarks: words(benchmarks), GPUs: words(gpus), Fabrics: words(fabrics), Algorithms: algorithms, Nodes: nodes, Ranks: ranks}
		all = append(all, published(name, source, applies, points...))
	}
	const reduce, rdma = "all_reduce", "infiniband roce"

	add("a healthy A100 node", nvidia+"nccl/issues/527", "A100", "", reduce, 1, 8, curve{gibi: 230.8}, "", ring, withoutNVLS)
	add("a healthy H100 node", nvidia+"nccl-tests/issues/212", "H100", "", reduce, 1, 8, curve{gibi: 480}, "", "nvls")
	add("a healthy H200 node", nvidia+"nccl-tests/issues/272", "H200", "", reduce, 1, 8, curve{2 * gibi: 475}, "", "nvls")
	add("a healthy H100 node's ring", nvidia+"nccl-tests/issues/212", "H100 H200", "", reduce, 1, 8, curve{2 * gibi: 370}, ring, withoutNVLS)
	add("a healthy H100 node's ring", nvidia+"nccl-tests/issues/212", "H100 H200", "", strings.Join(ringCollectives, " "), 1, 8, curve{2 * gibi: 370}, "", ring)
	for gpus, value := range []float64{2: 365, 365, 365, 420, 440, 460} {
		if value > 0 {
			add(fmt.Sprintf("%d healthy H100s", gpus), nvidia+"nccl/issues/1455", "H100 H200", "", reduce, 1, gpus, curve{2 * gibi: value})
		}
	}
	add("a healthy B200 node", nvidia+"nccl/issues/1807", "B200", "", reduce, 1, 8, curve{8 * gibi: 830})
	add("Azure's GB200 node", "https://github.com/Azure/AI-benchmarking-guide/blob/main/Azure_Results/ND_GB200_v6_results.md",
		"GB200", "", reduce, 1, 4, curve{gibi: 646.9, 8 * gibi: 679.6}, "", ring)
	add("Crusoe's MI300X node", "Crusoe Cloud's guide to RCCL tests on MI300X",
		"MI300X", "", reduce, 1, 8, curve{512 * mebi: 309.1, gibi: 313.0, 2 * gibi: 314.2}, "", ring)

	add("CoreWeave's GB200 rack", "https://github.com/coreweave/nccl-tests/pull/43", "GB200", nvlink, reduce, 18, 72, curve{512 * mebi: 586.1, 8 * gibi: 846.8})
	add("Nebius's H100 pair on InfiniBand", nebius, "H100", infiniband, reduce, 2, 16,
		curve{512 * mebi: 422.5, gibi: 445.5, 2 * gibi: 458.3, 4 * gibi: 464.1, 8 * gibi: 467.28})
	add("AWS's H100 pair on EFA", awsNCCL, "H100", efa, reduce, 2, 16, curve{gibi: 441.0, 2 * gibi: 443.7, 8 * gibi: 479.3, 16 * gibi: 487.3})
	add("AWS's A100 pair on EFA", awsNCCL, "A100", efa, reduce, 2, 16, curve{2 * gibi: 78.3})
	for _, row := range []struct {
		gpu, source string
		nodes       int
		peak        float64
	}{
		{"H100", awsP5, 4, 53.9}, {"H100", awsP5, 8, 51.1},
		{"B300", awsB300, 2, 179.6}, {"B300", awsB300, 4, 116.9}, {"B300", awsB300, 8, 103.2}, {"B300", awsB300, 16, 84.0}, {"B300", awsB300, 32, 74.4},
	} {
		add(fmt.Sprintf("AWS's %d %s nodes on EFA", row.nodes, row.gpu), row.source, row.gpu, efa, "alltoall", row.nodes, 8*row.nodes, curve{8 * gibi: row.peak})
	}

	// No table is published for these, so vendors' marks stand in.
	add("OCI's mark for a pair of nodes", oci, "H100", roce, reduce, 2, 16, curve{2 * gibi: 440})
	add("OCI's mark for a pair of nodes", oci, "H200 B200", rdma, reduce, 2, 16, curve{2 * gibi: 440})
	add("OCI's mark for an A100 pair's ring", oci, "A100", rdma, reduce, 2, 16, curve{2 * gibi: 185}, ring)
	add("AMD's mark for an MI300X pair", "https://github.com/ROCm/cvs", "MI300X", rdma, "all_reduce all_gather", 2, 16, curve{8 * gibi: 330, 16 * gibi: 350}, "", ring)
	add("AMD's mark for an MI300X pair", "https://github.com/ROCm/cvs", "MI300X", rdma, "broadcast", 2, 16, curve{8 * gibi: 310, 16 * gibi: 312}, "", ring)
	return all
}

// publishedPerftest has no bandwidth, which is held against the link's own rate.
func publishedPerftest() []Reference {
	applies := Applies{Benchmarks: words("ib_write_lat"), Fabrics: words("infiniband roce")}
	latency := published("OCI's limit", oci, applies, Point{result.TypicalLatency, 0, 5})
	latency.slowBelow = 100
	return []Reference{latency}
}

func publishedExperts() (all []Reference) {
	type byRanks = [][3]float64 // ranks, dispatch, combine
	add := func(name, source, gpus, fabrics, benchmark, variant, dispatch, combine string, rows byRanks) {
		for _, row := range rows {
			applies := Applies{Benchmarks: words(benchmark), GPUs: words(gpus), Ranks: int(row[0]), Nodes: int(row[0]) / 8}
			if applies.Nodes > 1 {
				applies.Fabrics, applies.Variant = words(fabrics), variant
			}
			all = append(all, published(name, source, applies, Point{dispatch, 0, row[1]}, Point{combine, 0, row[2]}))
		}
	}
	inside := func(name, source, gpus string, dispatch, combine float64) {
		add(name, source, gpus, "", "intranode", "", "dispatch_fp8_nvl_GBps", "combine_nvl_GBps", byRanks{{8, dispatch, combine}})
	}
	across := func(name, source, gpus, fabrics, precision string, rows byRanks) {
		add(name, source, gpus, fabrics, "internode", "", "dispatch_"+precision+"_rdma_GBps", "combine_rdma_GBps", rows)
	}
	times := func(name, source, gpus, fabrics, benchmark, variant string, rows byRanks) {
		add(name, source, gpus, fabrics, benchmark, variant, result.DispatchTime, result.CombineTime, rows)
	}
	const hopper = "H100 H200" // their NVLink is the same

	inside("UCCL-EP's H200 node", uccl, hopper, 320, 319)
	inside("UCCL-EP's B200 node", uccl, "B200", 280, 426)
	inside("UCCL-EP's MI300X node", uccl, "MI300X", 260, 304)
	inside("DeepEP's H800 node", deepEP, "H800", 153, 158)

	across("the low end of AWS's runs on EFA", awsUCCL, "H200", efa, "fp8", byRanks{{16, 48, 15}, {24, 52, 23}, {32, 53, 40}})
	across("UCCL-EP's B200 nodes on EFA", uccl, "B200", efa, "fp8", byRanks{{16, 53, 60}, {24, 53, 59}, {32, 53, 57}})
	across("AWS's H100 nodes on EFA", awsP5, "H100", efa, "bf16", byRanks{{32, 38.2, 30.2}, {64, 29.9, 26.7}})
	across("AWS's B300 nodes on EFA", awsB300, "B300", efa, "bf16", byRanks{{16, 91.9, 59.6}, {32, 102.1, 95.3}, {64, 93.9, 90.5}})
	across("UCCL-EP's MI300X nodes on InfiniBand", uccl, "MI300X", infiniband, "fp8", byRanks{{16, 74, 78}, {32, 60, 60}, {64, 52, 51}})
	across("UCCL-EP's MI300X nodes on Thor2", uccl, "MI300X", roce, "fp8", byRanks{{16, 71, 45}, {32, 49, 50}})
	across("UCCL-EP's H200 pair on InfiniBand", "https://github.com/uccl-project/uccl/pull/444", "H200", infiniband, "fp8", byRanks{{16, 77.8, 66.5}})
	across("DeepEP's H800 nodes on InfiniBand", deepEP, "H800", infiniband, "fp8", byRanks{{16, 43, 43}, {32, 58, 57}, {64, 51, 50}})

	times("UCCL-EP's H200 nodes on EFA", uccl, "H200", efa, "low_latency", "", byRanks{{16, 226, 293}, {32, 465, 694}})
	times("UCCL-EP's B200 nodes on EFA", uccl, "B200", efa, "low_latency", "", byRanks{{16, 228, 318}, {32, 406, 617}})
	times("UCCL-EP's MI300X nodes", uccl, "MI300X", infiniband, "low_latency", "", byRanks{{8, 65, 92}, {16, 136, 207}, {32, 224, 341}})
	times("DeepEP's H800 nodes", deepEP, "H800", infiniband, "low_latency", "", byRanks{{8, 77, 114}, {16, 118, 195}, {32, 155, 273}, {64, 173, 314}, {128, 192, 369}})

	times("Perplexity's H100 node", pplx, hopper, "", "all_to_all", "", byRanks{{8, 83.6, 102.3}})
	times("Perplexity's H100 nodes with IBGDA", pplx, hopper, infiniband, "all_to_all", "",
		byRanks{{16, 622.4, 668.1}, {32, 427.6, 481.4}, {64, 317.4, 529.9}, {128, 307.7, 593.9}})
	times("Perplexity's H100 nodes with IBRC", pplx, hopper, infiniband, "all_to_all", "IBRC",
		byRanks{{16, 687.1, 633.4}, {32, 973.5, 916.5}, {64, 1669.3, 1058.5}, {128, 2038.5, 1184.8}})
	times("a published run on EFA", "https://github.com/pbelevich/pplx-kernels-benchmark", hopper, efa, "all_to_all", "",
		byRanks{{16, 6955, 7750}, {32, 10190, 11986}, {64, 15363, 16193}})
	return all
}

// words gives nil, which admits anything, for no words.
func words(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Fields(list)
}

// outside returns the references that a run is held against if the site has none: the published one, then the ceiling.
func (s *setting) outside() (references []*Reference) {
	all := Published()
	// A cluster with fewer or slower NICs is not the one that was measured.
	if actual, usual := s.gpuGbps(); actual == usual || s.Nodes == 1 || s.Fabric == nvlink || s.Tool == result.Perftest {
		if i := slices.IndexFunc(all, func(r Reference) bool { return r.to(s) }); i >= 0 {
			references = append(references, &all[i])
		}
	}
	for _, ceiling := range []*Reference{s.ceiling(), s.levelCeiling(), s.looseCeiling()} {
		if ceiling != nil {
			references = append(references, ceiling)
		}
	}
	return references
}
