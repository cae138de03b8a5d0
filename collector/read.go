// Package collector turns logs into judged jobs, keeps them in SQLite and reports them.
package collector

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// Read returns the jobs of files, folders and "-" (stdin), without a database.
// Logs that cannot be read do not stop it: it returns the other jobs along with their errors.
func Read(paths []string, stdin io.Reader) ([]result.Job, error) {
	sources, err := tail.Find(paths)
	errs := []error{err}
	var jobs []result.Job
	for _, source := range sources {
		job, isJob, err := readSource(source, stdin)
		if errs = append(errs, err); isJob {
			jobs = append(jobs, job)
		}
	}
	return jobs, errors.Join(errs...)
}

// analysis is the one pass over a log's lines.
type analysis struct {
	parser    parse.Parser
	diagnosis diagnose.Diagnosis
}

func (a *analysis) feed(line tail.Line) {
	switch a.parser.Feed(line) {
	case parse.Output:
		a.diagnosis.Feed(line)
	case parse.NextJob:
		a.diagnosis = diagnose.Diagnosis{}
	}
}

func (a *analysis) job() result.Job {
	job, problems := a.parser.Job()
	job.Findings = a.diagnosis.Findings(problems)
	job.Verdict = verdict.Of(job)
	return job
}

// slurmLogName holds the id of a job, an array's task or a heterogeneous job's part.
var slurmLogName = regexp.MustCompile(`^slurm-(\d+(?:[_+]\d+)?)\.`)

// readSource gives no job for a file that was only suspected to be a log and shows no sign of it.
func readSource(source tail.Source, stdin io.Reader) (job result.Job, isJob bool, err error) {
	log := stdin
	if source.Path != "-" {
		file, err := os.Open(source.Path)
		if err != nil {
			return job, false, err
		}
		defer file.Close()
		log = file
	}
	content := sha256.New()
	if source.Info == nil {
		log = io.TeeReader(log, content)
	}
	var lines analysis
	if err := tail.Read(log, lines.feed); err != nil {
		return job, false, fmt.Errorf("%s: %w", source.Path, err)
	}

	job = lines.job()
	if source.Info == nil {
		// A stream has no path, so its content says whether it was collected before.
		job.Path = fmt.Sprintf("stream:%x", content.Sum(nil)[:6])
		job.Log, job.Modified = job.Path, time.Now()
	} else {
		job.Path, job.Log, job.Modified = source.Path, source.Name, source.Info.ModTime()
	}
	job.Modified = job.Modified.UTC().Truncate(time.Second)
	if name := slurmLogName.FindStringSubmatch(source.Name); name != nil && job.ID == "" {
		job.ID = name[1]
	}
	return job, !source.Maybe || len(job.Runs) > 0 || len(job.Findings) > 0 || job.Workload != "", nil
}

// Cause is a kind of finding: its code, severity and advice.
type Cause = diagnose.Cause

// Causes lists what can be diagnosed.
func Causes() []Cause { return diagnose.Causes() }
