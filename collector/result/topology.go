package result

import "time"

// Topology is what one probe saw of one node; its JSON form is what `probe --format json` prints.
// What the node would not say is nil or empty, which is no fault.
type Topology struct {
	Schema  int       `json:"schema"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	BootID  string    `json:"boot_id,omitempty"` // counters compare only within one boot
	Kernel  string    `json:"kernel,omitempty"`
	Product string    `json:"product,omitempty"`
	Serial  string    `json:"serial,omitempty"`

	Driver string `json:"driver,omitempty"`
	CUDA   string `json:"cuda,omitempty"` // the newest that the driver runs

	GPUs []GPU `json:"gpus"`
	NICs []NIC `json:"nics"`

	GDRDrv     bool   `json:"gdrdrv"`                // GDRCopy's module is loaded
	PeerMemory string `json:"peer_memory,omitempty"` // the loaded module that maps GPU memory for NICs
	// MemlockBytes is the probe's own hard limit, which a task can raise itself to; Unlimited, or nil if unknown.
	MemlockBytes        *int64 `json:"memlock_bytes,omitempty"`
	NVSwitches          int    `json:"nvswitches,omitempty"`
	FabricManager       *bool  `json:"fabric_manager,omitempty"`       // whether it runs, where that can be seen
	ProfilingRestricted *bool  `json:"profiling_restricted,omitempty"` // to root

	Notes []string `json:"notes,omitempty"` // what could not be read, and why
}

// Unlimited is the value of a limit that is not set.
const Unlimited = -1

// GPU is one of a node's GPUs.
type GPU struct {
	Index    int    `json:"index"`
	UUID     string `json:"uuid"`
	Name     string `json:"name"`
	PCIBusID string `json:"pci_bus_id"`
	Vendor   string `json:"vendor"` // nvidia or amd
	Serial   string `json:"serial,omitempty"`
}

// NIC is one port of an RDMA or EFA device.
type NIC struct {
	Name     string  `json:"name"` // such as mlx5_0
	Port     int     `json:"port"`
	PCIBusID string  `json:"pci_bus_id,omitempty"`
	Fabric   string  `json:"fabric"` // infiniband, roce or efa
	State    string  `json:"state"`  // ACTIVE, DOWN, INIT or ARMED
	RateGbps float64 `json:"rate_Gbps,omitempty"`
	Firmware string  `json:"firmware,omitempty"`
}

// Node is a node as a job's probes saw it.
type Node struct {
	Host   string    `json:"host"`
	File   string    `json:"file"` // of its probes, from the log's folder
	Before *Topology `json:"before,omitempty"`
	After  *Topology `json:"after,omitempty"`
}

// Latest returns the last of the node's probes.
func (n Node) Latest() *Topology {
	if n.After != nil {
		return n.After
	}
	return n.Before
}
