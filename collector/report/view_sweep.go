package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/stats"
	"fabricbench/collector/textutil"
)

// sweepView is what a report says of a sweep.
type sweepView struct {
	Summary                               string
	Lists                                 []fact // the nodes in each state
	Passes, Domains, Offenders, Inventory grid
	Criteria                              *criteriaView // nil unless it is an acceptance or a burn-in
}

var (
	passColumns = []column{
		{Title: "PHASE"},
		{Title: "STEPS", AlignRight: true},
		{Title: "FAILED", AlignRight: true},
		{Title: "TIME", AlignRight: true},
		{Title: "TESTED"},
	}
	domainColumns = []column{
		{Title: "NVLINK DOMAIN"},
		{Title: "HEALTHY", AlignRight: true},
		{Title: "PAIR GB/s", AlignRight: true},
		{Title: "ALL GB/s", AlignRight: true},
		{Title: "BAD"},
	}
	offenderColumns  = []column{{Title: "BAD MORE THAN ONCE"}, {Title: "NOW"}, {Title: "RECORD"}}
	inventoryColumns = []column{
		{Title: "Node"}, {Title: "Serial number"}, {Title: "GPUs' serial numbers"}, {Title: "NICs' GUIDs"},
	}
)

// viewOfSweep returns nil for a job that is no sweep.
func viewOfSweep(job *result.Job) *sweepView {
	s := job.Sweep
	if s == nil {
		return nil
	}
	v := &sweepView{
		Summary:   s.Summary + simulatedNote(job.Simulated),
		Passes:    grid{Columns: passColumns},
		Domains:   domainsOf(s),
		Offenders: grid{Columns: offenderColumns},
		Criteria:  viewOfCriteria(job),
	}
	add := func(name string, hosts []string) {
		if len(hosts) > 0 {
			v.Lists = append(v.Lists, fact{Name: name, Value: hostlist.Compress(hosts)})
		}
	}
	isUnprobed := func(f result.Finding) bool { return f.Code == "nodes-unprobed" }
	if at := slices.IndexFunc(job.Findings, isUnprobed); at >= 0 {
		v.Lists = append(v.Lists, fact{Name: "not probed", Value: job.Findings[at].Evidence})
	}
	add("healthy", s.HealthyNodes)
	add("no NVLink test", s.NVLinkUntested)
	add("untested", s.UntestedNodes)
	add("undecided", s.UndecidedNodes)
	add("bad", s.BadNodes)
	if len(s.Exclude) > 0 && len(s.HealthyNodes) > 0 {
		avoid := hostlist.Compress(s.Exclude)
		if job.Target == "" { // Slurm
			avoid = "--exclude=" + avoid
		}
		v.Lists = append(v.Lists, fact{Name: "to avoid", Value: avoid})
	}
	for _, pass := range s.Passes {
		v.Passes.Rows = append(v.Passes.Rows,
			[]string{
				pass.Name, strconv.Itoa(pass.Steps), strconv.Itoa(pass.Failed), fmt.Sprintf("%.0f s", pass.Seconds),
				pass.Purpose,
			})
	}
	for _, node := range s.Nodes {
		if node.TimesBad > 1 {
			v.Offenders.Rows = append(v.Offenders.Rows,
				[]string{node.Host, string(node.State), describeRecord(node.TimesBad, node.Sweeps)})
		}
	}
	if s.Acceptance {
		v.Inventory = inventoryOf(job.Nodes)
	}
	return v
}

// domainsOf lists the NVLink domains that were tested. It gives the median of the pairs without a bad node, and the
// run on all their good nodes.
func domainsOf(s *result.Sweep) grid {
	pairs, all := s.DomainBandwidths()
	whole := map[string]string{}
	for name, gbps := range all {
		whole[name] = gbpsOrFailed(gbps)
	}
	members := map[string][]result.SweepNode{}
	for _, node := range s.Nodes {
		members[node.Domain] = append(members[node.Domain], node)
	}
	table := grid{Columns: domainColumns}
	for _, name := range slices.SortedFunc(maps.Keys(pairs), textutil.CompareNaturally) {
		hosts := map[result.NodeState][]string{}
		for _, node := range members[name] {
			hosts[node.State] = append(hosts[node.State], node.Host)
		}
		bad := hostlist.Compress(hosts[result.NodeBad])
		if slices.Contains(s.BadDomains, name) {
			bad = "the whole domain"
		}
		healthy := fmt.Sprintf("%d of %d", len(hosts[result.NodeHealthy]), len(members[name]))
		median := stats.Middle(pairs[name], func(a, b float64) int { return cmp.Compare(b, a) }) // of two, the higher
		table.Rows = append(table.Rows, []string{name, healthy, gbpsOrFailed(median), cmp.Or(whole[name], "-"), bad})
	}
	return table
}

func gbpsOrFailed(gbps float64) string {
	if gbps == 0 {
		return "failed"
	}
	return fmt.Sprintf("%.0f", gbps)
}

// describeRecord says how often sweeps have found a node bad.
func describeRecord(bad, sweeps int) string {
	return fmt.Sprintf("bad in %d of %s", bad, textutil.Plural(sweeps, "sweep"))
}

// inventoryOf lists the serial numbers that an acceptance records.
func inventoryOf(nodes []result.Node) grid {
	table := grid{Columns: inventoryColumns}
	for _, node := range nodes {
		var gpus, nics []string
		for _, gpu := range node.Latest().GPUs {
			gpus = append(gpus, cmp.Or(gpu.Serial, gpu.UUID, "?"))
		}
		for _, nic := range node.Latest().NICs {
			nics = append(nics, nic.Label()+"="+cmp.Or(nic.GUID, "?"))
		}
		table.Rows = append(table.Rows,
			[]string{node.Host, cmp.Or(node.Latest().Serial, "?"), strings.Join(gpus, " "), strings.Join(nics, " ")})
	}
	return table
}
