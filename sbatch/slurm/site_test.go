package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestLocalFabricAndDriver(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const mellanox, amazon = "0x15b3", "0x1d0f"
	for _, added := range []struct{ device, layer, state, rate, vendor, want string }{
		{"mlx5_0", "InfiniBand", "1: DOWN", "10 Gb/sec (4X SDR)", mellanox, ": 0 x 0"},
		{"mlx5_9", "Ethernet", "4: ACTIVE", "400 Gb/sec (4X NDR)", mellanox, "roce: 1 x 400"},
		{"mlx5_1", "InfiniBand", "4: ACTIVE", "100 Gb/sec (2X HDR)", mellanox, "infiniband: 1 x 100"},
		{"mlx5_2", "InfiniBand", "4: ACTIVE", "200 Gb/sec (4X HDR)", mellanox, "infiniband: 1 x 200"},
		{"mlx5_3", "InfiniBand", "4: ACTIVE", "200 Gb/sec (4X HDR)", mellanox, "infiniband: 2 x 200"},
		{"rdmap79s0", "Unknown", "4: ACTIVE", "100 Gb/sec (4X EDR)", amazon, "efa: 1 x 100"},
	} {
		device := "sys/class/infiniband/" + added.device
		write(device+"/ports/1/link_layer", added.layer)
		write(device+"/ports/1/state", added.state)
		write(device+"/ports/1/rate", added.rate)
		write(device+"/device/vendor", added.vendor)
		fabric, nics, gbps := localFabric(t.Context(), root)
		if got := fmt.Sprintf("%s: %d x %d", fabric, nics, gbps); got != added.want {
			t.Errorf("with %s: got %q, want %q", added.device, got, added.want)
		}
	}

	write("proc/driver/nvidia/version",
		"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.133.20  Release Build\n"+
			"GCC version:  gcc version 12.3.0")
	if got := localDriver(root); got != "570.133.20" {
		t.Errorf("the driver is %q", got)
	}
}
