package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

// status is the result of one check.
type status = sbatch.Status

const (
	ok         = sbatch.OK
	warning    = sbatch.Warning
	failed     = sbatch.Failed
	notChecked = sbatch.NotChecked
	// unknowable is shown as notChecked. It is for what no run of doctor could find out on this cluster.
	unknowable status = "unknowable"
)

// outcome is what one check says of one job on one node, or on none.
type outcome struct {
	Name   string `json:"name"`
	Status status `json:"status"`
	Reason string `json:"reason"`
	Fix    string `json:"fix,omitempty"`
}

// check is an outcome with the nodes and workloads that share it.
type check struct {
	outcome
	Nodes     []string `json:"nodes,omitempty"`
	Workloads []string `json:"workloads"`
}

// Report is the outcome of all checks. Its JSON form is what `doctor --format json` prints.
type Report struct {
	Schema int  `json:"schema"`
	Failed bool `json:"failed"`
	// Incomplete means that a check was skipped, so that the others do not make a pass.
	Incomplete bool     `json:"incomplete"`
	Workloads  []string `json:"workloads"`
	Checks     []check  `json:"checks"`
}

// add notes an outcome for a workload on some nodes, beside the others of its name.
func (r *Report) add(workload string, hosts []string, o outcome) {
	r.Failed = r.Failed || o.Status == failed
	r.Incomplete = r.Incomplete || o.Status == notChecked
	if o.Status == unknowable {
		o.Status = notChecked
	}
	at := len(r.Checks)
	for i := range r.Checks {
		switch old := &r.Checks[i]; {
		case old.outcome == o && slices.Equal(old.Nodes, hosts):
			if !slices.Contains(old.Workloads, workload) {
				old.Workloads = append(old.Workloads, workload)
			}
			return
		case old.Name == o.Name:
			at = i + 1
		}
	}
	r.Checks = slices.Insert(r.Checks, at, check{o, hosts, []string{workload}})
}

// addByHost notes each host's outcomes. Hosts that agree share one.
func (r *Report) addByHost(workload string, hosts []string, outcomesOf func(host string) []outcome) {
	var order []outcome
	sharing := map[outcome][]string{}
	for _, host := range hosts {
		for _, o := range outcomesOf(host) {
			if sharing[o] == nil {
				order = append(order, o)
			}
			sharing[o] = append(sharing[o], host)
		}
	}
	for _, o := range order {
		r.add(workload, sharing[o], o)
	}
}

// WriteText writes a line for each check, its fix below it, and a count.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	line := func(status, name, rest string) {
		fmt.Fprintf(&text, "%-12s %-15s %s\n", status, name, textutil.Printable(rest))
	}
	count, previous := map[status]int{}, ""
	for _, c := range r.Checks {
		count[c.Status]++
		subject := ""
		if len(c.Workloads) < len(r.Workloads) {
			subject = strings.Join(c.Workloads, ", ") + ": "
		}
		if c.Nodes != nil {
			subject += hostlist.Compress(c.Nodes) + ": "
		}
		reason := subject + c.Reason
		if c.Status == notChecked && reason == previous { // one cause often leaves many checks undone
			reason = "the same"
		}
		previous = subject + c.Reason
		if line(strings.ReplaceAll(string(c.Status), "-", " "), c.Name, reason); c.Fix != "" {
			line("", "", "fix: "+c.Fix)
		}
	}
	fmt.Fprintf(&text, "\nfailed: %d, warnings: %d, not checked: %d, ok: %d\n",
		count[failed], count[warning], count[notChecked], count[ok])
	if r.Incomplete && !r.Failed {
		text.WriteString("not a pass, because some checks were skipped\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
