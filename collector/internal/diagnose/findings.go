package diagnose

import (
	"maps"
	"slices"
	"sync"

	"fabricbench/collector/internal/catalogue"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// File is what was seen in one of a job's files.
type File struct {
	Name string // empty for the log itself
	*Diagnosis
	Facts parse.Facts
}

// Assessment is what the lines of a job's files show.
type Assessment struct {
	table    *Table
	job      *result.Job
	files    []File
	evidence []*evidence
	groups   []*group // root cause first
	ranks    func() *rankMap
}

// group is the evidence of one code at its worst severity, which makes one finding.
type group struct {
	result.Finding
	evidence  []*evidence // the first is quoted
	strongest *evidence   // gives the finding its place among the others
}

var severities = []result.Severity{result.Error, result.Warning, result.Info}

func worstFirst(a, b result.Severity) int {
	return slices.Index(severities, a) - slices.Index(severities, b)
}

// SortWorstFirst orders findings by severity. It keeps the order of those that are equally severe.
func SortWorstFirst(findings []result.Finding) {
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return worstFirst(a.Severity, b.Severity) })
}

// Assess weighs what the rules and the parser have seen in a job's files, of which the log is the first.
func (t *Table) Assess(job *result.Job, files ...File) *Assessment {
	all := weighSurvival(t.gather(job, files), job, files)
	ranks := sync.OnceValue(func() *rankMap { return newRankMap(job, files) })
	return &Assessment{table: t, job: job, files: files, evidence: all, groups: groupByCode(all), ranks: ranks}
}

