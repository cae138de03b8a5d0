package target

import (
	"slices"

	"fabricbench/collector/hardware"
)

// This file decides which parts the shared script has.

// LeavesFiles reports whether the job writes beside its log.
func (d *templateData) LeavesFiles() bool { return d.ProbesNodes() || d.CoreDumps != nil }

// ProbesNodes reports whether the script does that itself. An MPIJob's cannot: its files go with its pods.
func (d *templateData) ProbesNodes() bool { return d.Probe != "" && d.Target != "mpijob" }

// AsksNodes reports whether the script needs each_node.
func (d *templateData) AsksNodes() bool {
	return d.LeavesFiles() || len(d.HostFiles) > 0 || d.Items != ""
}

// Requires reports whether the workload named a need.
func (d *templateData) Requires(need string) bool { return slices.Contains(d.Needs, need) }

// KeepsMPIOnTCP reports whether the tasks keep MPI off the RDMA NICs, because it only starts the ranks. EFA's
// images have settings of their own.
func (d *templateData) KeepsMPIOnTCP() bool {
	return d.Workload.Launch.Bootstrap == "mpi" && d.InContainer && d.Fabric != hardware.EFA
}

// NeedsInterface returns "mpi" or "gloo" if the tasks must choose that library's network interface, and else "".
func (d *templateData) NeedsInterface() string {
	switch {
	case d.KeepsMPIOnTCP() && !d.SetsAny("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"):
		return "mpi"
	case d.Workload.Launch.Bootstrap == "gloo" && d.Nodes > 1 && !d.SetsAny("GLOO_SOCKET_IFNAME"):
		return "gloo"
	}
	return ""
}

// PrefersMPIBuild reports whether a task runs PROGRAM_mpi in place of PROGRAM, where both exist.
func (d *templateData) PrefersMPIBuild() bool {
	return d.Workload.Launch.Rendezvous == "mpi" && d.MPI != "none"
}

// TaskLibraries names the files of targets/lib whose functions the task calls, apart from those for core dumps.
func (d *templateData) TaskLibraries() (names []string) {
	if library := d.NeedsInterface(); library != "" {
		names = append(names, "interface", "interface_"+library)
	}
	if d.PrefersMPIBuild() {
		names = append(names, "mpi_build")
	}
	if d.TaskLibrary != "" {
		names = append(names, d.TaskLibrary)
	}
	return names
}
