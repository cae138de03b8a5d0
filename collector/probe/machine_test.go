package probe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/dgxa100"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/server"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"fabricbench/collector/result"
)

// machine is a node made of files and of go-nvml's mock.
type machine struct {
	*testing.T
	root   string
	server *server.Server
	gpus   []*server.Device
	limit  time.Duration
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// write takes pairs of a name and a content.
func (m *machine) write(dir string, pairs ...string) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		path := filepath.Join(m.root, dir, pairs[0])
		m.must(os.MkdirAll(filepath.Dir(path), 0o755))
		m.must(os.WriteFile(path, []byte(pairs[1]+"\n"), 0o644))
	}
}

func (m *machine) link(name, target string) {
	path := filepath.Join(m.root, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o755))
	relative, err := filepath.Rel(filepath.Dir(name), target)
	m.must(err)
	if err := os.Symlink(relative, path); !os.IsExist(err) {
		m.must(err)
	}
}

// hang turns a file into one whose reader waits until the test ends.
func (m *machine) hang(name string) {
	path := filepath.Join(m.root, name)
	m.must(os.Remove(path))
	m.must(unix.Mkfifo(path, 0o644))
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	m.must(err)
	m.Cleanup(func() { writer.Close() })
	m.limit = time.Second
}

// plug adds the device at the end of a chain down from a host bridge, on a link of generation 4 and x16.
func (m *machine) plug(chain string, pairs ...string) (address string) {
	for dir := "sys/devices/" + chain; strings.Count(dir, "/") > 2; dir = filepath.Dir(dir) {
		m.write(dir, "current_link_speed", "16.0 GT/s PCIe", "max_link_speed", "16.0 GT/s PCIe",
			"current_link_width", "16", "max_link_width", "16")
		m.link(pciDevices+"/"+filepath.Base(dir), dir)
	}
	m.write("sys/devices/"+chain, pairs...)
	return filepath.Base(chain)
}

func (m *machine) plugNIC(name, chain string, pairs ...string) {
	m.plug(chain, pairs...)
	m.link("sys/class/infiniband/"+name+"/device", "sys/devices/"+chain)
	m.write("sys/class/infiniband/"+name, "fw_ver", "28.39.1002",
		"board_id", "MT_0000000838", "node_guid", "a088:c203:0001:0002")
	m.write("sys/class/infiniband/"+name+"/ports/1", "state", "4: ACTIVE",
		"rate", "400 Gb/sec (4X NDR)", "link_layer", "InfiniBand")
}

func (m *machine) read() result.Topology {
	return prober{"node01", dir(m.root), m.server, m.limit, m.limit}.read(m.Context())
}

func (m *machine) equal(what string, got, want any) {
	m.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		m.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// bareMachine has neither devices nor a driver.
func bareMachine(t *testing.T) *machine {
	m := &machine{T: t, root: t.TempDir(), server: &server.Server{}, limit: time.Minute}
	m.server.InitFunc = func() nvml.Return { return nvml.ERROR_LIBRARY_NOT_FOUND } // any other call panics
	m.write("proc/sys/kernel", "osrelease", "6.8.0", "random/boot_id", "boot-1")
	m.write("sys/class/dmi/id", "product_name", "Server", "product_serial", "S123")
	return m
}

func gpuBus(i int) int { return 0x13 + i/2*0x20 + i%2 }

func gpuAddress(i int) string { return fmt.Sprintf("0000:%02x:00.0", gpuBus(i)) }

// switchPort is the chain to a port of one of four PCIe switches, each under its own host bridge.
func switchPort(pciSwitch, port int) string {
	bus := 0x10 + pciSwitch*0x20
	return fmt.Sprintf("pci0000:%02x/0000:%02[1]x:01.0/0000:%02x:00.0/0000:%02x:%02x.0", bus, bus+1, bus+2, port)
}

// eightGPUs has two GPUs and two NICs on each switch, and two switches on each NUMA node. Its driver
// says Not Supported to all that the mock and the test leave out.
func eightGPUs(t *testing.T) *machine {
	m := bareMachine(t)
	m.server = dgxa100.New()
	m.lackFunctions()
	m.write("dev", "kmsg", "6,1,0,-;Linux version 6.8.0")
	for i, device := range m.server.Devices {
		gpu, numa := device.(*server.Device), fmt.Sprint(i/4)
		refuseTheRest(gpu)
		gpu.GetPciInfoFunc = answer(nvml.PciInfo{Bus: uint32(gpuBus(i))})
		m.gpus = append(m.gpus, gpu)
		m.plug(switchPort(i/2, i%2)+"/"+gpuAddress(i), "vendor", vendorNVIDIA, "class", "0x030200",
			"numa_node", numa, "local_cpulist", []string{"0-31", "32-63"}[i/4])
		m.plugNIC(fmt.Sprint("mlx5_", i), fmt.Sprintf("%s/0000:%02x:00.0", switchPort(i/2, 2+i%2), gpuBus(i)+2),
			"vendor", "0x15b3", "numa_node", numa)
	}
	return m
}

// lackFunctions takes functions out of the driver. It never has nvmlDeviceGetGpuFabricInfoV, which go-nvml's mock
// would pass on to the real library; testdata/script/rack.txtar covers that.
func (m *machine) lackFunctions(symbols ...string) {
	m.server.LookupSymbolFunc = func(symbol string) error {
		if symbol == "nvmlDeviceGetGpuFabricInfoV" || slices.Contains(symbols, symbol) {
			return errors.New("undefined symbol")
		}
		return nil
	}
}

func refuseTheRest(gpu *server.Device) {
	for _, field := range reflect.ValueOf(&gpu.Device).Elem().Fields() {
		if field.Kind() != reflect.Func || !field.IsNil() {
			continue
		}
		field.Set(reflect.MakeFunc(field.Type(), func([]reflect.Value) (results []reflect.Value) {
			for out := range field.Type().Outs() {
				if results = append(results, reflect.Zero(out)); out == reflect.TypeFor[nvml.Return]() {
					results[len(results)-1] = reflect.ValueOf(nvml.ERROR_NOT_SUPPORTED)
				}
			}
			return results
		}))
	}
}

func answer[T any](value T) func() (T, nvml.Return) {
	return func() (T, nvml.Return) { return value, nvml.SUCCESS }
}

// wire gives a GPU a link to each peer, which is a GPU's index or one of these.
const toSwitch, unplugged = -1, -2

func wire(gpu *server.Device, peers ...int) {
	gpu.GetNvLinkStateFunc = func(link int) (nvml.EnableState, nvml.Return) {
		switch {
		case link >= len(peers):
			return 0, nvml.ERROR_INVALID_ARGUMENT
		case peers[link] == unplugged:
			return nvml.FEATURE_DISABLED, nvml.SUCCESS
		}
		return nvml.FEATURE_ENABLED, nvml.SUCCESS
	}
	gpu.GetNvLinkRemoteDeviceTypeFunc = func(link int) (nvml.IntNvLinkDeviceType, nvml.Return) {
		if peers[link] == toSwitch {
			return nvml.NVLINK_DEVICE_TYPE_SWITCH, nvml.SUCCESS
		}
		return nvml.NVLINK_DEVICE_TYPE_GPU, nvml.SUCCESS
	}
	gpu.GetNvLinkRemotePciInfoFunc = func(link int) (nvml.PciInfo, nvml.Return) {
		return nvml.PciInfo{Bus: uint32(gpuBus(peers[link]))}, nvml.SUCCESS
	}
}
