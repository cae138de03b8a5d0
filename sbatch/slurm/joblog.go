package slurm

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"fabricbench/collector/report"
	"fabricbench/collector/result"
)

// jobLog reads the log of a job that may not have started yet.
type jobLog struct {
	out   io.Writer
	id    string
	since time.Time // the submission

	job  result.Job // what the log says so far
	grew time.Time  // when it last grew

	follower *report.Follower
	rows     bytes.Buffer
	leftover time.Time // the modification time of an earlier job's file of the same name
}

// started reports whether the job has written to its log.
func (l *jobLog) started() bool { return l.follower != nil }

// poll reads what is new, and keeps the rows until flush. isOurs says that the file cannot be an earlier job's.
func (l *jobLog) poll(path string, isOurs bool) error {
	if !l.started() {
		info, err := os.Stat(path)
		if err != nil {
			return ignoreAbsence(err)
		}
		// Job ids repeat after a reset, and --output can name the same file each time. Slurm empties
		// the file only when the job starts.
		if l.leftover.IsZero() && info.ModTime().Before(l.since) {
			l.leftover = info.ModTime()
		}
		if info.ModTime().Equal(l.leftover) && !isOurs {
			return nil
		}
		l.follower = report.NewFollower(path, &l.rows)
	}
	job, grew, err := l.follower.Poll()
	if job.ID != "" && job.ID != l.id && !isOurs {
		// An earlier job has written here since the submission, or ours appends and has not said its id yet.
		l.rows.Reset()
		return ignoreAbsence(err)
	}
	if l.job = job; grew {
		l.grew = time.Now()
	}
	return ignoreAbsence(err)
}

// flush prints the new rows. It ignores a write error: the job must still be followed and collected.
func (l *jobLog) flush() {
	_, _ = l.out.Write(l.rows.Bytes())
	l.rows.Reset()
}

// ignoreAbsence drops the error for a missing file, and NFS's error for one that was replaced a moment ago.
func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) {
		return nil
	}
	return err
}
