package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

const (
	infiniband, roce, efa, tcp, nvlink = "infiniband", "roce", "efa", "tcp", "nvlink"

	ring = "ring"
)

// setting is all that a log says of the conditions of a run.
type setting struct {
	result.Shape
	Hardware  result.Hardware `json:"hardware,omitzero"`
	Cluster   string          `json:"cluster,omitempty"`
	Simulated bool            `json:"simulated,omitempty"`
	Sockets   bool            `json:"sockets,omitempty"` // NCCL sent over them between nodes
}

func settingOf(job *result.Job, run *result.Run) setting {
	s := setting{
		Shape:    result.Shape{Tool: run.Tool, Benchmark: run.Benchmark, Nodes: run.Nodes, Ranks: run.Ranks, GPU: gpuOf(job, run)},
		Hardware: job.Hardware, Cluster: job.Cluster, Simulated: job.Simulated,
	}
	env := func(name string) string {
		if run.NCCL != nil && run.NCCL.Env[name] != "" {
			return run.NCCL.Env[name]
		}
		return job.Env[name]
	}
	s.Fabric = fabricOf(run.NCCL)
	switch run.Tool {
	case result.Perftest:
		s.describePerftest(job, run)
	case result.PplxKernels:
		s.describePplx(job, run)
	case result.UCCLEP:
		s.describeUCCL(job, run)
	default:
		s.describeCollective(run, env)
		s.Sockets = run.NCCL != nil && slices.Contains(run.NCCL.Networks, "Socket") && has(job, "socket-fallback") || overSockets(run.NCCL) && run.Nodes > 1
	}
	return s
}

