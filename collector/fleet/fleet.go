package fleet

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"slices"
	"time"

	"fabricbench/collector/result"
)

// Version is that of the rules. Raise it when the same evidence would give other states, or a snapshot another form.
const Version = 1

// Fleet is all nodes as the jobs so far have left them.
type Fleet struct {
	saved
	byName  map[string][]*record // by short name
	holders map[string]*record   // by the ids of their parts
	stories map[string][]string  // the hosts whose events are kept, by short name
	events  map[*record][]Event
}

// saved is the part of a Fleet that a snapshot holds.
type saved struct {
	Records []*record
	Usage   usage
	// These go by the id of a part that has been taken out of a node: its open faults, and that node's name.
	Removed    map[string][]Fault
	LastHosts  map[string]string
	Duplicates map[string]bool // the ids that several parts have
}

// record is one node.
type record struct {
	Host, Cluster, Target string
	Place                 Place
	Machine               Machine
	Parts                 []partRecord
	Faults                []Fault
	Tested, Tried         time.Time
	Pass                  pass // the last, unless a fault or a swap has made it void
	Period                int  // its present one in Usage
}

// pass is a test that a node has passed.
type pass struct {
	Source       Source
	Test         Test
	IsRetest     bool
	IsBurnIn     bool
	MetReference bool
}

// New returns a Fleet that has seen no job. It keeps the Story of each node that is named.
func New(stories ...string) *Fleet {
	f := &Fleet{
		byName: map[string][]*record{}, holders: map[string]*record{},
		stories: map[string][]string{}, events: map[*record][]Event{},
	}
	f.Removed, f.LastHosts, f.Duplicates = map[string][]Fault{}, map[string]string{}, map[string]bool{}
	for _, host := range stories {
		f.stories[shortName(host)] = append(f.stories[shortName(host)], host)
	}
	return f
}

// Snapshot returns all that Resume needs to go on from here.
func (f *Fleet) Snapshot() ([]byte, error) {
	f.Usage.dropOld()
	var snapshot bytes.Buffer
	err := gob.NewEncoder(&snapshot).Encode(&f.saved)
	return snapshot.Bytes(), err
}

// Resume returns the Fleet of a snapshot.
func Resume(snapshot []byte) (*Fleet, error) {
	f := New()
	err := gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&f.saved)
	for _, node := range f.Records {
		f.byName[shortName(node.Host)] = append(f.byName[shortName(node.Host)], node)
		for _, part := range node.Parts {
			f.holders[part.ID] = node
		}
	}
	return f, err
}

// recordOf returns the node that a job means by a name, and adds it if it is new. Users' logs name no cluster, so
// they count for the one cluster that has a node of that name. If several have, they count for none of them.
func (f *Fleet) recordOf(cluster, host string) *record {
	short := shortName(host)
	var fitting []*record
	for _, node := range f.byName[short] {
		switch {
		case node.Host == host && node.Cluster == cluster:
			return node
		case isSameHost(node.Host, host) && agree(node.Cluster, cluster):
			fitting = append(fitting, node)
		}
	}
	if len(fitting) == 1 && (fitting[0].Cluster != "" || cluster == "" || len(f.byName[short]) == 1) {
		fitting[0].Cluster = cmp.Or(fitting[0].Cluster, cluster)
		return fitting[0]
	}
	node := &record{Host: host, Cluster: cluster, Period: f.Usage.newPeriod()}
	f.Records, f.byName[short] = append(f.Records, node), append(f.byName[short], node)
	return node
}

