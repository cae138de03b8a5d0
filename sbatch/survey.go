package sbatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/sbatch/internal/slurm"
	"fabricbench/templates"
)

// Survey asks Slurm about a partition, or about the one with the most GPUs if that is empty, and
// looks at this node's /sys and /proc under root. It submits no job.
func Survey(ctx context.Context, partition string, root fs.FS) (templates.Site, error) {
	nodes, err := slurm.Nodes(ctx)
	if errors.Is(err, slurm.ErrMissing) {
		return templates.Site{}, fmt.Errorf("%w; run this on a login node. The other targets need no file: give them --profile", err)
	}
	if err != nil {
		return templates.Site{}, err
	}
	members, weight := map[string][]slurm.Node{}, map[string]int{}
	for _, node := range nodes {
		members[node.Partition] = append(members[node.Partition], node)
		weight[node.Partition] += node.GPUs
	}
	names := slices.Sorted(maps.Keys(members))
	switch {
	case len(names) == 0:
		return templates.Site{}, errors.New("sinfo shows no nodes")
	case partition == "":
		isDefault := func(name string) int { return map[bool]int{true: 1}[members[name][0].IsDefault] }
		partition = slices.MaxFunc(names, func(a, b string) int { return cmp.Or(weight[a]-weight[b], isDefault(a)-isDefault(b)) })
	case members[partition] == nil:
		return templates.Site{}, slurm.Refusalf("there is no partition %q; sinfo shows %s", partition, strings.Join(names, ", "))
	}

	typical := typicalNode(members[partition])
	config := slurm.Show(ctx, "config")
	fabric, nics, gbps := localFabric(root)
	return templates.Site{
		Cluster: config.Value("ClusterName"), Partition: partition,
		Others: slices.DeleteFunc(names, func(name string) bool { return name == partition || weight[name] == 0 }),
		Nodes:  len(members[partition]), GPUsPerNode: typical.GPUs, Names: append(typical.GPUTypes, typical.Features...),
		Arch:   map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[slurm.Show(ctx, "node", typical.Name).Value("Arch")],
		Fabric: fabric, NICs: nics, NICGbps: gbps, Driver: localDriver(root),
		HasPyxis: !slurm.LacksPyxis(ctx), MPI: slurm.MPITypes(ctx), NeedAccount: strings.Contains(config.Value("AccountingStorageEnforce"), "associations"),
	}, nil
}

// typicalNode returns one of the commonest kind of GPU node.
func typicalNode(nodes []slurm.Node) slurm.Node {
	kind := func(node slurm.Node) string { return fmt.Sprint(node.GPUs, node.GPUTypes) }
	count := map[string]int{}
	for _, node := range nodes {
		count[kind(node)] += min(node.GPUs, 1)
	}
	return slices.MaxFunc(nodes, func(a, b slurm.Node) int { return count[kind(a)] - count[kind(b)] })
}

type port struct {
	fabric string
	gbps   int
}

// localPorts returns the first port of each RDMA device that is up.
func localPorts(root fs.FS) (ports []port) {
	devices, _ := fs.Glob(root, "sys/class/infiniband/*") // the pattern is valid
	for _, device := range devices {
		read := func(name string) string {
			text, _ := fs.ReadFile(root, path.Join(device, name)) // what cannot be read says nothing
			return string(text)
		}
		rate, _, _ := strings.Cut(read("ports/1/rate"), " ")
		gbps, _ := strconv.Atoi(rate)
		switch {
		case strings.Contains(read("device/uevent"), "DRIVER=efa\n"):
			ports = append(ports, port{"efa", gbps})
		case !strings.Contains(read("ports/1/state"), "ACTIVE"):
		case strings.HasPrefix(read("ports/1/link_layer"), "InfiniBand"):
			ports = append(ports, port{"infiniband", gbps})
		default:
			ports = append(ports, port{"roce", gbps})
		}
	}
	return ports
}

// localFabric prefers EFA to InfiniBand and that to RoCE, because an Ethernet port may be for storage only.
// Likewise it counts only the fastest ports.
func localFabric(root fs.FS) (fabric string, nics, gbps int) {
	ports := localPorts(root)
	if len(ports) == 0 {
		return "", 0, 0
	}
	rank := map[string]int{"infiniband": 1, "efa": 2}
	best := slices.MaxFunc(ports, func(a, b port) int { return cmp.Or(rank[a.fabric]-rank[b.fabric], a.gbps-b.gbps) })
	return best.fabric, len(slices.DeleteFunc(ports, func(p port) bool { return p != best })), best.gbps
}

var driverVersion = regexp.MustCompile(`\b\d{3}(\.\d+){1,2}\b`)

func localDriver(root fs.FS) string {
	text, _ := fs.ReadFile(root, "proc/driver/nvidia/version") // absent without a driver
	return string(driverVersion.Find(text))
}
