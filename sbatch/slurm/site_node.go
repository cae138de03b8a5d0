package slurm

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"fabricbench/collector/probe"
	"fabricbench/collector/result"
)

// localFabric returns this node's compute fabric, and the number and the rate of its ports that are up. It prefers EFA
// to InfiniBand and that to RoCE, because an Ethernet port may be for storage only. For the same reason it counts
// only the fastest ports.
func localFabric(ctx context.Context, root string) (fabric string, nics, gbps int) {
	ports := slices.DeleteFunc(probe.ReadPorts(ctx, root), func(nic result.NIC) bool { return !nic.Active() })
	if len(ports) == 0 {
		return "", 0, 0
	}
	preference := map[string]int{"roce": 1, "infiniband": 2, "efa": 3}
	compare := func(a, b result.NIC) int {
		return cmp.Or(preference[a.Fabric]-preference[b.Fabric], cmp.Compare(a.RateGbps, b.RateGbps))
	}
	best := slices.MaxFunc(ports, compare)
	ports = slices.DeleteFunc(ports, func(nic result.NIC) bool { return compare(nic, best) != 0 })
	return best.Fabric, len(ports), int(best.RateGbps)
}

var driverVersion = regexp.MustCompile(`\b\d{3}(\.\d+){1,2}\b`)

// localDriver returns the version of this node's NVIDIA driver, or "" if it has none.
func localDriver(root string) string {
	text, _ := os.ReadFile(filepath.Join(root, "proc/driver/nvidia/version"))
	return string(driverVersion.Find(text))
}