// recordsOf returns the nodes among some of a job's hosts, each once.
func (f *Fleet) recordsOf(job *Job, hosts []string) (nodes []*record) {
	for _, host := range hosts {
		if slices.Contains(job.Foreign, host) {
			continue
		}
		// Hosts are sorted, so the name with a domain comes soon after the one without.
		node := f.recordOf(job.Cluster, host)
		if host == shortName(host) || !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Add takes a job. None of those before it may have a later date.
func (f *Fleet) Add(job *Job) {
	job.Source.Simulated = job.Evidence.Simulated
	nodes := f.recordsOf(job, job.Hosts)
	var rising map[*record][]Fault
	if job.Nodes != nil {
		rising = f.updateParts(job)
	}
	if !job.IsTest {
		f.addUsersJob(job, nodes)
	}
	results := f.resultsOf(job, nodes)
	for _, r := range results {
		f.addResult(job, r, rising[r.node])
	}
}

// nodeResult is all that a job says of a node, once its runs have their verdicts.
type nodeResult struct {
	NodeEvidence
	node *record
}

// resultsOf joins a job's evidence of single nodes with what its runs and its failure say of several.
func (f *Fleet) resultsOf(job *Job, nodes []*record) (results []*nodeResult) {
	if job.Nodes == nil && !job.IsTest {
		return nil
	}
	byNode := make(map[*record]*nodeResult, len(nodes))
	of := func(node *record) *nodeResult {
		if byNode[node] == nil {
			byNode[node] = &nodeResult{node: node}
			results = append(results, byNode[node])
		}
		return byNode[node]
	}
	for _, evidence := range job.Nodes {
		r := of(f.recordOf(job.Cluster, evidence.Host))
		r.NodeEvidence = evidence
		// Other jobs may share the lists.
		r.Passed, r.Completed, r.Faults = slices.Clip(r.Passed), slices.Clip(r.Completed), slices.Clip(r.Faults)
	}
	switch {
	case job.IsSweep:
		applySweepVerdicts(job, results)
	case job.IsTest:
		f.applyRuns(job, nodes, of)
		f.applyFailure(job, nodes, of)
	}
	return results
}

// applySweepVerdicts applies the verdicts of a sweep's runs on all nodes, which may rest on a reference that its
// driver did not have.
func applySweepVerdicts(job *Job, results []*nodeResult) {
	isSlow, isPass := slices.Contains(job.Verdicts, result.Slow), slices.Contains(job.Verdicts, result.Pass)
	for _, r := range results {
		if r.Passed != nil && isSlow {
			r.Passed = nil
			r.Faults = append(r.Faults, Fault{State: Untested, Code: slow, Evidence: "the run on all nodes is slow"})
		}
		r.MetReference = r.MetReference || isPass
	}
}

// applyRuns gives the verdict of each run to its nodes.
func (f *Fleet) applyRuns(job *Job, all []*record, of func(*record) *nodeResult) {
	for i, verdict := range job.Verdicts[:min(len(job.Verdicts), len(job.Runs))] {
		run, nodes := job.Runs[i], all
		if run.Hosts != nil {
			nodes = f.recordsOf(job, run.Hosts)
		}
		if verdict == result.Slow {
			f.doubt(nodes, slowFault(run.Test, len(nodes)), of)
			continue
		}
		for _, node := range nodes {
			r := of(node)
			switch {
			case run.EachGPU:
				if verdict == result.Pass {
					r.Passed, r.Completed = append(r.Passed, r.Completed...), nil
					r.Tested, r.MetReference = r.Tested || r.Passed != nil, true
				}
			case verdict == result.Pass:
				r.Tested, r.MetReference = true, true
				r.Passed = append(r.Passed, run.Test)
			default:
				r.Completed = append(r.Completed, run.Test)
			}
		}
	}
}

// applyFailure holds a benchmark's failure against the nodes that its log names, or else against all.
func (f *Fleet) applyFailure(job *Job, nodes []*record, of func(*record) *nodeResult) {
	failure := job.Failure
	if failure == nil {
		return
	}
	if failure.Named != nil {
		nodes = f.recordsOf(job, failure.Named)
	}
	fault := Fault{State: Untested, Code: failure.Code, Evidence: failure.Evidence, Test: failure.Test}
	if len(nodes) == 1 && len(failure.Named) <= 1 && (failure.Named != nil || !job.Unlisted) {
		fault.State = Suspect
	}
	f.doubt(nodes, fault, of)
}

// doubt gives some nodes a fault that a test could not prove of any, unless one of them is known to be at fault.
func (f *Fleet) doubt(nodes []*record, fault Fault, of func(*record) *nodeResult) {
	isExplained := slices.ContainsFunc(nodes, func(node *record) bool {
		isBad := func(known Fault) bool { return known.State == Bad }
		return slices.ContainsFunc(node.Faults, isBad) || slices.ContainsFunc(of(node).Faults, isBad)
	})
	if !isExplained {
		for _, node := range nodes {
			of(node).Faults = append(of(node).Faults, fault)
		}
	}
}
