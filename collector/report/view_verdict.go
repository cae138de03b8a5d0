package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/collector/textutil"
)

// verdictView is a job's verdict and the reasons for it. Every report of a job starts with it.
type verdictView struct {
	Title       string // names the job
	Verdict     result.Verdict
	Explanation string // for a verdict that neither the answers nor the findings explain
	Headline    string // the three above, as one line
	Answers     []string
	Advice      string // for a slow job
	Findings    []findingView
}

// findingView is a finding with its heading and its place.
type findingView struct {
	result.Finding
	Heading  string // the cause, the nodes, the ranks and the function
	Location string // the lines of the evidence
}

func viewOfVerdict(job *result.Job) verdictView {
	v := verdictView{Title: title(*job), Verdict: job.Verdict, Explanation: explanationOf(job)}
	v.Headline = v.Title + ": " + string(job.Verdict)
	if v.Explanation != "" {
		v.Headline += " (" + v.Explanation + ")"
	}
	v.Headline += simulatedNote(job.Simulated)
	v.Answers, v.Advice = answersOf(job)
	for _, finding := range job.Findings {
		heading := findingHeading(finding, job.Stacks)
		v.Findings = append(v.Findings, findingView{finding, heading, locationOf(finding, job.Nodes)})
	}
	return v
}

// Problems returns the errors and the warnings among the findings.
func (v verdictView) Problems() []findingView {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f findingView) bool { return f.Severity == result.Info })
}

// Notices returns the findings that only inform.
func (v verdictView) Notices() []findingView {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f findingView) bool { return f.Severity != result.Info })
}

// CountFindings says how many findings there are of each severity: "1 error, 5 notices".
func (v verdictView) CountFindings() string {
	counts := map[result.Severity]int{}
	for _, finding := range v.Findings {
		counts[finding.Severity]++
	}
	count := func(severity result.Severity, noun string) string {
		return onlyIf(counts[severity] > 0, textutil.Plural(counts[severity], noun))
	}
	return joinNonEmpty(", ",
		count(result.Error, "error"), count(result.Warning, "warning"), count(result.Info, "notice"))
}

func explanationOf(job *result.Job) string {
	switch {
	case job.Sweep != nil && job.Verdict == result.Unjudged:
		return "the nodes are equally fast, but there is no reference to compare the run on all of them with"
	case job.Sweep != nil:
		return ""
	case job.Verdict == result.Incomplete && job.HasFinding("hosts-untested"):
		return "not every host that was asked for was tested"
	case job.Verdict == result.Incomplete:
		return "the log ends early with no known cause, or the job still runs"
	case job.Verdict == result.Unjudged && len(job.Runs) == 0:
		return "the log holds no benchmark results"
	case job.Verdict == result.Unjudged:
		return "nothing failed, but not every figure has a reference"
	}
	return ""
}

// answersOf explains a verdict that rests on the figures, with a sentence for each run that has the same verdict.
func answersOf(job *result.Job) (answers []string, advice string) {
	if job.Sweep != nil {
		answers = []string{job.Sweep.Summary}
	}
	for i := range job.Runs {
		run := &job.Runs[i]
		if run.Judgement == nil || run.Judgement.Verdict != job.Verdict {
			continue
		}
		answers = append(answers, answerOf(job, run))
		if advice == "" && job.Sweep == nil {
			advice = slowAdvice(run)
		}
	}
	const maxAnswers = 4
	if more := len(answers) - maxAnswers; more > 1 {
		answers = append(answers[:maxAnswers], fmt.Sprintf("and %d more runs", more))
	}
	return answers, advice
}

// answerOf says what the verdict of a judged run rests on.
func answerOf(job *result.Job, run *result.Run) string {
	j := run.Judgement
	text := joinNonEmpty(" on ", cmp.Or(run.Benchmark, run.Tool), j.Shape.Device) + ": " + resulttext.Answer(j)
	if j.Verdict == result.Pass && j.Metric != nil {
		hasCurve := j.Metric.BySize && registry.Of(run).Curve != nil && run.Rows > 2
		text += onlyIf(hasCurve && !judge.HasDip(job), ", with no dips")
	}
	decidedByThreshold := len(j.Checks) > 0 && j.Checks[0].Basis == result.Threshold
	if j.NotApplied != nil && !decidedByThreshold {
		text += "; thresholds not applied: " + describeNotApplied(j)
	}
	return text
}

// slowAdvice says what to do about a judged run that one of its checks finds slow. It is empty for any other.
func slowAdvice(run *result.Run) string {
	j := run.Judgement
	isBehindPeers := func(c result.Check) bool { return c.Basis == result.Peers && c.IsSlow() } // which has a finding
	if j.Verdict != result.Slow || j.Reason != "" || slices.ContainsFunc(j.Checks, isBehindPeers) {
		return ""
	}
	switch j.Checks[0].Basis {
	case result.History, result.Blessed:
		return "`fabricbench compare` with a good job shows which pins, variables, drivers and nodes differ."
	case result.OwnCurve:
		return "" // the finding for the dip has the advice
	}
	spec := registry.Of(run)
	return cmp.Or(spec.Metric(j.Checks[0].Figure).SlowAdvice, spec.SlowAdvice(j.Shape))
}

// findingHeading names a finding's cause, its nodes, its ranks and, if it has a stack, the function.
func findingHeading(finding result.Finding, stacks []result.Stack) string {
	text := codeAndNodes(finding)
	if len(finding.Ranks) > 0 {
		text += ", " + shorten(rankList(finding.Ranks), 40)
	}
	if gpus := gpuList(finding.GPUs); gpus != "" {
		text += ", " + gpus
	}
	for _, stack := range stacks {
		if finding.File == "" && finding.Line == stack.Line && len(stack.Frames) > 0 {
			text += ", in " + stack.Top()
		}
	}
	return text
}

// codeAndNodes names a finding briefly: "segfault on node[01-02]".
func codeAndNodes(finding result.Finding) string {
	return joinNonEmpty(" on ", finding.Code, hostlist.Compress(finding.Nodes))
}

// rankList formats sorted ranks: "rank 3" or "ranks 0-7".
func rankList(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + hostlist.Ranges(ranks)
	}
	return "ranks " + hostlist.Ranges(ranks)
}

// gpuList formats GPUs that are all on one node, as in "GPU 3,5", and counts any others.
func gpuList(gpus []result.GPUID) string {
	var indexes []int
	for _, gpu := range gpus {
		if gpu.Node() != gpus[0].Node() || gpu.Index == nil {
			return textutil.Plural(len(gpus), "GPU")
		}
		indexes = append(indexes, *gpu.Index)
	}
	slices.Sort(indexes)
	return labelled("GPU ", hostlist.Ranges(indexes))
}

// locationOf says where a finding's lines are. For a node's probe it names only the file, whose lines nobody reads.
func locationOf(finding result.Finding, nodes []result.Node) string {
	text := joinNonEmpty(" of ", fmt.Sprintf("line %d", finding.Line), finding.File)
	if finding.File != "" && slices.ContainsFunc(nodes, func(n result.Node) bool { return n.File == finding.File }) {
		text = "probe " + finding.File
	}
	switch {
	case len(finding.Lines) > 1:
		others := strings.Trim(fmt.Sprint(finding.Lines[1:]), "[]")
		if more := finding.Count - len(finding.Lines); more > 0 {
			others += fmt.Sprintf(" and %d more", more)
		}
		text += " (also " + others + ")"
	case finding.Count > 1:
		text += fmt.Sprintf(" (and %d more)", finding.Count-1)
	}
	return text
}
