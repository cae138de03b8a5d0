package result

import (
	"fmt"
	"slices"
)

// NVLinkDomain names the set of GPUs that NVLink joins this one to across nodes, as Kubernetes' label
// nvidia.com/gpu.clique does: the cluster's UUID, a dot and the clique. It is "" for a GPU that is in none.
func (g GPU) NVLinkDomain() string {
	if g.ClusterUUID == "" || g.CliqueID == nil {
		return ""
	}
	return fmt.Sprintf("%s.%d", g.ClusterUUID, *g.CliqueID)
}

// NVLinkDomains returns those of the node's GPUs, each once. A sound tray has one.
func (t *Topology) NVLinkDomains() (domains []string) {
	for _, gpu := range t.GPUs {
		if domain := gpu.NVLinkDomain(); domain != "" && !slices.Contains(domains, domain) {
			domains = append(domains, domain)
		}
	}
	return domains
}

// NVLinkDomain returns the node's domain. It is "" if the GPUs are in none or in several, and for a nil probe.
func (t *Topology) NVLinkDomain() string {
	if t != nil {
		if domains := t.NVLinkDomains(); len(domains) == 1 {
			return domains[0]
		}
	}
	return ""
}

// FabricHealth is what the driver says of a GPU's way through the NVLink switches.
type FabricHealth struct {
	Mask     uint32   `json:"mask"`               // NVML's own; 0xaa is healthy
	Summary  string   `json:"summary,omitempty"`  // FabricHealthy, unhealthy or limited capacity; from driver 580 on
	Problems []string `json:"problems,omitempty"` // the faults that the mask shows
	Recovery []string `json:"recovery,omitempty"` // the recoveries that it shows to be in progress
}

// FabricHealthy is the summary of a fabric without a fault.
const FabricHealthy = "healthy"

// Tray is a node's place in an NVLink rack.
type Tray struct {
	Chassis string `json:"chassis"` // the rack's serial number
	Slot    int    `json:"slot"`    // among all trays, those of switches too
	Index   int    `json:"index"`   // among the compute trays
}

// String names the tray for someone who must find it.
func (t Tray) String() string {
	return fmt.Sprintf("tray %d in slot %d of chassis %s", t.Index, t.Slot, t.Chassis)
}

// IMEX is the daemon through which the nodes of an NVLink domain share GPU memory, as one node sees it.
type IMEX struct {
	// State is that of this node's daemon: IMEXReady or another of its own words, IMEXNotRunning, or Unresponsive.
	State    string   `json:"state,omitempty"`
	Domain   string   `json:"domain_state,omitempty"` // UP, DEGRADED or DOWN
	Members  []string `json:"members,omitempty"`      // their addresses, in the configured order
	Self     string   `json:"self,omitempty"`         // this node among them
	Channels int      `json:"channels"`               // the devices that the probe sees; a job needs one
	// NotConnected says, for each member to which this node has no connection, why.
	NotConnected map[string]string `json:"not_connected,omitempty"`
}

// Two states of IMEX's daemon.
const (
	IMEXReady      = "READY"
	IMEXNotRunning = "not running"
)
