package fleet

import (
	"slices"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
)

// Job is a job as a Fleet takes it.
type Job struct {
	Source
	Hosts   []string
	Redated bool // it was dated in the future, so it may have run at any time before it was read
	// Verdicts are those of the Runs. There are none for a job in which something failed.
	Verdicts []result.Verdict
	*Evidence
}

// Evidence is what a job says of its nodes, whatever its figures are compared with. It is stored with the job, so
// that no probe or table has to be read again. Most jobs of one kind have the same.
type Evidence struct {
	Cluster   string `json:"cluster,omitempty"`
	Target    string `json:"target,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	IsTest    bool   `json:"test,omitempty"` // a benchmark or a sweep, and not a user's program
	IsSweep   bool   `json:"sweep,omitempty"`
	// Unlisted is set if the log does not list the job's nodes, so that only those are known which it mentions.
	Unlisted bool `json:"unlisted,omitempty"`
	// Foreign are the names among the job's hosts that are no node's, such as a peer's address or a pod's name.
	Foreign []string `json:"foreign,omitempty"`

	Runs    []Run          `json:"runs,omitempty"` // the complete ones of the last attempt
	Failure *Failure       `json:"failure,omitempty"`
	Nodes   []NodeEvidence `json:"nodes,omitempty"`
}

// Run is a benchmark's run whose verdict holds for all its nodes.
type Run struct {
	Test
	Hosts []string `json:"hosts,omitempty"` // unless it ran on all the job's
	// EachGPU is set if each node has its own results, to which the verdict only adds the reference.
	EachGPU bool `json:"each_gpu,omitempty"`
}

// Failure is the root cause of a job's failure, if hardware can cause it.
type Failure struct {
	Code     string   `json:"code"`
	Evidence string   `json:"evidence"`
	Named    []string `json:"named,omitempty"` // the nodes that the log points at
	Ranks    []int    `json:"ranks,omitempty"`
	// MayBeProgram is set if a bug in a user's program can look the same.
	MayBeProgram bool `json:"may_be_program,omitempty"`
	Test         Test `json:"test,omitzero"` // of a benchmark
}

// NodeEvidence is what a job says of one node in particular.
type NodeEvidence struct {
	Host string `json:"host"`
	Place
	// Tested is set if the job has a result for this node, even one that decides nothing.
	Tested bool `json:"tested,omitempty"`
	// Swept is set if a sweep that had the node has finished, whatever came of it.
	Swept  bool   `json:"swept,omitempty"`
	Passed []Test `json:"passed,omitempty"`
	// Completed are the tests that went without an error, and had nothing to compare their speed with.
	Completed []Test `json:"completed,omitempty"`
	// MetReference is set if it has not only passed beside its peers, but also by a reference from outside.
	MetReference bool    `json:"met_reference,omitempty"`
	Retested     bool    `json:"retested,omitempty"`
	Faults       []Fault `json:"faults,omitempty"`
	Probe        *Probe  `json:"probe,omitempty"`
	// BurnInSeconds is the length of the burn-in that it has passed, if any.
	BurnInSeconds float64 `json:"burn_in_s,omitempty"`
}

// EvidenceOf returns what a job says of its nodes. The job must have its rows and its probes, and hosts are all
// those that it names.
func EvidenceOf(job *result.Job, hosts []string) *Evidence {
	d := draft{job: job, places: map[string]int{}}
	d.Evidence = &Evidence{
		Cluster: job.Cluster, Target: job.Target, Simulated: job.Simulated,
		IsTest: isTest(job), IsSweep: job.Sweep != nil,
	}
	d.chooseHosts(hosts)
	d.addProbes()
	switch {
	case d.IsSweep:
		d.addSweep()
	case d.IsTest:
		d.addBenchmark()
	default:
		d.Failure = failureOf(job, false)
	}
	return d.Evidence
}

// JobOf returns a job that has been judged as a Fleet takes it.
func JobOf(job *result.Job, hosts []string, evidence *Evidence) *Job {
	taken := &Job{
		Source: Source{Job: job.ID, Path: job.Path, Time: job.Date().UTC().Truncate(time.Second)},
		Hosts:  hosts, Redated: !job.Redated.IsZero(), Evidence: evidence,
	}
	for _, run := range job.Runs {
		if run.Judgement != nil && job.Verdict.Sound() {
			taken.Verdicts = append(taken.Verdicts, run.Judgement.Verdict)
		}
	}
	return taken
}

// draft is Evidence while it is taken from a job.
type draft struct {
	*Evidence
	job    *result.Job
	hosts  []string       // without the Foreign
	places map[string]int // in Nodes, by short name
}

// node returns the evidence of a node, and adds it if there is none. It is valid until the next call.
func (d *draft) node(host string) *NodeEvidence {
	at, known := d.places[shortName(host)]
	if !known {
		at = len(d.Nodes)
		d.places[shortName(host)] = at
		d.Nodes = append(d.Nodes, NodeEvidence{Host: host})
	}
	return &d.Nodes[at]
}

// chooseHosts sorts the names in a job's log into nodes and others. The scheduler's list decides, if there is one.
func (d *draft) chooseHosts(hosts []string) {
	job, listed := d.job, map[string]bool{}
	if job.NodeList != "" {
		names, _ := hostlist.Expand(job.NodeList) // none, if it is no host list
		for _, name := range names {
			listed[shortName(name)] = true
		}
	}
	seen := map[string]bool{}
	for _, host := range hosts {
		switch short := shortName(host); {
		case len(listed) > 0 && !listed[short], len(listed) == 0 && isAddress(host):
			d.Foreign = append(d.Foreign, host)
		case !seen[short]:
			seen[short] = true
			d.hosts = append(d.hosts, host)
		}
	}
	listsRanks := slices.ContainsFunc(job.Runs, func(run result.Run) bool {
		return run.Devices != nil || run.GPUs != nil
	})
	d.Unlisted = len(listed) == 0 && !listsRanks && (job.NCCL == nil || job.NCCL.Hosts == "")
}

// isNode reports whether a name from the log is that of one of the job's nodes.
func (d *draft) isNode(host string) bool { return host != "" && !slices.Contains(d.Foreign, host) }
