package cores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/sbatch/slurm"
)

// DefaultPattern is on the node's own disk, and outside /tmp and /var/tmp: a job may have its own of
// those, and any user could have put a link there under the folder's name.
const DefaultPattern = "/var/lib/fabricbench-cores/core.%h.%e.%p"

// maxPattern is what the kernel keeps. It cuts a longer one without an error.
const maxPattern = 127

// CheckPattern refuses a pattern that would keep no core.
func CheckPattern(pattern string) error {
	switch {
	case pattern == "" || strings.HasSuffix(pattern, "/"):
		return errors.New("it names no file")
	case len(pattern) > maxPattern:
		return fmt.Errorf("the kernel keeps %d bytes, and it has %d", maxPattern, len(pattern))
	case strings.ContainsFunc(pattern, unicode.IsControl):
		return errors.New("it holds a newline or another control character")
	case isHandler(pattern):
		return errors.New("it would hand every crash to a program that runs as root, which is for sysctl to set")
	case strings.Contains(path.Dir(pattern), "%") || !path.IsAbs(pattern) && strings.Contains(pattern, "/"):
		return errors.New("the kernel creates no folder, so the folder must be absolute and free of %")
	}
	return nil
}

// Request is a change of the nodes' core_pattern.
type Request struct {
	Pattern string // empty puts back the saved one
	Act     bool   // if false, the nodes only say what would change
	Sudo    bool
}

// Outcome is the result of a Request. Its JSON form is what `cores setup` and `cores restore` print.
type Outcome struct {
	Schema   int                   `json:"schema"`
	Acted    bool                  `json:"acted"`
	Groups   []changeGroup         `json:"groups"`
	NotAsked []result.SkippedNodes `json:"not_asked"`
}

// changeGroup is the nodes that had the same change.
type changeGroup struct {
	Nodes []string `json:"nodes"`
	change
}

// change is what happened to one node's core_pattern.
type change struct {
	Status string `json:"status"` // changed, would-change, unchanged, nothing-saved or failed
	Old    string `json:"old"`
	New    string `json:"new"`
	Error  string `json:"error,omitempty"`
	Root   string `json:"root,omitempty"` // the folder that stood in for "/", if any
}

// Change runs a request on the nodes. Each saves its original pattern, and reads the new one back.
func Change(ctx context.Context, where slurm.Selection, request Request) (Outcome, error) {
	call := []string{"run_change", ifElse(request.Act, "yes", "no"), request.Pattern}
	if request.Sudo {
		call = append(call, "sudo", "-n")
	}
	answers, err := slurm.Ask(ctx, where, nodeScript+nodes.Call(call...), answerTime)
	outcome := Outcome{Schema: 1, Acted: request.Act, Groups: []changeGroup{}, NotAsked: nodes.Silent(answers)}
	for _, alike := range nodes.Fold(answers, readChange) {
		outcome.Groups = append(outcome.Groups, changeGroup{alike.Hosts, alike.Value})
	}
	return outcome, err
}

func readChange(facts map[string]string) change {
	lines := strings.Split(facts["change"], "\n")
	if status := facts["change.status"]; status != "0" || len(lines) != 4 {
		message := cmp.Or(nodes.LastLine(facts["change.errors"]), "the change ended with status "+status)
		return change{Status: "failed", Error: message, Root: facts["root"]}
	}
	return change{Status: lines[0], Old: lines[1], New: lines[2], Root: facts["root"]}
}

// Unfinished lists the nodes that failed or were not reached.
func (o Outcome) Unfinished() (hosts []string) {
	for _, g := range o.Groups {
		if g.Status == "failed" {
			hosts = append(hosts, g.Nodes...)
		}
	}
	for _, skipped := range o.NotAsked {
		hosts = append(hosts, skipped.Nodes...)
	}
	return hosts
}

// Pending reports whether acting would change any node.
func (o Outcome) Pending() bool {
	return slices.ContainsFunc(o.Groups, func(g changeGroup) bool { return g.Status == "would-change" })
}
