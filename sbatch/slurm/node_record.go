package slurm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
)

// nodeRecord is a node as `scontrol show node` gives it. Unlike sinfo, that shows every flag of its state.
type nodeRecord struct {
	Name            string
	State           []string // such as IDLE and DRAIN
	Reason, Comment string
}

// is reports whether the node's state has one of some flags.
func (n nodeRecord) is(flags ...string) bool {
	return slices.ContainsFunc(n.State, func(flag string) bool { return slices.Contains(flags, flag) })
}

func (n nodeRecord) isDrained() bool { return n.is("DRAIN", "FAIL") }

// readNodes returns the records of some nodes.
func readNodes(ctx context.Context, hosts []string) ([]nodeRecord, error) {
	stdout, _, err := run(ctx, "", "scontrol", "--all", "show", "node", hostlist.Compress(hosts))
	if match := unknownNode.FindStringSubmatch(stdout); match != nil {
		return nil, sbatch.Refusalf("Slurm has no node %s; sinfo --Node lists them", match[1])
	}
	records := parseNodeRecords(stdout)
	if err == nil && len(records) != len(hosts) {
		err = fmt.Errorf("scontrol shows %d nodes for %s", len(records), hostlist.Compress(hosts))
	}
	return records, err
}

var (
	unknownNode = regexp.MustCompile(`(?m)^Node (\S+) not found`)
	// reasonStamp ends the first line of a reason, and says who gave it and when.
	reasonStamp = regexp.MustCompile(` \[[^ \[\]]+@[^ \[\]]+\]$`)
)

// reasonIndent starts each further line of a reason.
const reasonIndent = "          "

func parseNodeRecords(text string) (all []nodeRecord) {
	field := ""
	for line := range strings.SplitSeq(text, "\n") {
		if rest, continues := strings.CutPrefix(line, reasonIndent); continues && field == "Reason" {
			all[len(all)-1].Reason += "\n" + rest
			continue
		}
		var rest string
		field, rest, _ = strings.Cut(strings.TrimLeft(line, " "), "=")
		word, _, _ := strings.Cut(rest, " ")
		switch {
		case strings.HasPrefix(line, "NodeName="):
			all = append(all, nodeRecord{Name: word})
		case all == nil:
			field = ""
		case field == "State":
			all[len(all)-1].State = strings.Split(strings.ReplaceAll(word, "*", "+NOT_RESPONDING"), "+")
		case field == "Reason":
			all[len(all)-1].Reason = reasonStamp.ReplaceAllString(rest, "")
		case field == "Comment" && rest != "(null)":
			all[len(all)-1].Comment = rest
		}
	}
	return all
}

// updateNode changes several fields of a node in one request.
func updateNode(ctx context.Context, host string, fields ...string) error {
	_, _, err := run(ctx, "", "scontrol", append([]string{"update", "nodename=" + host}, fields...)...)
	return err
}

// checkAdministrator returns an ErrRefused unless the user may change a node's state. That takes more than a
// reservation does. Slurm checks the right before it looks for the node, so asking for no real node changes nothing.
func checkAdministrator(ctx context.Context) error {
	_, stderr, err := run(ctx, "", "scontrol", "update", "nodename=fabricbench-checks-its-rights", "comment=none")
	switch {
	case err == nil, strings.Contains(stderr, "Invalid node name"):
		return nil
	case strings.Contains(stderr, "Invalid user id"), strings.Contains(stderr, "Access/permission denied"):
		return sbatch.Refusalf("you lack the rights to reserve and resume a node, so nothing was changed; " +
			"run this as root, as Slurm's own user, or as an operator whose AdminLevel is Administrator")
	}
	return err
}
