package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/containers"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// Job is a batch job that has been submitted.
type Job struct {
	ID     string
	Log    string // where Slurm will write
	Script string // the copy that is kept beside the log

	id        jobID
	submitted time.Time // by the file server's clock, to compare with the log's
	log       logrus.FieldLogger
}

func (j *Job) Submission() sbatch.Submission {
	return sbatch.Submission{ID: j.ID, Log: j.Log, Script: j.Script}
}

// unfollowableOptions are the options after which sbatch leaves no single job to follow.
var unfollowableOptions = []string{"--array", "--wait", "--test-only", "--quiet"}

// clusters is the option that sends a job to another cluster, where squeue would not look for it.
var clusters = Option{Long: "--clusters", Shortest: "--cluster", Letter: "-M", Variable: "SBATCH_CLUSTERS"}

// Submit submits a job with dir as its working folder, which it creates if need be. It runs sbatch only once.
func (s *Scheduler) Submit(ctx context.Context, rendered *templates.RenderedJob, dir string) (_ sbatch.Job, err error) {
	log := s.Log
	for _, option := range rendered.SbatchOptions {
		name, _, _ := strings.Cut(option, "=")
		abbreviates := func(full string) bool { return strings.HasPrefix(full, name) }
		if slices.ContainsFunc(unfollowableOptions, abbreviates) {
			return nil, sbatch.Refusalf(
				"with %s there is no single job to follow; use `fabricbench render` and sbatch instead", name)
		}
	}
	if err := checkSegment(ctx, rendered); err != nil {
		return nil, err
	}
	if rendered.Runtime == containers.Pyxis && lacksPyxis(ctx) {
		log.Warn("srun here has no Pyxis, so the job will probably fail; " +
			"use --runtime apptainer, or --runtime none --set bin_dir=DIR")
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Slurm accepts a job whose folder is missing or read-only, and then fails it without a log.
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// squeue shows this name, so it finds the job if sbatch's answer is lost.
	script := filepath.Join(dir, "."+strings.ToLower(rand.Text()[:10])+"-"+rendered.FileName)
	defer func() {
		if !errors.Is(err, sbatch.ErrUnconfirmed) {
			_ = os.Remove(script) // it has been renamed if all went well
		}
	}()
	if err := os.WriteFile(script, rendered.Script, 0o666); err != nil {
		return nil, err
	}
	written, err := os.Stat(script)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %s was not submitted", sbatch.ErrInterrupted, rendered.Workload)
	}

	// SBATCH_* variables beat #SBATCH lines, but not arguments.
	id, notes, err := runSbatch(dir, script, rendered.SbatchOptions)
	if errors.Is(err, sbatch.ErrUnconfirmed) {
		if to := clusters.Value(rendered.SbatchOptions); to != "" {
			return nil, fmt.Errorf(
				"%w\nLook for %s in `squeue --clusters=%s --me --states=all --format='%%i %%T %%o'`",
				err, script, to)
		}
		id, err = findSubmitted(ctx, script, err, findJob, log)
	}
	if err != nil {
		return nil, err
	}
	if notes != "" {
		log.Info(notes)
	}
	name := filepath.Join(dir, "slurm-"+id.Number)
	submitted := &Job{
		ID: id.Number, Log: name + ".out", Script: script, id: id, submitted: written.ModTime(), log: log,
	}
	submitted.moveScript(name + ".sbatch")
	if status, err := query(ctx, id); err == nil {
		submitted.setLog(status.Log)
	}
	return submitted, nil
}

// setLog notes where Slurm writes the job's log, and moves the script beside it.
func (j *Job) setLog(path string) {
	if path != "" && path != j.Log {
		j.Log = path
		j.moveScript(filepath.Join(filepath.Dir(path), filepath.Base(j.Script)))
	}
}

// moveScript renames the copy of the script. If that fails the copy stays where it is, and the job goes on.
func (j *Job) moveScript(to string) {
	if os.Rename(j.Script, to) == nil {
		j.Script = to
	}
}
