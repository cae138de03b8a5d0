package result

import (
	"slices"
	"time"
)

// Sweep is what a search for bad nodes has tested and concluded, as of its last finished pass.
type Sweep struct {
	Summary    string `json:"summary"`
	Finished   bool   `json:"finished"`
	Acceptance bool   `json:"acceptance,omitempty"`
	// Rounds counts the passes that test pairs of nodes over their NICs.
	Rounds int `json:"rounds"`

	BadNodes       []string `json:"bad_nodes"`
	HealthyNodes   []string `json:"healthy_nodes"`
	UndecidedNodes []string `json:"undecided_nodes"`
	UntestedNodes  []string `json:"untested_nodes"`
	BadSwitches    []string `json:"bad_switches"`
	// BadDomains are the NVLink domains with a fault that no tray explains.
	BadDomains []string `json:"bad_domains,omitempty"`
	// NVLinkUntested are the healthy nodes whose NVLink to other nodes was not tested, though they seem to have one.
	NVLinkUntested []string `json:"nvlink_untested_nodes,omitempty"`
	// Exclude is what jobs should avoid: the bad and the undecided nodes, and those behind a bad switch.
	Exclude []string `json:"exclude"`

	Nodes  []SweepNode `json:"nodes"`
	Passes []SweepPass `json:"passes"`
	Steps  []SweepStep `json:"steps"`

	// These are of an acceptance or a burn-in.
	BurnIn    *BurnIn      `json:"burn_in,omitempty"`
	Criteria  []Criterion  `json:"criteria,omitempty"`
	Faults    []TimedFault `json:"faults,omitempty"`
	NotTested []Omission   `json:"not_tested,omitempty"`
}

// SweepFile is what a sweep's driver leaves for the collector, as sweep.json in the folder that its log names.
type SweepFile struct {
	Schema    int       `json:"schema"`
	Verdict   Verdict   `json:"verdict"`
	Simulated bool      `json:"simulated,omitempty"`
	Findings  []Finding `json:"findings"`
	Sweep
}

// SweepNode is the conclusion about one node.
type SweepNode struct {
	Host   string    `json:"host"`
	Switch string    `json:"switch,omitempty"` // its leaf
	Domain string    `json:"domain,omitempty"` // its NVLink domain
	Tray   string    `json:"tray,omitempty"`   // its place in the rack, as its probe gives it
	GPU    string    `json:"gpu,omitempty"`
	State  NodeState `json:"state"`
	Code   string    `json:"code,omitempty"`   // of a bad node's finding
	Reason string    `json:"reason,omitempty"` // unless it is healthy
	NICs   []string  `json:"nics,omitempty"`   // those at fault
	// Passed are the parts that it has shown to work. Failed is the part that makes it bad; it is empty if a probe or
	// the scheduler has found the fault.
	Passed []NodePart `json:"passed,omitempty"`
	Failed NodePart   `json:"failed,omitempty"`
	// Percent is its best pair's bandwidth as a share of the peers'; for a bad node, that of the step that shows its
	// fault.
	Percent float64 `json:"percent,omitempty"`
	// Retested is set for a node that a retest was asked for, and not for its partners. If it is healthy, users' jobs
	// that have failed on it before no longer count.
	Retested bool `json:"retested,omitempty"`
	// Load is set in an acceptance or a burn-in.
	Load NodeLoad `json:"load,omitzero"`
	// From a database: how many sweeps up to this one have tested it, and how many found it bad.
	Sweeps   int `json:"sweeps,omitempty"`
	TimesBad int `json:"times_bad,omitempty"`
}

// NodePart is what one kind of a sweep's steps tests of a node.
type NodePart string

// The parts.
const (
	PartGPU    NodePart = "gpu"    // its GPUs and the links among them: the node by itself
	PartNIC    NodePart = "nic"    // its rails: pairs over the network
	PartNVLink NodePart = "nvlink" // its NVLink to the other nodes of its domain
	PartScale  NodePart = "scale"  // what shows only in a run on many nodes over the network

)

// NodeState is what a sweep concludes about a node.
type NodeState string

// The states.
const (
	NodeHealthy   NodeState = "healthy"
	NodeBad       NodeState = "bad"
	NodeUndecided NodeState = "undecided"
	NodeUntested  NodeState = "untested"
)

// SweepPass is steps that ran at once.
type SweepPass struct {
	Name    string  `json:"name"` // "alone", "round 1", "confirmation"
	Purpose string  `json:"purpose"`
	Steps   int     `json:"steps"`
	Failed  int     `json:"failed"`
	Seconds float64 `json:"duration_s"`
}

