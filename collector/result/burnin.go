package result

import "time"

// BurnIn is how long a sweep has kept its nodes under load, and with what.
type BurnIn struct {
	Started      time.Time `json:"started,omitzero"` // zero until the sweep's own passes are over
	AskedSeconds float64   `json:"asked_s"`
	Seconds      float64   `json:"duration_s"`
	Loads        []string  `json:"loads"` // those that have run, such as ring and gpu-burn
	Rounds       int       `json:"rounds"`
	Steps        int       `json:"steps"`
	Probes       int       `json:"probes"` // of every node
}

// NodeLoad is the worst that one node has shown in a burn-in or an acceptance. What was not measured is zero.
type NodeLoad struct {
	Seconds float64 `json:"duration_s,omitempty"` // in the steps of a burn-in
	// NetworkPercent is the bandwidth of its worst stretch, and GPUPercent the speed of its slowest GPU in gpu-burn.
	// Both are shares of the peers'.
	NetworkPercent float64 `json:"worst_network_percent,omitempty"`
	GPUPercent     float64 `json:"slowest_gpu_percent,omitempty"`
	TemperatureC   int     `json:"hottest_gpu_C,omitempty"`
}

// TimedFault is the first time that a node has missed a criterion.
type TimedFault struct {
	Host      string        `json:"host"`
	Criterion CriterionCode `json:"criterion"`
	Part      NodePart      `json:"part,omitempty"`
	Workload  string        `json:"workload,omitempty"` // the GPU workload that has shown it
	Device    string        `json:"device,omitempty"`   // a port's label, or a GPU such as "GPU 5"
	Evidence  string        `json:"evidence"`
	// Undecided is set if the fault may not be the node's own, as when its neighbours have it too.
	Undecided bool `json:"undecided,omitempty"`
	// It began between these times. BeganAfter is zero for a fault that was there from the start.
	BeganAfter time.Time `json:"began_after,omitzero"`
	FirstSeen  time.Time `json:"first_seen"`
	Logs       []string  `json:"logs,omitempty"` // of the steps that show it, from the folder of the job's log
}

// Period says when the fault began: "between 2026-12-30 14:02:10 and 14:03:10 UTC".
func (f *TimedFault) Period() string {
	after, seen := f.BeganAfter.UTC(), f.FirstSeen.UTC()
	switch {
	case after.IsZero():
		return "before " + seen.Format(time.DateTime) + " UTC"
	case after.YearDay() == seen.YearDay():
		return "between " + after.Format(time.DateTime) + " and " + seen.Format(time.TimeOnly) + " UTC"
	}
	return "between " + after.Format(time.DateTime) + " and " + seen.Format(time.DateTime) + " UTC"
}

// Criterion is one condition of an acceptance or a burn-in. Its limit and its figure are worded for a reader.
type Criterion struct {
	Code   CriterionCode   `json:"code"`
	Name   string          `json:"name"`
	Limit  string          `json:"limit"`
	Figure string          `json:"figure"` // the worst that was measured
	Result CriterionResult `json:"result"`
	Nodes  []string        `json:"nodes,omitempty"` // those that have missed it
}

// OtherCriterion returns the missed criterion that stands for a failure which none of the others covers.
func OtherCriterion(reason string) Criterion {
	return Criterion{Code: CriterionOther, Name: "Other errors", Limit: "none", Figure: reason, Result: CriterionMissed}
}

// CriterionCode is a kind of criterion. That of a GPU workload is the workload's name.
type CriterionCode string

// The codes.
const (
	CriterionNodes      CriterionCode = "nodes"
	CriterionInventory  CriterionCode = "inventory"
	CriterionSteps      CriterionCode = "steps" // of one of the sweep's own tests
	CriterionCollective CriterionCode = "collective"
	CriterionThreshold  CriterionCode = "threshold"
	CriterionDuration   CriterionCode = "duration"
	CriterionStability  CriterionCode = "stability"
	CriterionStretch    CriterionCode = "worst-stretch"
	CriterionGPUSpeed   CriterionCode = "gpu-speed"
	CriterionOther      CriterionCode = "other"

	CriterionLinkDrops      CriterionCode = "link-drops"
	CriterionLinkErrors     CriterionCode = "link-errors"
	CriterionSymbolErrors   CriterionCode = "symbol-errors"
	CriterionLinkRecoveries CriterionCode = "link-recoveries"
	CriterionReceiveErrors  CriterionCode = "receive-errors"
	CriterionAckTimeouts    CriterionCode = "ack-timeouts"
	CriterionDiscards       CriterionCode = "discards"
	CriterionBitErrors      CriterionCode = "nvlink-bit-errors"
	CriterionMemory         CriterionCode = "gpu-memory"
	CriterionThrottling     CriterionCode = "throttling"
	CriterionXids           CriterionCode = "xids"
	CriterionHardware       CriterionCode = "hardware"
)

// CriterionResult says whether a criterion was met.
type CriterionResult string

// The results. A warning does not fail the job.
const (
	CriterionMet       CriterionResult = "pass"
	CriterionWarning   CriterionResult = "warning"
	CriterionMissed    CriterionResult = "failed"
	CriterionNotTested CriterionResult = "untested"
)

// Omission is something that an acceptance or a burn-in has not tested.
type Omission struct {
	What  string   `json:"what"`
	Why   string   `json:"why"`
	Nodes []string `json:"nodes,omitempty"` // nil if it holds for all
}
