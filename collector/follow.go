package collector

import (
	"io"

	"fabricbench/collector/internal/report"
	"fabricbench/collector/internal/tail"
	"fabricbench/collector/result"
)

// Follower prints the rows of a log while it is being written.
type Follower struct {
	path     string
	out      io.Writer
	position tail.Position
	splitter tail.Splitter
	lines    analysis
	live     report.Live
	job      result.Job
}

// Follow returns a Follower of the log at path that prints to out.
func Follow(path string, out io.Writer) *Follower {
	follower := &Follower{path: path, out: out}
	follower.restart()
	return follower
}

func (f *Follower) restart() {
	f.lines, f.live, f.job = analysis{}, report.Live{}, result.Job{}
	f.splitter = tail.Splitter{Receive: f.lines.feed}
}

// Poll prints the rows that are new, and returns the job so far and whether its log grew.
func (f *Follower) Poll() (job result.Job, grew bool, err error) {
	copied, err := f.position.CopyNew(f.path, &f.splitter, f.restart)
	if err != nil || copied == 0 {
		return f.job, false, err
	}
	job = f.lines.job()
	if job.ID != f.job.ID {
		f.live = report.Live{}
	}
	f.job = job
	return job, true, f.live.Update(f.out, job)
}
