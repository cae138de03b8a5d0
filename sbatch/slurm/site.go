package slurm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/containers"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// DescribeSite asks Slurm about a partition, or about the one with the most GPUs if that is empty, and
// looks at this node's /sys and /proc under root. It submits no job.
func DescribeSite(ctx context.Context, partition, root string) (templates.Site, error) {
	nodes, err := listNodes(ctx)
	if errors.Is(err, errMissing) {
		return templates.Site{}, fmt.Errorf(
			"%w; run this on a login node. The other targets need no file: give them --profile", err)
	}
	if err != nil {
		return templates.Site{}, err
	}
	members, gpus := map[string][]Node{}, map[string]int{}
	for _, node := range nodes {
		members[node.Partition] = append(members[node.Partition], node)
		gpus[node.Partition] += node.GPUs
	}
	names := slices.Sorted(maps.Keys(members))
	switch {
	case len(names) == 0:
		return templates.Site{}, errors.New("sinfo shows no nodes")
	case partition == "":
		partition = names[0]
		for _, name := range names {
			if gpus[name] > gpus[partition] || gpus[name] == gpus[partition] && members[name][0].IsDefault {
				partition = name
			}
		}
	case members[partition] == nil:
		return templates.Site{}, sbatch.Refusalf("there is no partition %q; sinfo shows %s",
			partition, strings.Join(names, ", "))
	}

	typical := typicalNode(members[partition])
	config := show(ctx, "config")
	fabric, nics, gbps := localFabric(ctx, root)
	arch := show(ctx, "node", typical.Name).Value("Arch")
	return templates.Site{
		Cluster: config.Value("ClusterName"), Partition: partition,
		Others: slices.DeleteFunc(names, func(name string) bool { return name == partition || gpus[name] == 0 }),
		Nodes:  len(members[partition]), GPUsPerNode: typical.GPUs,
		Names:  append(typical.GPUTypes, typical.Features...),
		Arch:   map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[arch],
		Fabric: fabric, NICs: nics, NICGbps: gbps, Driver: localDriver(root),
		Runtimes: installedRuntimes(ctx), MPI: mpiTypes(ctx),
		NeedAccount: strings.Contains(config.Value("AccountingStorageEnforce"), "associations"),
	}, nil
}

func installedRuntimes(ctx context.Context) (names []string) {
	if !lacksPyxis(ctx) {
		names = append(names, containers.Pyxis.Name)
	}
	if containers.HasApptainer() {
		names = append(names, containers.Apptainer.Name)
	}
	return names
}

// typicalNode returns one of the commonest kind of GPU node.
func typicalNode(nodes []Node) Node {
	kind := func(node Node) string { return fmt.Sprint(node.GPUs, node.GPUTypes) }
	count := map[string]int{}
	for _, node := range nodes {
		count[kind(node)] += min(node.GPUs, 1)
	}
	return slices.MaxFunc(nodes, func(a, b Node) int { return count[kind(a)] - count[kind(b)] })
}
