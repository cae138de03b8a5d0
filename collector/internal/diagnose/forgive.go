package diagnose

import (
	"math"
	"slices"

	"fabricbench/collector/result"
)

// forgive makes warnings of the errors that the job has shown to be harmless.
func forgive(clues []clue, job *result.Job) {
	// By file, the first line that says that a task has ended badly.
	failedAt := map[string]int{}
	failed := false
	for _, c := range clues {
		if c.severity != result.Error || c.kind < scheduler || c.forgivenBy != forgivenByNothing {
			continue
		}
		failed = true
		if old, known := failedAt[c.file]; c.kind != scheduler && c.kind != cancellation && (!known || c.Line < old) {
			failedAt[c.file] = c.Line
		}
	}
	complete := len(job.Runs) > 0 && !job.StopsShort()
	exitedWell := !failed && job.ExitStatus != nil

	for i := range clues {
		c := &clues[i]
		if c.severity != result.Error || c.forgivenBy == forgivenByNothing {
			continue
		}
		end, ended := failedAt[c.file]
		trainedOn := c.Survived > 0 && (!ended || c.Survived < end)
		if exitedWell || trainedOn || c.forgivenBy == forgivenBySuccess && !failed && complete ||
			c.forgivenBy == forgivenByResults && resultsFollow(c, job.Runs, failedAt) {
			c.severity = result.Warning
		}
	}
}

// resultsFollow reports whether a row came after a clue's last line, and before any task failed.
func resultsFollow(c *clue, runs []result.Run, failedAt map[string]int) bool {
	return slices.ContainsFunc(runs, func(run result.Run) bool {
		if run.File != c.file { // lines of two files have no order
			return run.Rows > 0 && len(failedAt) == 0
		}
		end, failed := failedAt[c.file]
		if !failed {
			end = math.MaxInt
		}
		between := func(line int) bool { return c.Last < line && line < end }
		return slices.ContainsFunc(run.Table, func(row result.Row) bool { return between(row.Line) }) ||
			slices.ContainsFunc(run.Records, func(record result.Record) bool { return between(record.Line) })
	})
}
