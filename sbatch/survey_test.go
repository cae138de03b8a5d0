package sbatch

import (
	"testing"
	"testing/fstest"
)

func TestLocalFabricAndDriver(t *testing.T) {
	root := fstest.MapFS{}
	add := func(device, layer, state, driver string) {
		for name, text := range map[string]string{"ports/1/link_layer": layer, "ports/1/state": state, "device/uevent": "DRIVER=" + driver} {
			root["sys/class/infiniband/"+device+"/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
	}
	for _, step := range [][5]string{
		{"mlx5_0", "InfiniBand", "1: DOWN", "mlx5_core", ""},
		{"mlx5_9", "Ethernet", "4: ACTIVE", "mlx5_core", "roce"},
		{"mlx5_1", "InfiniBand", "4: ACTIVE", "mlx5_core", "infiniband"},
		{"rdmap79s0", "Unknown", "4: ACTIVE", "efa", "efa"},
	} {
		if add(step[0], step[1], step[2], step[3]); localFabric(root) != step[4] {
			t.Errorf("with %s: got %q, want %q", step[0], localFabric(root), step[4])
		}
	}

	root["proc/driver/nvidia/version"] = &fstest.MapFile{Data: []byte("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.133.20  Release Build\nGCC version:  gcc version 12.3.0\n")}
	if got := localDriver(root); got != "570.133.20" {
		t.Errorf("the driver is %q", got)
	}
}