func groupByCode(all []*evidence) (groups []*group) {
	for _, e := range all {
		at := slices.IndexFunc(groups, func(g *group) bool { return g.Code == e.code })
		switch {
		case at < 0:
			groups = append(groups, newGroup(e))
		case worstFirst(e.severity, groups[at].Severity) < 0:
			groups[at] = newGroup(e)
		case e.severity == groups[at].Severity:
			g := groups[at]
			g.Count += e.Count
			g.evidence = append(g.evidence, e)
			if e.compare(g.strongest) < 0 {
				g.strongest = e
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return a.strongest.compare(b.strongest) })
	return groups
}

func newGroup(e *evidence) *group {
	g := &group{evidence: []*evidence{e}, strongest: e, Finding: result.Finding{
		Code: e.code, Severity: e.severity, File: e.file.Name, Line: e.Line, Count: e.Count,
		Evidence: quote(e.Text, maxEvidence),
	}}
	if len(e.Lines) > 1 {
		g.Lines = e.Lines
	}
	return g
}

// Unexplained reports whether the job has a failure that a fault of the hardware would explain: one that says
// nothing of settings, of the scheduler's decisions or of the hardware itself.
func (a *Assessment) Unexplained() bool {
	if len(a.groups) == 0 {
		return false
	}
	first := a.groups[0]
	explained := []string{"slurm-oom", "slurm-cancelled", "job-interrupted", "pyxis-container-start", "rank-exception"}
	return first.Severity == result.Error && first.strongest.kind != specific && !slices.Contains(explained, first.Code)
}

// HasError reports whether the lines show an error of a code.
func (a *Assessment) HasError(code string) bool {
	return slices.ContainsFunc(a.groups, func(g *group) bool { return g.Code == code && g.Severity == result.Error })
}

// NodeOf returns the node of a rank, or "". It is inferred if it rests on taking a launcher's tasks for ranks.
func (a *Assessment) NodeOf(rank int) (node string, inferred bool) { return a.ranks().nodeOf(rank) }

// Hosts returns the nodes that the job's lines mention, in any order.
func (a *Assessment) Hosts() []string { return slices.Collect(maps.Keys(a.ranks().hosts)) }

// Findings returns the job's findings, root cause first. Those that do not come from its lines are passed in: the
// causes that explain its failure, and the rest.
func (a *Assessment) Findings(causes, rest []result.Finding) []result.Finding {
	findings, others := []result.Finding{}, a.table.Adjust(rest)
	for _, finding := range a.table.Adjust(causes) {
		if finding.Severity == result.Error {
			findings = append(findings, finding)
		} else {
			others = append(others, finding)
		}
	}
	for _, g := range a.groups {
		kind, follows := g.strongest.kind, len(findings) > 0 && g.Severity == result.Error
		switch {
		case follows && abort <= kind && kind <= scriptFailure:
		case follows && (kind == symptom || kind == lead && g.strongest.blames == blameBoth):
			finding := g.Finding
			finding.Advice = "This follows from the cause above."
			findings = append(findings, finding)
		default:
			findings = append(findings, a.findingOf(g, len(findings) == 0 && g.Severity == result.Error))
		}
	}
	findings = append(findings, others...)
	for _, file := range a.files {
		for _, finding := range file.Earlier {
			finding.File = file.Name
			findings = append(findings, finding)
		}
	}
	SortWorstFirst(findings)
	return findings
}

// findingOf gives a group its nodes, its advice, and any further lines that help.
func (a *Assessment) findingOf(g *group, isRootCause bool) result.Finding {
	finding := g.Finding
	var accused suspects
	switch {
	case g.Severity != result.Error && g.strongest.blames == blamePeer: // nobody died in a job that went well
	case isRootCause && g.Code == "unknown-failure":
		accused = a.ranks().firstFailure(a.evidence)
		// The line of an exception says more than any other.
		quotesException := g.evidence[0].exception != noException && !isEcho(g.Evidence)
		addSuspiciousLines(&finding, a.files, !quotesException)
	case isRootCause && g.Code == "rank-lost" && hasSuspiciousLineBefore(&finding, a.files):
		addSuspiciousLines(&finding, a.files, false) // all ranks may have failed alike, and this one merely first
	default:
		accused = a.suspectsOf(g, isRootCause)
		if isRootCause && (g.Code == "nccl-system-error" || g.Code == "rank-crashed") {
			addSuspiciousLines(&finding, a.files, false)
		}
	}
	finding.Nodes, finding.Ranks = eachOnce(accused.nodes), eachOnce(accused.ranks)
	if accused.note != "" {
		finding.Context = append(finding.Context, accused.note)
	}
	finding.Advice = a.adviceFor(g, finding.Nodes != nil || finding.Ranks != nil)
	return finding
}

// suspectsOf returns whom a group's lines accuse. If they bear no name, the launcher's report of the failure may.
func (a *Assessment) suspectsOf(g *group, isRootCause bool) (accused suspects) {
	for _, blames := range blameNames {
		alike := slices.DeleteFunc(slices.Clone(g.evidence), func(e *evidence) bool { return e.blames != blames })
		hasOrigins := func(e *evidence) bool { return len(e.Origins.Values)+len(e.Peers.Values) > 0 }
		if slices.ContainsFunc(alike, hasOrigins) {
			accused.join(a.ranks().attribute(blames, alike))
		}
	}
	cause := g.strongest
	isOfAProcess := cause.readsLines() && cause.blames == blameReporter && cause.kind != scheduler
	if !isRootCause || !isOfAProcess || g.Code == "job-stopped" {
		return accused
	}
	if accused.nodes == nil {
		isAnotherCause := func(other *group) bool {
			return other != g && other.Severity == result.Error && other.strongest.kind < cancellation
		}
		failed := a.ranks().failedProcesses(a.evidence)
		if slices.ContainsFunc(a.groups, isAnotherCause) || accused.ranks != nil || len(failed.nodes) > g.Count {
			failed = a.ranks().firstFailure(a.evidence)
		}
		// Where more nodes have failed than lines give the cause, some of them have only followed.
		if len(failed.nodes) <= g.Count && a.mayHaveRunOn(accused.ranks, failed) {
			accused.nodes, accused.note = failed.nodes, inferredFromFailure
		}
	}
	// torchrun's first failure is the same as the others' if it was on their node, and printed nothing else.
	for _, worker := range a.ranks().firstWorkers {
		if slices.Contains(accused.nodes, worker.Host) && !a.printedError(worker.Rank) {
			accused.ranks = append(accused.ranks, worker.Rank)
		}
	}
	return accused
}

// mayHaveRunOn reports whether some ranks, whose nodes no line gives, can be those of the failed processes.
func (a *Assessment) mayHaveRunOn(ranks []int, failed suspects) bool {
	const mostOnANode = 8
	if len(failed.nodes) == 0 || len(a.ranks().firstWorkers) == 0 {
		return len(failed.nodes) > 0
	}
	return !slices.ContainsFunc(ranks, func(rank int) bool {
		return !slices.ContainsFunc(failed.ranks, func(other int) bool { return rank/mostOnANode == other/mostOnANode })
	})
}

// printedError reports whether a rank has a line of its own that gives a cause or a symptom.
func (a *Assessment) printedError(rank int) bool {
	return slices.ContainsFunc(a.evidence, func(e *evidence) bool {
		return e.kind < abort && slices.ContainsFunc(e.Origins.Values, func(o origin) bool { return o.Rank == rank })
	})
}

// adviceFor returns the site's advice, or else the catalogue's that best fits the program and what is known.
func (a *Assessment) adviceFor(g *group, isAttributed bool) string {
	quoted := g.evidence[0]
	if quoted.advice != "" {
		return quoted.advice
	}
	variants := []string{quoted.variant}
	if quoted.survived {
		variants = append(variants, "survived")
	}
	if slices.ContainsFunc(a.files, func(file File) bool { return file.Facts.NCCLInfo }) {
		variants = append(variants, "nccl-info")
	}
	for _, run := range a.job.Runs {
		variants = append(variants, run.Tool)
	}
	if isAttributed {
		variants = append(variants, "attributed")
	}
	if a.job.Target != "" {
		variants = append(variants, "no-slurm")
	}
	isBenchmark := a.job.Workload != "" || len(a.job.Runs) > 0
	if !isBenchmark {
		variants = append(variants, "other-job")
	}
	entry, _ := catalogue.Lookup(g.Code)
	advice := entry.AdviceFor(variants...)
	if isBenchmark && entry.CoreDumps != "" && !a.files[0].Facts.CoreDumps {
		advice += " " + entry.CoreDumps
	}
	return advice
}