// gpuOf joins the models where they are mixed, which no reference matches.
func gpuOf(job *result.Job, run *result.Run) string {
	var names []string
	note := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for i := range run.Devices {
		note(run.Devices[i].GPU)
	}
	for i := 0; len(run.Devices) == 0 && i < len(job.Nodes); i++ {
		for _, gpu := range job.Nodes[i].Latest().GPUs {
			note(gpu.Name)
		}
	}
	for i, name := range names {
		names[i] = modelOf(name)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// fabricOf passes over sockets: they are what NCCL falls back on, not what the cluster has.
func fabricOf(nccl *result.NCCL) string {
	if nccl == nil {
		return ""
	}
	anyNIC := func(link string) bool {
		return slices.ContainsFunc(nccl.NICs, func(nic string) bool { return strings.Contains(nic, link) })
	}
	switch {
	case nccl.Provider != "" && !overSockets(nccl):
		return strings.TrimSuffix(nccl.Provider, "-direct")
	case anyNIC("/IB"):
		return infiniband
	case anyNIC("/RoCE"):
		return roce
	}
	for _, network := range nccl.Networks {
		if network != "Socket" && !strings.Contains(network, "IB") && !strings.Contains(network, "Libfabric") && network != "OFI" && !strings.HasPrefix(network, "UCX") {
			return network
		}
	}
	return ""
}

// overSockets reports whether libfabric has found nothing better.
func overSockets(nccl *result.NCCL) bool {
	return nccl != nil && (strings.HasPrefix(nccl.Provider, "tcp") || nccl.Provider == "sockets")
}

// allows reports whether one of NCCL's lists, such as "Ring,Tree" or "^LL128", leaves it a choice.
func allows(list, choice string) bool {
	rest, excludes := strings.CutPrefix(strings.ToLower(list), "^")
	return list == "" || slices.Contains(strings.Split(rest, ","), choice) != excludes
}

func (s *setting) describeCollective(run *result.Run, env func(string) string) {
	// What is in setup changes the figures little, or for the better, so the published ones still hold.
	var variant, setup []string
	note := func(harmless bool, words string) {
		if harmless {
			setup = append(setup, words)
		} else {
			variant = append(variant, words)
		}
	}
	series := mainSeries(run.Table)
	if series.Type != "float" && strings.Contains(s.Benchmark, "reduce") {
		note(!strings.Contains(series.Type, "8"), "type="+series.Type) // NVLink's switch cannot add those
	}
	if !isUsualOp(series.Op) {
		note(false, "op="+series.Op)
	}
	for _, name := range []string{"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_COLLNET_ENABLE"} {
		if value := env(name); value != "" && value != "0" {
			note(name == "NCCL_COLLNET_ENABLE", name+"="+value)
		}
	}
	// Large messages take the simple protocol, which the EFA plug-in sets itself.
	if protocols := env("NCCL_PROTO"); protocols != "" && !strings.EqualFold(protocols, "simple") {
		note(allows(protocols, "simple"), "NCCL_PROTO="+protocols)
	}
	if s.Algorithm = strings.ToLower(env("NCCL_ALGO")); s.Algorithm == "" && env("NCCL_NVLS_ENABLE") == "0" && s.Benchmark == "all_reduce" {
		s.Algorithm = withoutNVLS
	}
	if joined := env("NCCL_MNNVL_ENABLE"); joined == "0" || joined == "1" {
		s.Hardware.MultiNodeNVLink = new(joined == "1")
	}

	groupSize := ranksByBusFactor(run)
	s.Ranks = cmp.Or(s.Ranks, groupSize)
	switch groups, perRail := groupsOf(run, groupSize, env); {
	case perRail:
		s.PerRail = true
	case groups > 1:
		note(false, "groups="+strconv.Itoa(groups))
	}
	s.Variant, s.Setup = strings.Join(variant, " "), strings.Join(setup, " ")
}

// withoutNVLS is the algorithm of an all_reduce that may choose any but NVLink SHARP.
const withoutNVLS = "^nvls"

// groupsOf counts the groups into which NCCL_TESTS_SPLIT has cut the ranks. perRail says that each has one GPU of every node.
func groupsOf(run *result.Run, groupSize int, env func(string) string) (groups int, perRail bool) {
	if len(run.Devices) == 0 || run.Nodes == 0 {
		return 1, false
	}
	perNode := run.Ranks / run.Nodes
	isRail := perNode > 1 && run.Nodes > 1
	if mask, _ := strconv.ParseInt(env("NCCL_TESTS_SPLIT_MASK"), 0, 0); isRail && (int(mask) == perNode-1 || env("NCCL_TESTS_SPLIT") == "MOD "+strconv.Itoa(perNode)) {
		return perNode, true
	}
	if run.Devices[0].Group == nil { // an old release, in which only the bus factor tells
		if groupSize == 0 || run.Ranks%groupSize != 0 {
			return 1, false
		}
		return run.Ranks / groupSize, isRail && groupSize == run.Nodes && groupSize != perNode
	}
	first := run.Devices[0]
	members := 0
	for _, device := range run.Devices {
		if device.Group != nil && *device.Group == *first.Group {
			members++
			isRail = isRail && (device.Rank == first.Rank || device.Host != first.Host)
		}
	}
	return (len(run.Devices) + members - 1) / members, isRail && members == run.Nodes
}

// ranksByBusFactor solves busbw = algbw × factor(ranks) at the peak. It returns 0 unless the rounding leaves one answer,
// or one that is a multiple of 8.
func ranksByBusFactor(run *result.Run) int {
	scale := map[string]float64{"all_reduce": 2, "all_gather": 1, "reduce_scatter": 1, "alltoall": 1}[run.Benchmark]
	var peak result.Placement
	for _, row := range run.Table {
		if p := cmp.Or(row.OutOfPlace, row.InPlace); p != nil && p.BusBWGBps > peak.BusBWGBps {
			peak = *p
		}
	}
	const rounding = 0.0101
	low, high := (peak.BusBWGBps-rounding)/(peak.AlgBWGBps+rounding)/scale, (peak.BusBWGBps+rounding)/(peak.AlgBWGBps-rounding)/scale
	if scale == 0 || peak.AlgBWGBps < 1 || high >= 1 {
		return 0
	}
	least, most := math.Ceil(1/(1-low)), math.Floor(1/(1-high))
	if least != most {
		least, most = 8*math.Ceil(least/8), 8*math.Floor(most/8)
	}
	if least != most {
		return 0
	}
	return int(least)
}

func isPerftestBandwidth(benchmark string) bool {
	return benchmark == "ib_write_bw" || benchmark == "ib_send_bw" || benchmark == "ib_read_bw"
}

func (s *setting) describePerftest(job *result.Job, run *result.Run) {
	connection := run.Options["connection_type"]
	s.GPU, s.Nodes, s.Ranks, s.Device, s.Variant = "", 2, 2, run.Options["device"], run.Options["variant"]
	s.Fabric = map[string]string{"IB": infiniband, "Ethernet": roce}[run.Options["link_type"]]
	switch connection {
	case "SRD":
		s.Fabric = efa
	case "UD": // its messages end at the MTU
		s.Variant = strings.TrimSpace(s.Variant + " UD")
	}
	if curve := Curve(run); strings.HasSuffix(s.Benchmark, "_lat") && len(curve) > 0 && curve[0].SizeBytes > 64 {
		s.Variant = strings.TrimSpace(fmt.Sprintf("%s size=%d", s.Variant, curve[0].SizeBytes))
	}
	setup := []string{connection}
	if pairs := run.Options["number_of_qps"]; pairs != "" && pairs != "1" {
		setup = append(setup, pairs+" queue pairs")
	}
	if job.Parameters["memory"] == "gpu" {
		setup = append(setup, "GPU memory")
	}
	s.Setup = strings.Trim(strings.Join(setup, ", "), ", ")
	s.Hardware.NICGbps = rateOf(job, s.Device)
}

// rateOf returns the rate that a device is meant to have: that of the fastest probed card of its model, since a
// link that has come up slowly is a fault. The profile knows better, except of a card that is not the fabric's.
func rateOf(job *result.Job, device string) int {
	var board string
	fastest, fastestOfAll := map[string]float64{}, 0.0
	for _, node := range job.Nodes {
		for _, nic := range node.Latest().NICs {
			model := nic.Fabric + " " + nic.Board
			fastest[model], fastestOfAll = max(fastest[model], nic.RateGbps), max(fastestOfAll, nic.RateGbps)
			if nic.Name == device {
				board = model
			}
		}
	}
	if own := fastest[board]; own > 0 && own < fastestOfAll {
		return int(own)
	}
	return cmp.Or(job.Hardware.NICGbps, int(fastest[board]))
}

// Published expert-parallel figures are for DeepSeek-V3's tokens, so many of them in a batch.
const (
	usualHidden, usualTopK    = 7168, 8
	decodeTokens, batchTokens = 128, 4096
)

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

// complete fills in what the log lacks from the job's own profile, then from the site's. That of another GPU is not this cluster's.
func (s *setting) complete(site Site) {
	own := &s.Hardware
	if IsCollective(s.Tool) {
		s.Benchmark = cmp.Or(s.Benchmark, site.Benchmark)
	}
	if s.Tool != result.Perftest {
		s.GPU = cmp.Or(s.GPU, modelOf(own.GPU), modelOf(site.GPU))
	}
	if gpu := cmp.Or(s.GPU, modelOf(own.GPU)); site.GPU == "" || gpu == "" || gpu == modelOf(site.GPU) {
		own.GPUsPerNode, own.Fabric = cmp.Or(own.GPUsPerNode, site.GPUsPerNode), cmp.Or(own.Fabric, site.Fabric)
		own.NICs, own.NICGbps = cmp.Or(own.NICs, site.NICs), cmp.Or(own.NICGbps, site.NICGbps)
		own.MultiNodeNVLink = cmp.Or(own.MultiNodeNVLink, site.MultiNodeNVLink)
	}
	model := models[s.GPU]
	own.GPUsPerNode = cmp.Or(own.GPUsPerNode, model.gpus)
	if s.Nodes = cmp.Or(s.Nodes, site.Nodes); s.Nodes == 0 && own.GPUsPerNode > 0 && s.Ranks%own.GPUsPerNode == 0 {
		s.Nodes = s.Ranks / own.GPUsPerNode
	}
	s.Ranks = cmp.Or(s.Ranks, s.Nodes*own.GPUsPerNode)
	joined := own.MultiNodeNVLink != nil && *own.MultiNodeNVLink || own.MultiNodeNVLink == nil && model.rack
	switch {
	case s.Nodes == 1:
		s.Fabric = ""
	case joined && IsCollective(s.Tool) && !s.PerRail && !s.Sockets:
		s.Fabric = nvlink
	default:
		s.Fabric = cmp.Or(s.Fabric, own.Fabric)
	}
}

// fellBack reports whether the run went over TCP without being meant to.
func (s *setting) fellBack() bool { return s.Sockets && s.Fabric != tcp }
