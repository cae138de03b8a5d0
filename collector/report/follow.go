package report

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"fabricbench/collector/analyze"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/collector/secret"
	"fabricbench/collector/textutil"
)

// Follower prints the rows of a log while it is being written.
type Follower struct {
	path    string
	out     io.Writer
	lines   *analyze.Analysis
	printed position
	job     result.Job
}

// position is how much of a job has been printed: the runs before an index, and so many rows of the run at it.
type position struct{ run, rows int }

// NewFollower returns a Follower of the log at path that prints to out.
func NewFollower(path string, out io.Writer) *Follower {
	return &Follower{path: path, out: out, lines: analyze.BuiltInRules.NewAnalysis()}
}

// Poll prints the rows that are new, and returns the log's last job so far and whether the log grew.
func (f *Follower) Poll() (job result.Job, grew bool, err error) {
	file, err := tail.Look(f.path)
	if err != nil {
		return f.job, false, err
	}
	log, err := tail.Open(file)
	if err != nil {
		return f.job, false, err
	}
	defer log.Close()
	if log.Stat == f.lines.Position.Stat {
		return f.job, false, nil
	}
	if !log.Continues(f.lines.Position) {
		f.lines = analyze.BuiltInRules.NewAnalysis()
		f.printed = position{}
	}
	end, err := log.Read(context.Background(), f.lines.Position, true, tail.Reader{Receive: f.receive})
	f.lines.Position = end.Position
	if err != nil {
		return f.job, false, err
	}
	f.lines.Finish(tail.Line{})
	job = f.lines.LastJob()
	if job.Line != f.job.Line {
		f.printed = position{}
	}
	f.job = job
	return job, true, f.printNewRows()
}

// printNewRows prints the rows of the last job that have not been printed yet.
func (f *Follower) printNewRows() error {
	var out textWriter
	job := &f.job
	for i := f.printed.run; i < len(job.Runs); i++ {
		run := &job.Runs[i]
		if i > f.printed.run {
			f.printed = position{run: i}
		}
		spec := registry.Of(run)
		test, _ := spec.Test(run.Benchmark)
		mayChange := test.RowsGrow && i == len(job.Runs)-1 || run.GPUs != nil && !run.Complete
		if mayChange && job.ExitStatus == nil {
			break
		}
		isStart := f.printed.rows == 0
		if isStart && run.Rows > 0 {
			out.line("")
			out.paragraph("", runHeading(job, run))
		}
		out.runRows(spec.Table(run, f.printed.rows), isStart)
		f.printed.rows = max(f.printed.rows, run.Rows)
	}
	return out.writeTo(f.out)
}

// receive gives a line to the analysis, and prints it if it is a sweep's progress marker.
func (f *Follower) receive(line tail.Line) {
	if bytes.HasPrefix(line.Text, []byte(marker.Progress.Line())) {
		if read, ok := marker.Parse(string(line.Text)); ok {
			// printNewRows will get the same error, and return it.
			_, _ = fmt.Fprintln(f.out, textutil.Printable(secret.Redact(read.Values["text"])))
		}
	}
	f.lines.Feed(line)
}
