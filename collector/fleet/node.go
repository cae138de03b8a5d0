// Package fleet says which nodes can be trusted. It is pure.
//
// EvidenceOf takes from one job what it says of its nodes. A Fleet takes the jobs by date, and keeps each node's
// open faults, parts and share of failed jobs. Nodes then gives each node its state.
package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// State is how far a node can be trusted.
type State string

// The states.
const (
	Bad      State = "bad"      // a test or a probe has shown a fault, and none since has disproved it
	Suspect  State = "suspect"  // users' jobs, rising counters or a failed benchmark point at it
	Untested State = "untested" // no test has decided on it
	Stale    State = "stale"    // healthy, but too long ago
	Healthy  State = "healthy"
)

// WorstFirst lists the states. It must not be changed.
var WorstFirst = []State{Bad, Suspect, Untested, Stale, Healthy}

func compareStates(a, b State) int { return slices.Index(WorstFirst, a) - slices.Index(WorstFirst, b) }

// DefaultStaleAfter is how long a pass keeps a node healthy.
const DefaultStaleAfter = 7 * 24 * time.Hour

// Node is what is known of one node. Its JSON form is what `nodes --format json` prints.
type Node struct {
	Host    string `json:"host"`
	Cluster string `json:"cluster,omitempty"`
	State   State  `json:"state"`
	Reason  string `json:"reason"`
	// LastTested is the start of the last test that gave the node a result of its own. It is nil if there was none.
	LastTested *time.Time `json:"last_tested"`
	// LastTried is also set by a sweep that has finished without a result for it. A rotation goes by that.
	LastTried  time.Time `json:"-"`
	LastPassed time.Time `json:"last_passed,omitzero"` // of a healthy or a stale node
	Next       string    `json:"next,omitempty"`       // a command
	Simulated  bool      `json:"simulated,omitempty"`  // the state rests on a stand-in for a benchmark
	Target     string    `json:"target,omitempty"`     // of its last test, unless that ran under Slurm
	Place
	Drain *Drain `json:"drain,omitempty"`

	Faults []Fault  `json:"faults,omitempty"` // the open ones, worst first
	Jobs   JobShare `json:"jobs,omitzero"`
	*Story          // only where it was asked for
}

// Place is where a node stands.
type Place struct {
	Switch string `json:"switch,omitempty"` // its leaf
	Rack   string `json:"rack,omitempty"`   // its NVLink domain
	Tray   string `json:"tray,omitempty"`
}

// or returns the place, with what it lacks from another.
func (p Place) or(other Place) Place {
	return Place{cmp.Or(p.Switch, other.Switch), cmp.Or(p.Rack, other.Rack), cmp.Or(p.Tray, other.Tray)}
}

// Drain is the scheduler's word on a node that takes no jobs.
type Drain struct {
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// Fault is something against a node that no later test has disproved.
type Fault struct {
	// State is what it makes of the node. Untested is for a test that went wrong and could not say whose fault that is.
	State    State  `json:"state"`
	Code     string `json:"code"` // of a finding
	Evidence string `json:"evidence"`
	Part     Part   `json:"part,omitzero"`
	Test     Test   `json:"test"` // that showed it, and that must pass to clear it
	First    Source `json:"first,omitzero"`
	Last     Source `json:"last,omitzero"`
	Times    int    `json:"times,omitempty"` // that it was shown
	// BurnInSeconds is the length of the burn-in that showed it, if one did. It takes one as long to clear it.
	BurnInSeconds float64 `json:"burn_in_s,omitempty"`
	FoundOn       string  `json:"found_on,omitempty"` // the host that had the part then, if it has moved since
}

// Test is one way of testing a node.
type Test struct {
	// Probe is set for what a probe has shown. The other fields are then empty.
	Probe bool `json:"probe,omitempty"`
	// Workload is the benchmark's. It is empty for the collectives that a sweep runs itself.
	Workload  string `json:"workload,omitempty"`
	Benchmark string `json:"benchmark,omitempty"` // such as all_reduce, or one of a workload's tests of a GPU
	// Exercises is the hardware that it loads. It is empty for a run between nodes over TCP.
	Exercises result.NodePart `json:"exercises,omitempty"`
	Port      string          `json:"port,omitempty"` // if it uses only one
	GPUs      int             `json:"gpus,omitempty"` // how many of the node's it uses; 0 is unknown
	// Nodes is the size of a sweep's run on many nodes. A fault that only such a run shows takes one as large to clear.
	Nodes int `json:"nodes,omitempty"`
	// GPUMask has a bit for each GPU that has passed a test of each.
	GPUMask uint64 `json:",omitempty"`
	// Step and Pass are those of the sweep's step that showed a fault.
	Step result.SweepTest `json:"step,omitempty"`
	Pass string           `json:"pass,omitempty"`
	// Unchecked is set if it did not look at its results, and so cannot disprove wrong data.
	Unchecked bool `json:"unchecked,omitempty"`
}

// InSweep reports whether the test is one of the collectives that a sweep runs itself.
func (t Test) InSweep() bool { return !t.Probe && t.Workload == "" }

// PartKind is a kind of part that can be swapped.
type PartKind string

// The kinds.
const (
	GPU  PartKind = "gpu"
	Port PartKind = "port"
)

// Part is a GPU or a port. The zero value stands for the whole node.
type Part struct {
	Kind    PartKind `json:"kind,omitempty"`
	Name    string   `json:"name,omitempty"`  // "GPU 3", or a port's label such as mlx5_2
	Index   int      `json:"index,omitempty"` // of a GPU
	Address string   `json:"pci_bus_id,omitempty"`
	ID      string   `json:"id,omitempty"` // a GPU's UUID, or a port's GUID
}

// isAt reports whether two parts of one node are in the same slot. A GPU's index depends on which GPUs a job sees,
// so its address counts first.
func (p Part) isAt(other Part) bool {
	if p.Kind == GPU && other.Kind == GPU && p.Address != "" && other.Address != "" {
		return p.Address == other.Address
	}
	return p.Kind == other.Kind && p.Name == other.Name
}

func comparePartNames(a, b Part) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), textutil.CompareNaturally(a.Name, b.Name))
}

