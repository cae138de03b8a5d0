// Package cores shows whether nodes keep core dumps, and changes their core_pattern when asked to.
package cores

import (
	"cmp"
	"context"
	_ "embed"
	"strings"
	"time"

	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/sbatch/slurm"
	"fabricbench/templates"
)

//go:embed node.sh
var nodeScript string

// describeScript asks a node for its state. It has the job's own library, so that the two cannot disagree.
var describeScript = "send_to_nodes() { :; }\n" + templates.CorePatternLibrary + nodeScript + "describe\n"

// answerTime is how long a node has to run node.sh.
const answerTime = 15 * time.Second

// Survey is the state of some nodes. Its JSON form is what `cores check --format json` prints.
type Survey struct {
	Schema   int                   `json:"schema"`
	Groups   []group               `json:"groups"`
	NotAsked []result.SkippedNodes `json:"not_asked"`
}

// group is the nodes that have the same state, with what follows from that state.
type group struct {
	Nodes []string `json:"nodes"`
	state
	Destination string   `json:"destination"`
	Kept        *bool    `json:"kept"` // whether the destination keeps cores; nil if that is unknown
	Advice      []string `json:"advice"`
}

// state is a node's settings for core dumps, as a task sees them. One that could not be read is empty.
type state struct {
	Unreadable  string `json:"unreadable,omitempty"`
	Pattern     string `json:"core_pattern"`
	Saved       string `json:"saved_pattern,omitempty"`
	UsesPID     bool   `json:"core_uses_pid"`
	Folder      string `json:"folder,omitempty"` // of an absolute pattern: writable, unwritable or missing
	Storage     string `json:"-"`                // systemd-coredump's
	UsesGDB     bool   `json:"-"`                // a job with --core-dumps cannot use the kernel's cores
	SoftLimit   string `json:"soft_limit"`       // in KiB, or unlimited
	HardLimit   string `json:"hard_limit"`
	PtraceScope string `json:"ptrace_scope,omitempty"`
	GDB         bool   `json:"gdb"`
}

// Check asks the nodes for their state, and changes nothing.
func Check(ctx context.Context, where slurm.Selection) (Survey, error) {
	answers, err := slurm.Ask(ctx, where, describeScript, answerTime)
	survey := Survey{Schema: 1, Groups: []group{}, NotAsked: nodes.Silent(answers)}
	for _, alike := range nodes.Fold(answers, readState) {
		g := group{Nodes: alike.Hosts, state: alike.Value, Advice: []string{}}
		g.judge()
		survey.Groups = append(survey.Groups, g)
	}
	return survey, err
}

func readState(facts map[string]string) state {
	return state{
		Unreadable:  facts["unreadable"],
		Pattern:     facts["pattern"],
		Saved:       facts["saved"],
		UsesPID:     cmp.Or(facts["uses_pid"], "0") != "0",
		Folder:      strings.TrimSpace(facts["folder"]),
		Storage:     facts["storage"],
		UsesGDB:     strings.HasPrefix(cmp.Or(facts["method"], "gdb"), "gdb"),
		SoftLimit:   facts["soft"],
		HardLimit:   facts["hard"],
		PtraceScope: facts["ptrace_scope"],
		GDB:         facts["gdb"] != "",
	}
}
