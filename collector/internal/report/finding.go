package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// finding puts the cause, the node and the fix before the evidence, which can be long.
func (p *page) finding(finding result.Finding, stacks []result.Stack) {
	text, start := blame(finding, stacks), len(p.text)
	p.line("%s", shorten(fmt.Sprintf("  %s: %s", finding.Severity, text), pageWidth))
	p.tint(start, "  ", string(finding.Severity))
	p.paragraph("    advice: ", finding.Advice)
	p.paragraph("    ", place(finding)+": "+finding.Evidence)
	for _, line := range finding.Context {
		p.paragraph("    ", line)
	}
	if hosts := result.CompressHosts(finding.Nodes); width(text) > pageWidth-len("  warning: ") && width(hosts) > pageWidth/4 {
		p.paragraph("    nodes: ", hosts)
	}
}

// blame names the cause, the nodes, the ranks and the function.
func blame(finding result.Finding, stacks []result.Stack) string {
	text := headline(finding)
	if ranks := finding.Ranks; len(ranks) > 0 {
		text += ", " + shorten(rankList(ranks), 40)
	}
	for _, stack := range stacks {
		if finding.File == "" && finding.Line == stack.Line && len(stack.Frames) > 0 {
			text += ", in " + stack.Top()
		}
	}
	return text
}

func headline(finding result.Finding) string {
	text := finding.Code
	if len(finding.Nodes) > 0 {
		text += " on " + result.CompressHosts(finding.Nodes)
	}
	return text
}

// rankList takes ranks in order.
func rankList(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + result.Ranges(ranks)
	}
	return "ranks " + result.Ranges(ranks)
}

// place says where a finding's lines are.
func place(finding result.Finding) string {
	text := fmt.Sprintf("line %d", finding.Line)
	if finding.File != "" {
		text += " of " + finding.File
	}
	if len(finding.Lines) > 1 {
		others := strings.Trim(fmt.Sprint(finding.Lines[1:]), "[]")
		if more := finding.Count - len(finding.Lines); more > 0 {
			others += fmt.Sprintf(" and %d more", more)
		}
		text += " (also " + others + ")"
	} else if finding.Count > 1 {
		text += fmt.Sprintf(" (and %d more)", finding.Count-1)
	}
	return text
}

func stackHeading(stack result.Stack) (text string, cores []string) {
	var nodes []string
	var ranks []int
	for _, process := range stack.Processes {
		nodes = append(nodes, process.Node)
		if process.Rank != nil {
			ranks = append(ranks, *process.Rank)
		}
		if process.Core != "" {
			cores = append(cores, process.Core)
		}
	}
	switch stack.Kind {
	case result.StackOfHang:
		text = "near the time limit"
	case result.StackOfGPU:
		text = "GPU: " + cmp.Or(stack.Signal, "exception")
	default:
		text = cmp.Or(stack.Signal, "crash")
	}
	text += " on " + result.CompressHosts(nodes)
	slices.Sort(ranks)
	if len(ranks) > 0 {
		text += ", " + rankList(slices.Compact(ranks))
	}
	return text, cores
}

func (p *page) stacks(stacks []result.Stack) {
	const mostStacks, mostFrames = 8, 8
	for _, stack := range stacks[:min(len(stacks), mostStacks)] {
		text, cores := stackHeading(stack)
		p.line("")
		p.paragraph("stack  ", text)
		for i, frame := range stack.Frames[:min(len(stack.Frames), mostFrames)] {
			p.line("%s", shorten(fmt.Sprintf("  #%d   %s", i, frame), pageWidth))
		}
		if len(stack.Frames) == 0 {
			p.line("       no frames: gdb is missing where the ranks ran, or could not read the core")
		}
		switch {
		case len(cores) > 1:
			p.unbroken(fmt.Sprintf("  core %s and %d more", cores[0], len(cores)-1))
		case len(cores) == 1:
			p.unbroken("  core " + cores[0])
		case stack.Kind != result.StackOfHang:
			p.line("       no core was kept: see --cores-per-node and --core-cap")
		}
	}
	if more := len(stacks) - mostStacks; more > 0 {
		p.line("%s more; --format json has them all", plural(more, "stack"))
	}
}

// kindsOfNode sums up the probes, a line for each kind.
func kindsOfNode(nodes []result.Node) (lines []string) {
	hosts := map[string][]string{}
	for _, node := range nodes {
		t := node.Latest()
		kind, up := "no GPU", 0
		if len(t.GPUs) > 0 {
			kind = fmt.Sprintf("%d x %s", len(t.GPUs), cmp.Or(t.GPUs[0].Name, "GPU"))
		}
		if t.Driver != "" {
			kind += ", driver " + t.Driver
		}
		for _, nic := range t.NICs {
			if nic.Active() {
				up++
			}
		}
		kind += ", " + plural(up, "RDMA port") + " up"
		hosts[kind] = append(hosts[kind], node.Host)
	}
	for _, kind := range slices.Sorted(maps.Keys(hosts)) {
		lines = append(lines, result.CompressHosts(hosts[kind])+": "+kind)
	}
	return lines
}
