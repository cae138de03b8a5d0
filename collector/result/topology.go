package result

import (
	"cmp"
	"strconv"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
)

// Topology is what one probe saw of one node; its JSON form is what `probe --format json` prints.
// What could not be read is nil or empty, and is not counted as a fault.
type Topology struct {
	Schema  int       `json:"schema"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	BootID  string    `json:"boot_id,omitempty"` // counters compare only within one boot
	UptimeS *int      `json:"uptime_s,omitempty"`
	Kernel  string    `json:"kernel,omitempty"`
	Product string    `json:"product,omitempty"`
	Serial  string    `json:"serial,omitempty"`

	Driver string `json:"driver,omitempty"`
	CUDA   string `json:"cuda,omitempty"` // the newest that the driver runs
	// DriverFault is Unresponsive or Mismatched if NVIDIA's driver is there and cannot be used.
	DriverFault Fault `json:"driver_fault,omitempty"`

	GPUs []GPU `json:"gpus"`
	NICs []NIC `json:"nics"`
	// InstalledGPUs counts those on the PCI bus. GPUs has fewer where a job's cgroup hides the rest.
	InstalledGPUs int `json:"installed_gpus,omitempty"`

	// These are nil where they cannot be read, which takes root, and empty where there are none.
	ACSBridges []string `json:"acs_bridges,omitzero"` // PCIe switch ports above a GPU that redirect peer traffic
	Xids       []Xid    `json:"xids,omitzero"`

	GDRDrv     bool   `json:"gdrdrv"`                // GDRCopy's module is loaded
	PeerMemory string `json:"peer_memory,omitempty"` // the loaded module that maps GPU memory for NICs
	// MemlockBytes is the probe's own hard limit, which a task can raise itself to; Unlimited, or nil if unknown.
	MemlockBytes        *int64 `json:"memlock_bytes,omitempty"`
	NVSwitches          int    `json:"nvswitches,omitempty"`
	FabricManager       *bool  `json:"fabric_manager,omitempty"`       // whether it runs, where that can be seen
	ProfilingRestricted *bool  `json:"profiling_restricted,omitempty"` // to root

	Tray *Tray `json:"tray,omitempty"`
	IMEX *IMEX `json:"imex,omitempty"`
	// Block is the node's block in Slurm's topology/block. Only a probe that srun has started knows it.
	Block string `json:"slurm_block,omitempty"`

	Notes []string `json:"notes,omitempty"` // what could not be read, and why
}

// GPUCount includes the GPUs that are hidden from the probe.
func (t *Topology) GPUCount() int { return max(len(t.GPUs), t.InstalledGPUs) }

// Unlimited is the value of a limit that is not set.
const Unlimited = -1

// Fault says why a device or a driver could not be read to the end.
type Fault string

// The faults.
const (
	Lost         Fault = "lost" // it fell off the bus
	Unresponsive Fault = "unresponsive"
	NeedsReset   Fault = "needs-reset"
	Mismatched   Fault = "mismatched" // the library is of another version than the kernel module
)

// Counters holds the error counters that are above zero. It is nil if none could be read.
type Counters map[string]uint64

// GPU is one of a node's GPUs. Its index depends on which GPUs the probe may see; its PCI address does not.
type GPU struct {
	Index    int    `json:"index"`
	UUID     string `json:"uuid"`
	Name     string `json:"name"`
	PCIBusID string `json:"pci_bus_id"` // as sysfs writes it: 0000:1b:00.0
	Vendor   string `json:"vendor"`     // nvidia or amd
	Serial   string `json:"serial,omitempty"`
	VBIOS    string `json:"vbios,omitempty"`
	Fault    Fault  `json:"fault,omitempty"`
	// RecoveryAction is what the driver says that the GPU needs: NoRecovery, reset, reboot and so on.
	RecoveryAction string `json:"recovery_action,omitempty"`

	MemoryMiB   int    `json:"memory_MiB,omitempty"`
	PCIe        PCIe   `json:"pcie,omitzero"`
	NUMANode    *int   `json:"numa_node,omitempty"`
	CPUAffinity string `json:"cpu_affinity,omitempty"` // such as 0-55,112-167
	MIG         *bool  `json:"mig,omitempty"`

	ClockMHz           *int     `json:"clock_MHz,omitempty"` // of the multiprocessors
	MaxClockMHz        int      `json:"max_clock_MHz,omitempty"`
	MemoryClockMHz     *int     `json:"memory_clock_MHz,omitempty"`
	UtilizationPercent *int     `json:"utilization_percent,omitempty"`
	MemoryBusyPercent  *int     `json:"memory_busy_percent,omitempty"` // of the time, its memory was read or written
	TemperatureC       *int     `json:"temperature_C,omitempty"`
	PowerW             *int     `json:"power_W,omitempty"`
	PowerLimitW        int      `json:"power_limit_W,omitempty"`
	Throttle           []string `json:"throttle,omitzero"` // why the clock is held down, idleness apart
	// ThrottledMS is for how long each such reason has held it down since the driver started.
	ThrottledMS Counters `json:"throttled_ms,omitzero"`

	ECC          *bool    `json:"ecc,omitempty"`           // whether it is on
	RemapPending *bool    `json:"remap_pending,omitempty"` // bad rows or pages stay in use until a reset
	RemapFailed  *bool    `json:"remap_failed,omitempty"`
	Errors       Counters `json:"errors,omitzero"`

	NVLinks  *NVLinks `json:"nvlinks,omitempty"`
	Fabric   string   `json:"fabric,omitempty"` // FabricReady, or how far registration with NVSwitch got
	XGMIHive string   `json:"xgmi_hive,omitempty"`

	// CliqueID is set where the fabric is ready, and ClusterUUID too if that reaches beyond the node.
	ClusterUUID  string        `json:"cluster_uuid,omitempty"`
	CliqueID     *uint32       `json:"clique_id,omitempty"`
	FabricHealth *FabricHealth `json:"fabric_health,omitempty"`

	Processes []Process `json:"processes,omitzero"`

	// This GPU's row of the matrix, in the terms of `nvidia-smi topo -m`; "" is unknown.
	ToGPUs     []string `json:"to_gpus,omitempty"`
	ToNICs     []string `json:"to_nics,omitempty"`
	NearestNIC string   `json:"nearest_nic,omitempty"`
}

// These name a GPU's error counters. ECC errors count from the driver's start, remapped rows for life.
const (
	ECCCorrected   = "ecc_corrected"
	ECCUncorrected = "ecc_uncorrected"
	RemappedRows   = "remapped_rows"
	PCIeReplays    = "pcie_replays"
)

// These recovery actions are of a GPU that needs none, and of one whose rack's NVLink domain must be set up again.
const (
	NoRecovery  = "none"
	RecoverIMEX = "recover IMEX"
)

// PCIPaths are the ways between two devices, nearest first.
var PCIPaths = []string{"PIX", "PXB", "PHB", "NODE", "SYS"}

// FabricReady is the state of a GPU that Fabric Manager has set up.
const FabricReady = "ready"

// PCIe is a device's link. The maxima are what device and slot both allow; 0 is unknown.
type PCIe struct {
	Generation    int `json:"gen,omitempty"`
	MaxGeneration int `json:"max_gen,omitempty"`
	Width         int `json:"width,omitempty"`
	MaxWidth      int `json:"max_width,omitempty"`
}

// NVLinks sums up a GPU's links.
type NVLinks struct {
	Active   int            `json:"active"`
	Inactive []int          `json:"inactive,omitempty"` // their numbers
	Peers    map[string]int `json:"peers,omitempty"`    // active links to each PCI address, or to NVSwitch
	Errors   Counters       `json:"errors,omitzero"`    // by link and counter, such as 3/replay
	// BitErrorRates has the effective rate of each link on which that is above zero. It is nil before NVLink 5.
	BitErrorRates map[int]float64 `json:"bit_error_rates,omitzero"`
}

// NVSwitch is the peer of every link that leads to a switch.
const NVSwitch = "nvswitch"

// Process is one that computes on a GPU.
type Process struct {
	PID       int    `json:"pid"`
	Name      string `json:"name,omitempty"`
	MemoryMiB *int   `json:"memory_MiB,omitempty"`
}

// Xid is an error that NVIDIA's driver wrote to the kernel log, with its repeats.
type Xid struct {
	Code     int     `json:"code"`
	PCIBusID string  `json:"pci_bus_id"`
	Count    int     `json:"count"`
	UptimeS  float64 `json:"uptime_s"` // of the last, as dmesg shows it
	Text     string  `json:"text,omitempty"`
}

// NIC is one port of an RDMA or EFA device.
type NIC struct {
	Name     string  `json:"name"` // such as mlx5_0
	Port     int     `json:"port"`
	PCIBusID string  `json:"pci_bus_id,omitempty"`
	Fabric   string  `json:"fabric"`           // infiniband, roce or efa
	State    string  `json:"state"`            // ACTIVE, DOWN, INIT or ARMED
	WasUp    bool    `json:"was_up,omitempty"` // an Ethernet port that is down has had a link since boot
	RateGbps float64 `json:"rate_Gbps,omitempty"`
	Firmware string  `json:"firmware,omitempty"`
	Board    string  `json:"board,omitempty"` // the card's model, such as MT_0000000838
	GUID     string  `json:"guid,omitempty"`
	Fault    Fault   `json:"fault,omitempty"`

	PCIe     PCIe     `json:"pcie,omitzero"`
	NUMANode *int     `json:"numa_node,omitempty"`
	Errors   Counters `json:"errors,omitzero"` // by their names in sysfs
}

// Active reports whether the port can carry traffic.
func (n NIC) Active() bool { return n.State == "ACTIVE" }

// Label names the port as NCCL_IB_HCA would: mlx5_0, or mlx4_0:2.
func (n NIC) Label() string {
	if n.Port > 1 {
		return n.Name + ":" + strconv.Itoa(n.Port)
	}
	return n.Name
}

// Is reports whether both are the same port of one node.
func (n NIC) Is(other NIC) bool { return n.Label() == other.Label() }

// Node is a node as a job's probes saw it.
type Node struct {
	Host   string    `json:"host"`
	File   string    `json:"file"` // of its probes, from the log's folder
	Before *Topology `json:"before,omitempty"`
	After  *Topology `json:"after,omitempty"`
}

// First returns the first of the node's probes.
func (n Node) First() *Topology { return cmp.Or(n.Before, n.After) }

// Latest returns the last of the node's probes. A node of a Job has at least one.
func (n Node) Latest() *Topology {
	if n.After != nil {
		return n.After
	}
	return n.Before
}

// SkippedNodes is some nodes that were not tested or did not answer, and the reason.
type SkippedNodes struct {
	Nodes  []string `json:"nodes"`
	Reason string   `json:"reason"`
}

// String gives the host list and the reason, fit for a terminal.
func (m SkippedNodes) String() string {
	return textutil.Printable(hostlist.Compress(m.Nodes) + ": " + m.Reason)
}
