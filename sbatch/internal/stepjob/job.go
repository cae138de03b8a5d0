// Package stepjob runs a job as the one step of an allocation, between two probes, and writes its log on this machine.
// It serves the schedulers whose nodes share no file system with the user.
package stepjob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// logInterval is the time between reads of the log.
const logInterval = 250 * time.Millisecond

// Job is an sbatch.Job that runs while it is being followed. The step must write its log a line at a time.
type Job struct {
	Allocation sbatch.Allocation
	Step       sbatch.Step
	Probes     bool
	Untested   []result.SkippedNodes // the hosts that were asked for, and that it goes without

	submission sbatch.Submission
	stem       string // of its files' paths
	log        *os.File
	exitLine   string // the script's last, which waits until the lines about the probes are written
}

// NewID returns an id for a job that has none from a scheduler: the time, and three random digits.
func NewID() string {
	return fmt.Sprintf("%s%03d", time.Now().UTC().Format("060102150405"), rand.N(1000))
}

// CreateFiles creates the log in dir, and beside it a copy of the job's script, whose name has that ending.
func (j *Job) CreateFiles(dir, target string, script []byte, ending string, mode os.FileMode) (err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return err
	}
	id, _ := j.Allocation.Name()
	j.stem = filepath.Join(dir, target+"-"+id)
	j.submission = sbatch.Submission{ID: id, Log: j.stem + ".out", Script: j.stem + ending}
	if err = os.WriteFile(j.submission.Script, script, mode); err == nil {
		j.log, err = os.OpenFile(j.submission.Log, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	return err
}

// Submission names the job and its files.
func (j *Job) Submission() sbatch.Submission { return j.submission }

// Follow runs the job, and releases its hosts.
func (j *Job) Follow(ctx context.Context, out io.Writer) (hasLog bool, err error) {
	done := make(chan error)
	go func() { done <- errors.Join(j.run(ctx), j.log.Close(), j.Allocation.Release()) }()
	follower := report.NewFollower(j.log.Name(), out)
	var logged result.Job
	for isOver := false; !isOver; {
		select {
		case err = <-done:
			isOver = true
		case <-time.After(logInterval):
		}
		logged, _, _ = follower.Poll() // the job must be followed to its end, even if the terminal is gone
	}
	return logged.ID != "", err
}

// run runs the step between two probes, and ends the log. It returns nil if the job has run, whatever its result.
func (j *Job) run(ctx context.Context) error {
	probeErr := j.probe(ctx, io.Discard)
	err := j.Allocation.RunStep(ctx, j.Step, j)
	lost, isLost := errors.AsType[*sbatch.LostError](err)
	if isLost {
		j.Untested = append(j.Untested, result.SkippedNodes{Nodes: lost.Hosts, Reason: lost.Reason})
		j.exitLine = "" // its status would tell of the loss, and not of the hosts
		isLostHost := func(host string) bool { return slices.Contains(lost.Hosts, host) }
		j.Step.Hosts = slices.DeleteFunc(j.Step.Hosts, isLostHost)
	}
	for _, skipped := range j.Untested {
		j.writeLine(marker.Warning("untested: " + skipped.String()))
	}
	probeErr = errors.Join(probeErr, j.probe(ctx, j.log))
	_, writeErr := j.log.WriteString(j.exitLine)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: job %s was stopped", sbatch.ErrInterrupted, j.submission.ID)
	case errors.Is(err, sbatch.ErrNeverRan):
		return err
	case isLost || j.exitLine != "":
		return errors.Join(probeErr, writeErr)
	}
	return fmt.Errorf("job %s on %s has ended before its last line: %w",
		j.submission.ID, hostlist.Compress(j.Step.Hosts), err)
}

// Write takes one line of the step's output.
func (j *Job) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte(marker.Tag+marker.Exit+" ")) {
		j.exitLine = string(line)
		return len(line), nil
	}
	return j.log.Write(line)
}

// writeLine adds a line to the log. If that fails, so does the write of the last line.
func (j *Job) writeLine(line string) { _, _ = fmt.Fprintln(j.log, line) }

// probe brings a probe of each host home, and writes the markers that tell of it to log.
func (j *Job) probe(ctx context.Context, log io.Writer) error {
	if !j.Probes {
		return nil
	}
	answers, err := j.Allocation.Ask(ctx, j.Step.Hosts, nodes.ProbeScript, 2*nodes.ProbeTime)
	if err == nil {
		_, err = nodes.SaveProbes(j.stem+".nodes", answers, log)
	}
	return err
}
