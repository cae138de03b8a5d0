package target

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"fabricbench/collector/hardware"
)

func prepareMPIJob(d *templateData, _ *Output) error {
	d.countNICs()
	// Slurm's node names, from a file that serves both, mean nothing here.
	if d.NodeList.ForAnyWorkload() && d.NodeList.Scope.Target == "" {
		d.Hosts = nil
	}
	if len(d.Hosts) > 0 && len(d.Hosts) < d.Nodes {
		return d.NodeList.Errorf("an MPIJob takes all its nodes from the list, or none; name them all")
	}
	return errors.Join(d.checkHosts(), d.prepareOpenMPI(true))
}

// countNICs leaves RDMAResource set only where a pod should ask for it.
func (d *templateData) countNICs() {
	switch {
	case !d.UsesRDMA():
		d.RDMAResource = ""
	case d.Fabric == hardware.EFA && d.NICs == 0:
		d.RDMAResource = ""
		d.Warn("the pods ask for no EFA devices, because their number is not known; give --nics or --profile")
	case d.NICs == 0:
		d.NICs = 1
	}
}

// UsesRDMA is true unless the job is meant to go without.
func (d *templateData) UsesRDMA() bool { return d.Fabric != hardware.TCP }

// InOneRack reports whether the workers must share a rack: the user says so, or the job is to use NVLink between them
// and fits in one.
func (d *templateData) InOneRack() bool {
	if d.Applied.WorkersOnly {
		return false
	}
	usesNVLink := d.MultiNodeNVLink && d.Nodes > 1 && d.Env["NCCL_MNNVL_ENABLE"] != "0"
	return d.Segment > 0 || usesNVLink && d.Nodes <= hardware.RackNodes
}

// NeedsComputeDomain reports whether the workers need IMEX. NCCL fails without it on nodes of one NVLink domain.
func (d *templateData) NeedsComputeDomain() bool { return d.MultiNodeNVLink || d.Segment > 0 }

// Vendor is the make of the GPUs.
func (d *templateData) Vendor() string {
	return cmp.Or(hardware.Find(d.GPU).Vendor(), d.Workload.Vendor, hardware.NVIDIA)
}

// Capabilities are those that a rank's container needs beyond the usual.
func (d *templateData) Capabilities() (capabilities []string) {
	if d.UsesRDMA() {
		capabilities = append(capabilities, "IPC_LOCK")
	}
	if d.Requires("profiling") {
		capabilities = append(capabilities, "SYS_ADMIN")
	}
	return capabilities
}

var (
	dollars     = regexp.MustCompile(`\$\$+|\$\([^)]*\)`)
	podVariable = regexp.MustCompile(`^\$\([A-Z_]\w*\)$`)
)

// unexpand escapes what Kubernetes would change in a container's command: it halves "$$" and replaces
// "$(NAME)". It leaves any other "$(…)" whole, and the pod has no variable that starts in lower case.
func unexpand(text string) string {
	return dollars.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") || podVariable.MatchString(match) {
			return strings.ReplaceAll(match, "$", "$$")
		}
		return match
	})
}
