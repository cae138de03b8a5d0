package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
	"fabricbench/collector/report"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

const (
	// logInterval is the time between reads of the log.
	logInterval = 250 * time.Millisecond
	// graceTime is how long a script may outlast its time limit, which it watches itself.
	graceTime = 3 * time.Minute
)

// job is a rendered job whose hosts are connected. It runs as one step, while it is being followed.
type job struct {
	*allocation
	step     sbatch.Step
	untested []result.SkippedNodes // the hosts that were asked for, and that it goes without
	stem     string                // of its files' paths
	log      *os.File
	exitLine string // the script's last, which waits until the lines about the probes are written
}

// Submit connects to the hosts, and writes the job's script for those that are free. Follow starts it.
func (s *Scheduler) Submit(ctx context.Context, rendered *templates.RenderedJob, dir string) (sbatch.Job, error) {
	a, err := newAllocation(rendered.Needs, nil)
	if err == nil {
		err = a.open(ctx, hostCheck{probe: rendered.Needs.Probe.Path != ""})
	}
	if err != nil {
		return nil, err
	}
	j := &job{allocation: a}
	if err = j.prepare(rendered, dir); err != nil {
		return nil, errors.Join(err, a.Release())
	}
	for _, skipped := range a.state().Unavailable {
		s.Log.Warnf("left out: %s", skipped)
	}
	return j, nil
}

// prepare chooses the hosts, renders the job for them, and creates its files.
func (j *job) prepare(rendered *templates.RenderedJob, dir string) error {
	state := j.state()
	hosts := state.Hosts[:min(len(state.Hosts), j.needs.Nodes)]
	if len(hosts) < j.needs.Nodes {
		j.untested = state.Unavailable
	}
	var destinations []string
	for _, name := range hosts {
		destinations = append(destinations, j.byName[name].destination)
	}
	if len(hosts) < min(2, j.needs.Nodes) { // one host would test no network
		return j.tooFewHosts(rendered.Workload)
	}
	standalone, step, err := rendered.OnHosts(destinations)
	if err != nil {
		return errors.Join(j.tooFewHosts(rendered.Workload), err)
	}
	j.step = sbatch.Step{Script: step, Hosts: hosts, Limit: math.MaxInt64}
	if j.needs.Seconds > 0 {
		j.step.Limit = time.Duration(j.needs.Seconds)*time.Second + graceTime
	}
	if dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return err
	}
	j.stem = filepath.Join(dir, "mpirun-"+j.id)
	if err = os.WriteFile(j.Submission().Script, standalone, 0o777); err == nil {
		j.log, err = os.OpenFile(j.Submission().Log, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	return err
}

func (j *job) tooFewHosts(workload string) error {
	var reasons strings.Builder
	for _, skipped := range j.untested {
		fmt.Fprintf(&reasons, "\n  %s", skipped)
	}
	return fmt.Errorf("too few hosts are free for %s, so %w:%s", workload, sbatch.ErrNeverRan, reasons.String())
}

func (j *job) Submission() sbatch.Submission {
	return sbatch.Submission{ID: j.id, Log: j.stem + ".out", Script: j.stem + ".sh"}
}

// Follow runs the job, and releases its hosts.
func (j *job) Follow(ctx context.Context, out io.Writer) (hasLog bool, err error) {
	done := make(chan error)
	go func() { done <- errors.Join(j.run(ctx), j.log.Close(), j.Release()) }()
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
func (j *job) run(ctx context.Context) error {
	probeErr := j.probe(ctx, io.Discard)
	err := j.RunStep(ctx, j.step, j)
	lost, isLost := errors.AsType[*sbatch.LostError](err)
	if isLost {
		j.untested = append(j.untested, result.SkippedNodes{Nodes: lost.Hosts, Reason: lost.Reason})
		j.exitLine = "" // its status would tell of the loss, and not of the hosts
		for _, name := range lost.Hosts {
			j.byName[name].setProblem(lost.Reason)
		}
	}
	for _, skipped := range j.untested {
		j.writeLine(marker.Warning("untested: " + skipped.String()))
	}
	probeErr = errors.Join(probeErr, j.probe(ctx, j.log))
	_, writeErr := j.log.WriteString(j.exitLine)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: job %s was stopped", sbatch.ErrInterrupted, j.id)
	case isLost || j.exitLine != "":
		return errors.Join(probeErr, writeErr)
	}
	return fmt.Errorf("job %s on %s has ended before its last line: %w", j.id, hostlist.Compress(j.step.Hosts), err)
}

// Write takes one line of the step's output.
func (j *job) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte(marker.Tag+marker.Exit+" ")) {
		j.exitLine = string(line)
		return len(line), nil
	}
	return j.log.Write(line)
}

// writeLine adds a line to the log. If that fails, so does the write of the last line.
func (j *job) writeLine(line string) { _, _ = fmt.Fprintln(j.log, line) }

// probe brings a probe of each host home, and writes the markers that tell of it to log.
func (j *job) probe(ctx context.Context, log io.Writer) error {
	if j.needs.Probe.Path == "" {
		return nil
	}
	answers, err := j.Ask(ctx, j.step.Hosts, nodes.ProbeScript, nodes.ProbeTime+checkTime)
	if err == nil {
		_, err = nodes.SaveProbes(j.stem+".nodes", answers, log)
	}
	return err
}
