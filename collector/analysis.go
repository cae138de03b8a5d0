package collector

import (
	"cmp"
	"regexp"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// readerVersion is part of every log's stamp and checkpoint. Raise it when the same log would give
// another job, or an analysis has other fields, and the next collection reads old logs again.
const readerVersion = 6

// analysis is the one pass over a file's lines. As JSON it is a checkpoint.
type analysis struct {
	Version   string
	Position  tail.Position
	Parser    *parse.Parser
	Diagnosis diagnose.Diagnosis

	rules *compiledRules
}

func (r *Rules) newAnalysis() *analysis {
	rules := r.orBuiltIn().compiled()
	return &analysis{Version: rules.version, Parser: parse.New(&rules.words), rules: rules}
}

func (a *analysis) feed(line tail.Line) {
	switch kind, tags := a.Parser.Feed(line); kind {
	case parse.Output:
		a.rules.Feed(&a.Diagnosis, line, tags)
	case parse.NextAttempt:
		a.rules.NextAttempt(&a.Diagnosis)
	case parse.NextJob:
		a.Diagnosis = diagnose.Diagnosis{}
	}
}

// slurmLogName holds the id of a job, an array's task or a heterogeneous job's part.
var slurmLogName = regexp.MustCompile(`^slurm-(\d+(?:[_+]\d+)?)[.-]`)

// jobOf joins what a job's log says with what its error file does, which may be nil, and with its probes.
func jobOf(source tail.Source, log, errorLog *analysis) result.Job {
	job, problems := log.Parser.Job()
	job.Log, job.Path = source.Name, source.Path
	if name := slurmLogName.FindStringSubmatch(source.Name); name != nil {
		job.ID = cmp.Or(job.ID, name[1])
	}
	job.ID = cmp.Or(job.ID, source.SpooledID, log.Parser.SlurmJobID())
	if source.Path != "" {
		job.Nodes, job.Script = readNodes(source.Path, &problems), readScript(source.Path, &job)
	}
	files := []diagnose.File{{Diagnosis: &log.Diagnosis, Problems: problems}}
	if errorLog != nil {
		more, problems := errorLog.Parser.Job()
		files = append(files, diagnose.File{Name: source.Errors.Name, Diagnosis: &errorLog.Diagnosis, Problems: problems})
		for _, run := range more.Runs {
			run.File, run.Attempt = source.Errors.Name, job.Attempts
			job.Runs = append(job.Runs, run)
		}
		if job.NCCL == nil && job.Versions == nil {
			job.NCCL, job.Versions = more.NCCL, more.Versions
		}
		job.ID, job.Simulated = cmp.Or(job.ID, errorLog.Parser.SlurmJobID()), job.Simulated || more.Simulated
	}
	var sweep *result.SweepFile
	if problems.Sweep.Text != "" && source.Path != "" {
		sweep = readSweep(&job, problems.Sweep)
	}
	job.Findings = log.rules.Findings(&job, func(unexplained bool) (causes, rest []result.Finding) {
		if len(job.Nodes) > 0 {
			causes, rest = inspect.Job(job.Nodes, inspect.ExpectedBy(&job), unexplained)
		}
		return causes, append(rest, verdict.Findings(job.Runs)...)
	}, files...)
	inspect.SpareSharers(&job)
	job.Verdict = verdict.OfLog(&job)
	if sweep != nil {
		addSweep(&job, sweep, problems.Sweep.Line)
	}
	return job
}
