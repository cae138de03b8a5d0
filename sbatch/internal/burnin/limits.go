package burnin

import (
	"time"

	"fabricbench/collector/result"
)

// limit is a criterion that the probes decide.
type limit struct {
	code result.CriterionCode
	name string
	text string // the limit, for a reader

	most   float64
	per    time.Duration // 0 if the counter may not rise at all
	format string        // of the worst figure

	counters []string // of a compute port
	// warns is set for what congestion or a peer can also cause, so that it fails no node.
	warns bool
	// lacking says why the probes may not show it.
	lacking string
}

const (
	noCounters = "the probe found no compute port with these counters"
	noNVML     = "the GPUs' driver did not report it to the probe"
)

// retryCounter counts sends that the receiver was not ready for, so it also rises when a partner fails.
const retryCounter = "rnr_nak_retry_err"

// portLimits are those of NVIDIA's NVSentinel. Its rates per second are taken over a minute.
var portLimits = []limit{
	{
		code: result.CriterionLinkDrops, name: "Links that drop", text: "none", format: "%.0f",
		counters: []string{"link_downed", "carrier_down_count"}, lacking: noCounters,
	},
	{
		code: result.CriterionLinkErrors, name: "Integrity, overrun, RNR errors", text: "none", format: "%.0f",
		counters: []string{"local_link_integrity_errors", "excessive_buffer_overrun_errors", retryCounter},
		lacking:  noCounters,
	},
	{
		code: result.CriterionSymbolErrors, name: "Symbol errors", text: "120 in any hour", format: "%.0f",
		counters: []string{"symbol_error"}, most: 120, per: time.Hour, lacking: noCounters,
	},
	{
		code: result.CriterionLinkRecoveries, name: "Link recoveries", text: "5 a minute", format: "%.0f",
		counters: []string{"link_error_recovery"}, most: 5, per: time.Minute, warns: true, lacking: noCounters,
	},
	{
		code: result.CriterionReceiveErrors, name: "Receive errors", text: "600 a minute", format: "%.0f",
		counters: []string{"port_rcv_errors"}, most: 600, per: time.Minute, warns: true, lacking: noCounters,
	},
	{
		code: result.CriterionAckTimeouts, name: "ACK timeouts", text: "60 a minute", format: "%.0f",
		counters: []string{"local_ack_timeout_err"}, most: 60, per: time.Minute, warns: true, lacking: noCounters,
	},
	{
		code: result.CriterionDiscards, name: "Discarded packets", text: "6000 a minute", format: "%.0f",
		counters: []string{"port_xmit_discards"}, most: 6000, per: time.Minute, warns: true, lacking: noCounters,
	},
}

var (
	bitErrorLimit = limit{
		code: result.CriterionBitErrors, name: "NVLink bit error rate", text: "1e-12", format: "%g",
		lacking: "only NVLink 5 and later report one",
	}
	memoryLimit = limit{
		code: result.CriterionMemory, name: "Uncorrected ECC, row remaps", text: "none", format: "%.0f",
		lacking: noNVML,
	}
	throttlingLimit = limit{
		code: result.CriterionThrottling, name: "Throttling by heat or brake", text: "6 s in 10 minutes",
		format: "%.1f s", most: 6, per: 10 * time.Minute, lacking: noNVML,
	}
	xidLimit = limit{
		code: result.CriterionXids, name: "Xids that need a reset", text: "none", format: "%.0f",
		lacking: "the probe cannot read the kernel's log",
	}
	hardwareLimit = limit{
		code: result.CriterionHardware, name: "Other faults in a probe", text: "none", format: "%.0f",
		lacking: "there was no hardware to probe",
	}
)

// findingKinds gives the criterion and the part for the codes of the probe's own errors. Any other is of
// CriterionHardware.
var findingKinds = map[string]struct {
	criterion result.CriterionCode
	part      result.NodePart
}{
	"ib-port-down":      {result.CriterionLinkDrops, result.PartNIC},
	"rail-faulty":       {result.CriterionLinkDrops, result.PartNIC},
	"ib-port-slow":      {result.CriterionHardware, result.PartNIC},
	"nic-errors":        {result.CriterionHardware, result.PartNIC},
	"nvlink-down":       {result.CriterionLinkDrops, result.PartGPU},
	"nvlink-bit-errors": {result.CriterionBitErrors, result.PartGPU},
	"gpu-ecc":           {result.CriterionMemory, result.PartGPU},
	"gpu-xid":           {result.CriterionXids, result.PartGPU},
	"gpu-lost":          {result.CriterionHardware, result.PartGPU},
}
