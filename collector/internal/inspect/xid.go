package inspect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

// remedy is what an Xid calls for, by NVIDIA's catalog.
type remedy int

const (
	noRemedy remedy = iota // also for a number that is not listed here
	restartProgram
	resetGPU
	rebootNode
)

func remedyOf(xid result.Xid) remedy {
	switch xid.Code {
	case 8, 11, 13, 25, 31, 32, 39, 40, 41, 43, 45, 68, 69, 70, 71, 72, 94:
		return restartProgram
	case 46, 48, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158:
		return resetGPU
	case 79, 151:
		return rebootNode
	case 144, 145, 146, 147, 148, 149, 150: // NVLink 5 says whether it has recovered
		if !strings.Contains(xid.Text, "Nonfatal") {
			return resetGPU
		}
	case 154: // "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"
		switch _, action, _ := strings.Cut(xid.Text, " to "); {
		case strings.Contains(action, "Reboot"):
			return rebootNode
		case !strings.Contains(action, "(None)"):
			return resetGPU
		}
	}
	return noRemedy
}

// IsProgramsXid reports whether a line of the kernel's log has an Xid that a bug in a program gives, such as a bad
// address. The line reads like "NVRM: Xid (PCI:0000:1b:00): 31, pid=7".
func IsProgramsXid(line string) bool {
	_, xid, _ := strings.Cut(line, "NVRM: Xid")
	_, xid, _ = strings.Cut(xid, "): ")
	number, _, _ := strings.Cut(xid, ",")
	code, _ := strconv.Atoi(number) // 0 is no Xid
	return code != containedECC && remedyOf(result.Xid{Code: code}) == restartProgram
}

// containedECC is the Xid of a memory error that has ended only one program. The program did not cause it.
const containedECC = 94

// xidFault returns the fault of an Xid. It is fatal if the Xid calls for a reset or more, unless the driver says that
// its GPU needs nothing.
func xidFault(t *result.Topology, xid result.Xid, when string) fault {
	name, isRecovered := "the GPU at "+xid.PCIBusID, false
	if i := slices.IndexFunc(t.GPUs, func(gpu result.GPU) bool { return gpu.PCIBusID == xid.PCIBusID }); i >= 0 {
		name = fmt.Sprintf("GPU %d (%s)", t.GPUs[i].Index, xid.PCIBusID)
		isRecovered = t.GPUs[i].RecoveryAction == result.NoRecovery
	}
	f := fault{
		cause: gpuXid, kind: strconv.Itoa(xid.Code), device: xid.PCIBusID,
		evidence: strings.TrimSuffix(fmt.Sprintf("%s logged Xid %d %s: %s", name, xid.Code, when, xid.Text), ": "),
	}
	f.isNVLink = xid.Code == 74 || 144 <= xid.Code && xid.Code <= 150
	switch remedy := remedyOf(xid); {
	case remedy == restartProgram:
		f.cause = programFault
	case remedy >= resetGPU && !isRecovered:
		return f.asFatal()
	}
	return f
}

// xidsSinceBoot returns the Xids that call for a reset or a reboot. The former only warn, since a reset leaves the
// kernel's log as it is.
func xidsSinceBoot(t *result.Topology) (faults []fault) {
	for _, xid := range t.Xids {
		if remedy := remedyOf(xid); remedy >= resetGPU {
			f := xidFault(t, xid, "since boot")
			f.serious, f.fatal = f.serious && remedy == rebootNode, false
			faults = append(faults, f)
		}
	}
	return faults
}