// Source is the job from which something is known.
type Source struct {
	Job       string    `json:"job,omitempty"` // its id
	Path      string    `json:"path"`          // of its log
	Time      time.Time `json:"time"`
	Simulated bool      `json:"simulated,omitempty"`
}

// JobShare is how users' jobs have fared on a node, in the last weeks and since its last repair or retest.
type JobShare struct {
	Ran    int `json:"ran"`
	Failed int `json:"failed"` // as hardware fails, with this node among the possible causes
	Named  int `json:"named"`  // those of them whose log points at this node alone
	// Expected is how many would have failed so if the node were like the others.
	Expected   float64   `json:"expected"`
	Codes      []string  `json:"codes,omitempty"` // of the failures, the most frequent first
	LastFailed time.Time `json:"last_failed,omitzero"`
	Suspect    bool      `json:"suspect,omitempty"` // they fail too often for chance
	Simulated  bool      `json:"-"`
}

// AwaitsTest reports whether something has been held against a node since its last test. A suspect that has passed
// a sweep since then stays one, but another sweep would show nothing new.
func (n *Node) AwaitsTest() bool {
	if n.State != Suspect || n.LastTested == nil {
		return n.State == Suspect
	}
	isNewer := func(fault Fault) bool { return fault.Last.Time.After(*n.LastTested) }
	return n.Jobs.LastFailed.After(*n.LastTested) || slices.ContainsFunc(n.Faults, isNewer)
}

// Nodes is a list of nodes.
type Nodes []Node

// Sort puts the worst first, and then orders by cluster and name.
func (nodes Nodes) Sort() {
	slices.SortFunc(nodes, func(a, b Node) int {
		return cmp.Or(
			compareStates(a.State, b.State),
			strings.Compare(a.Cluster, b.Cluster),
			textutil.CompareNaturally(a.Host, b.Host),
		)
	})
}

// MarkStale makes the healthy nodes stale whose last pass was before a time.
func (nodes Nodes) MarkStale(before time.Time) {
	for i := range nodes {
		if node := &nodes[i]; node.State == Healthy && node.LastPassed.Before(before) {
			node.State = Stale
		}
	}
}

// NeverSeen returns a node of which no job says anything.
func NeverSeen(cluster, host string) Node {
	return Node{Host: host, Cluster: cluster, State: Untested, Reason: "no collected job has run on it"}
}

// Named returns the nodes that have one of some names, in their order.
func (nodes Nodes) Named(hosts []string) (named Nodes) {
	index, isNamed := nodes.Index(), map[*Node]bool{}
	for _, host := range hosts {
		for _, node := range index.Find("", host) {
			isNamed[node] = true
		}
	}
	for i := range nodes {
		if isNamed[&nodes[i]] {
			named = append(named, nodes[i])
		}
	}
	return named
}

// Index finds nodes by name.
type Index map[string][]*Node

// Index returns an index that points into the list.
func (nodes Nodes) Index() Index {
	index := make(Index, len(nodes))
	for i := range nodes {
		short := shortName(nodes[i].Host)
		index[short] = append(index[short], &nodes[i])
	}
	return index
}

// Find returns the nodes of a name, which may have a domain or not. If a cluster is given, it leaves out those that
// are known to be of another.
func (index Index) Find(cluster, host string) (found []*Node) {
	for _, node := range index[shortName(host)] {
		if isSameHost(node.Host, host) && agree(node.Cluster, cluster) {
			found = append(found, node)
		}
	}
	return found
}

// Get returns the node of a name in a cluster, which may be unknown. Of several it returns the first, which in a
// sorted list is the worst. A node that is not in the list is untested.
func (index Index) Get(cluster, host string) Node {
	if found := index.Find(cluster, host); found != nil {
		return *found[0]
	}
	return NeverSeen(cluster, host)
}