// SweepStep is one benchmark on some of a sweep's nodes.
type SweepStep struct {
	Pass   string    `json:"pass"`
	Test   SweepTest `json:"test"`
	Hosts  []string  `json:"hosts"`
	Rail   string    `json:"rail,omitempty"`   // the first host's NIC
	Domain string    `json:"domain,omitempty"` // set if the step is meant to run over that domain's NVLink
	// Workload is set for a step that runs another than the sweep's own collectives, such as gpu-burn.
	Workload string      `json:"workload,omitempty"`
	Outcome  StepOutcome `json:"outcome"`
	BusBW    float64     `json:"busbw_GBps,omitempty"` // at the largest size
	Percent  float64     `json:"percent,omitempty"`    // of its peers'
	// SlowestRail is a pair's second figure, from a run in which each GPU sends through its own NIC alone.
	SlowestRail float64 `json:"slowest_rail_GBps,omitempty"`
	// OverNICs is set if NCCL's log shows that a step in a domain has sent through the network.
	OverNICs bool `json:"over_nics,omitempty"`
	// Baseline is the verdict against a reference from outside the sweep, and Shortfall explains any but a pass.
	Baseline  Verdict  `json:"baseline,omitempty"`
	Shortfall string   `json:"shortfall,omitempty"`
	Log       string   `json:"log"` // from the folder of the job's log
	Line      int      `json:"line,omitempty"`
	Diagnosis *Finding `json:"diagnosis,omitempty"`
}

// SweepTest is a kind of step.
type SweepTest string

// The tests.
const (
	TestAlone  SweepTest = "alone"
	TestPair   SweepTest = "pair"
	TestAcross SweepTest = "across" // a pair of good nodes, to test the uplinks between them
	TestRail   SweepTest = "rail"   // a pair, through one NIC
	TestAll    SweepTest = "all"
	TestNVLink SweepTest = "nvlink" // a pair of one domain, over NVLink
	TestDomain SweepTest = "domain" // all good nodes of one domain, over NVLink
	TestSubset SweepTest = "subset" // some nodes of a failed run on all nodes or on a domain, to bisect it
	// TestWorkload is one node's result in a GPU workload, which may have run on others in the same step.
	TestWorkload SweepTest = "workload"
	TestBurnIn   SweepTest = "burn-in" // a collective of a burn-in; only those that have failed are kept
	// TestThreshold is an acceptance's run in the shape of one of the site's thresholds.
	TestThreshold SweepTest = "threshold"
)

// StepOutcome is how a step went.
type StepOutcome string

// The outcomes.
const (
	StepGood      StepOutcome = "good"
	StepSlow      StepOutcome = "slow"
	StepCrashed   StepOutcome = "crashed"
	StepHung      StepOutcome = "hung"
	StepWrongData StepOutcome = "wrong-data"
)

// NodeRecord is a node's results in a database's sweeps.
type NodeRecord struct {
	Host       string    `json:"host"`
	Cluster    string    `json:"cluster,omitempty"`
	Sweeps     int       `json:"sweeps"`
	TimesBad   int       `json:"times_bad"`
	LastBad    time.Time `json:"last_bad"`
	LastReason string    `json:"last_reason"`
	Simulated  bool      `json:"simulated,omitempty"`
}

// AcceptanceWord starts the summary of an acceptance.
func AcceptanceWord(verdict Verdict) string {
	if verdict == Pass {
		return "accepted: "
	}
	return "not accepted: "
}

// Overrule replaces the summary of a sweep that has found nothing itself, when its job fails for another reason.
func (s *Sweep) Overrule(verdict Verdict, reason string) {
	s.Summary = reason + "; no node is accused"
	if s.Criteria != nil {
		s.Criteria = append(slices.Clip(s.Criteria), OtherCriterion(reason))
	}
	if s.Acceptance {
		s.Summary = AcceptanceWord(verdict) + s.Summary
	}
}

// DomainBandwidths returns, by NVLink domain, the bandwidths of its pairs without a bad node, and that of the last run
// on all its good nodes. That of a step that failed is 0.
func (s *Sweep) DomainBandwidths() (pairs map[string][]float64, whole map[string]float64) {
	pairs, whole = map[string][]float64{}, map[string]float64{}
	isBad := func(host string) bool { return slices.Contains(s.BadNodes, host) }
	for _, step := range s.Steps {
		switch {
		case step.Test == TestNVLink && !slices.ContainsFunc(step.Hosts, isBad):
			pairs[step.Domain] = append(pairs[step.Domain], step.BusBW)
		case step.Test == TestDomain:
			whole[step.Domain] = step.BusBW
		}
	}
	return pairs, whole
}
