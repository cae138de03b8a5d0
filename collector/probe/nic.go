package probe

import (
	"context"
	"path"
	"strings"

	"fabricbench/collector/result"
)

// portCounters are the files of a port that count errors. Each driver has some of them.
var portCounters = [...]string{
	"counters/link_downed", "counters/link_error_recovery", "counters/symbol_error", "counters/port_rcv_errors",
	"counters/local_link_integrity_errors", "counters/excessive_buffer_overrun_errors", "counters/port_xmit_discards",
	// mlx5
	"hw_counters/local_ack_timeout_err", "hw_counters/packet_seq_err", "hw_counters/req_transport_retries_exceeded",
	"hw_counters/rnr_nak_retry_err",
	// EFA
	"hw_counters/rx_drops", "hw_counters/retrans_timeout_events", "hw_counters/unresponsive_remote_events",
	"hw_counters/impaired_remote_conn_events", "hw_counters/rdma_read_wr_err", "hw_counters/rdma_write_wr_err",
}

// ReadPorts reads only the RDMA ports of the node whose "/" is root.
func ReadPorts(ctx context.Context, root string) []result.NIC {
	return waitForPorts(ctx, prober{root: dir(root), readLimit: deviceLimit}.startPorts())
}

func waitForPorts(ctx context.Context, reads []*asyncRead[result.NIC]) []result.NIC {
	nics := []result.NIC{}
	for _, read := range reads {
		nic, hung := read.wait(ctx)
		if hung {
			nic.Fault = result.Unresponsive
		}
		nics = append(nics, nic)
	}
	return nics
}

// startPorts starts a read of each port. They are separate, since most of a port's files ask the card's firmware.
func (p prober) startPorts() (ports []*asyncRead[result.NIC]) {
	devices := p.root.sub("sys/class/infiniband")
	for _, name := range devices.list(".") {
		device := devices.sub(name)
		for _, number := range device.list("ports") {
			port := rdmaPort{device, device.sub("ports").sub(number), p.root.sub("sys/class/net")}
			nic := result.NIC{Name: name, Port: orZero(parseCount(number))}
			if address := device.linkName("device"); strings.Contains(address, ":") {
				nic.PCIBusID = address
			}
			read := readAsync(p.readLimit, nic, port.identify, port.readState, p.readNICLink, port.readErrors)
			ports = append(ports, read)
		}
	}
	return ports
}

func (p prober) readNICLink(nic *result.NIC) {
	if nic.PCIBusID != "" {
		nic.PCIe, nic.NUMANode = p.link(nic.PCIBusID), p.pciDevice(nic.PCIBusID).number("numa_node")
	}
}

// rdmaPort is the directories that describe one port.
type rdmaPort struct{ device, port, interfaces dir }

func (r rdmaPort) identify(nic *result.NIC) {
	switch layer := r.port.text("link_layer"); {
	case r.device.text("device/vendor") == vendorAmazon:
		nic.Fabric = "efa"
	case layer == "InfiniBand":
		nic.Fabric = "infiniband"
	case layer == "Ethernet":
		nic.Fabric = "roce"
	}
	nic.Board = r.device.text("board_id")
	// EFA has neither, and says so with zeros.
	if firmware := r.device.text("fw_ver"); strings.Trim(firmware, "0.") != "" {
		nic.Firmware = firmware
	}
	if guid := r.device.text("node_guid"); strings.Trim(guid, "0:") != "" {
		nic.GUID = guid
	}
}

func (r rdmaPort) readState(nic *result.NIC) {
	_, nic.State, _ = strings.Cut(r.port.text("state"), ": ") // "4: ACTIVE"
	if nic.State != "DOWN" {                                  // without a link the rate is a placeholder
		nic.RateGbps = leadingNumber(r.port.text("rate"))
	}
}

func (r rdmaPort) readErrors(nic *result.NIC) {
	for _, file := range portCounters {
		addCounter(&nic.Errors, path.Base(file), r.port.number(file))
	}
	if nic.Fabric != "roce" {
		return
	}
	// Ethernet counts its flaps on the network interface.
	for _, netdev := range r.netdevs() {
		addCounter(&nic.Errors, "carrier_down_count", netdev.number("carrier_down_count"))
		nic.WasUp = nic.WasUp || nic.State == "DOWN" && orZero(netdev.number("carrier_up_count")) > 0
	}
}

// netdevs returns the interfaces of the port's card, or the one on which a software device runs.
func (r rdmaPort) netdevs() (netdevs []dir) {
	if parent := r.device.text("parent"); parent != "" {
		return []dir{r.interfaces.sub(parent)}
	}
	for _, name := range r.device.list("device/net") {
		netdevs = append(netdevs, r.device.sub("device/net").sub(name))
	}
	return netdevs
}
