package verdict

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

// Size is exact: it uses a binary unit only where that divides evenly.
func Size(bytes int64) string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return strconv.FormatInt(bytes, 10) + " " + unit
}

// IsTime reports whether less of a figure is better.
func IsTime(figure string) bool { return strings.HasSuffix(figure, "_us") }

// FabricName spells a fabric as its makers do.
func FabricName(fabric string) string {
	return cmp.Or(fabricNames[fabric], fabric)
}

var fabricNames = map[string]string{infiniband: "InfiniBand", roce: "RoCE", efa: "EFA", tcp: "TCP", nvlink: "NVLink"}

// exercised says what a run's figures prove.
func exercised(s result.Shape, installed int) string {
	links := "NVLink"
	if model, known := models[s.GPU]; !known {
		links = "the links between GPUs"
	} else if model.amd {
		links = "xGMI"
	}
	nics := "the " + strings.TrimSpace(FabricName(s.Fabric)+" NICs")
	switch {
	case s.Tool == result.Perftest:
		return fmt.Sprintf("one NIC (%s) at each end, and the path between them; no other NIC", cmp.Or(s.Device, "not named"))
	case s.Ranks == 1:
		return "one GPU; no link at all"
	case s.Nodes == 1 && strings.Contains(s.Variant, "_DISABLE="):
		return "the paths within one node that its variables leave open"
	case s.Nodes == 1:
		return links + " within one node; it proves no NIC"
	case s.Nodes == 0:
		return ""
	case s.Fabric == tcp:
		return fmt.Sprintf("TCP between %d nodes; it proves no RDMA NIC", s.Nodes)
	case s.Fabric == nvlink:
		return fmt.Sprintf("NVLink across %d nodes; it proves no NIC", s.Nodes)
	case s.Ranks > 0 && s.Ranks < s.Nodes*installed:
		return fmt.Sprintf("%d of each node's %d GPUs and the NICs near them, on %d nodes; it does not prove the others", s.Ranks/s.Nodes, installed, s.Nodes)
	case s.PerRail:
		return fmt.Sprintf("%s of %d nodes, each rail by itself; not %s", nics, s.Nodes, links)
	case s.Benchmark == "all_reduce" && s.Nodes == 2 && s.Algorithm != ring:
		return fmt.Sprintf("%s and %s of 2 nodes. It does not prove every NIC, since this all_reduce can hide a slow one; --set per_rail=true or alltoall loads them all", links, nics)
	case s.Benchmark == "sendrecv" || s.Benchmark == "gather" || s.Benchmark == "scatter":
		return fmt.Sprintf("%s and some of %s of %d nodes; it does not prove them all", links, nics, s.Nodes)
	}
	return fmt.Sprintf("%s and %s of %d nodes", links, nics, s.Nodes)
}

// assumptions says what a published figure or a ceiling takes for granted of a run.
func (s *setting) assumptions() string {
	var assumed []string
	switch {
	case s.Fabric == nvlink && s.Hardware.MultiNodeNVLink == nil:
		return "one NVLink rack; --multi-node-nvlink=false says otherwise"
	case s.Fabric == nvlink || s.Nodes < 2:
		return ""
	}
	if s.Fabric == "" {
		assumed = append(assumed, "InfiniBand (EFA would give the same verdict)")
	}
	if s.Tool != result.Perftest && (s.Hardware.NICs == 0 || s.Hardware.NICGbps == 0) {
		assumed = append(assumed, "the NICs that are usual for the "+s.GPU)
	}
	if assumed == nil {
		return ""
	}
	return strings.Join(assumed, ", with ") + "; a profile says what the cluster has"
}

// whyNoReference says what would give a run one.
func whyNoReference(s result.Shape) string {
	const own = "; set a threshold, or bless a job that you trust"
	switch _, known := models[s.GPU]; {
	case s.Benchmark == "":
		return "the log does not name the collective; give --benchmark"
	case s.Tool == result.Perftest && s.Variant == "" && s.Fabric != efa && isPerftestBandwidth(s.Benchmark):
		return "the log does not give the link's rate; give --profile or --nic-gbps"
	case s.Tool == result.Perftest:
		return "no figure is published for this test" + own
	case s.GPU == "":
		return "the log does not name the GPU; give --profile or --gpu"
	case s.Nodes == 0 || s.Ranks == 0:
		return "the log does not say how many nodes ran; give --nodes"
	case !known:
		return "no figure is published for the " + s.GPU + own
	}
	return "no figure is published for this shape" + own
}

// Describe names a shape: "all_reduce on 2 nodes of 8 H100 over InfiniBand".
func Describe(s result.Shape) string {
	text := cmp.Or(s.Benchmark, "an unnamed collective")
	if s.Tool == result.PplxKernels || s.Tool == result.UCCLEP {
		text = s.Tool + " " + text
	}
	switch gpus := cmp.Or(s.GPU, "GPUs"); {
	case s.Tool == result.Perftest && s.Device != "":
		text += " on " + s.Device
	case s.Tool == result.Perftest:
	case s.Nodes == 1 && s.Ranks > 0:
		text += fmt.Sprintf(" on 1 node of %d %s", s.Ranks, gpus)
	case s.Nodes > 0 && s.Ranks > 0 && s.Ranks%s.Nodes == 0:
		text += fmt.Sprintf(" on %d nodes of %d %s", s.Nodes, s.Ranks/s.Nodes, gpus)
	case s.Ranks > 0:
		text += fmt.Sprintf(" on %d %s", s.Ranks, gpus)
	}
	if s.Fabric != "" {
		text += " over " + FabricName(s.Fabric)
	}
	if s.PerRail {
		text += ", per rail"
	}
	if s.Algorithm != "" {
		text += ", algorithm " + s.Algorithm
	}
	if s.Variant != "" {
		text += ", " + s.Variant
	}
	if s.Setup != "" && s.Setup != "RC" {
		text += ", " + s.Setup
	}
	return text
}

// AsRun returns a run's shape with the fabric that it took, not that which it should have.
func AsRun(j *result.Judgement) result.Shape {
	shape := j.Shape
	if j.FellBack {
		shape.Fabric = tcp
	}
	return shape
}
