package sbatch

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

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
