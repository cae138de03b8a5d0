// Package slurm runs Slurm's own commands and reads their answers. It needs no slurmdbd.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// commandTimeout outlasts Slurm's own retries, which take up to a minute.
const commandTimeout = 90 * time.Second

// ErrMissing means that Slurm's commands are not installed.
var ErrMissing = errors.New("Slurm is not on PATH") //nolint:staticcheck // a proper name

// run returns what a command printed. Its error is worded by the command.
func run(ctx context.Context, dir, name string, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var out, errOut strings.Builder
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = dir, &out, &errOut, time.Second
	// Ctrl-C goes to the terminal's process group. An sbatch that it killed could leave a job whose id nobody knows.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	err = command.Run()
	stdout, stderr = out.String(), strings.TrimSpace(errOut.String())
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%w: there is no %s", ErrMissing, name)
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("%s timed out after %s", name, commandTimeout)
	case err != nil:
		err = errors.New(cmp.Or(stderr, name+": "+err.Error()))
	}
	return stdout, stderr, err
}

// JobID names a job. Cluster is set only if the job went to another cluster than the default.
type JobID struct{ Number, Cluster string }

func (id JobID) arguments(args ...string) []string {
	if id.Cluster != "" {
		args = append([]string{"--clusters=" + id.Cluster}, args...)
	}
	return append(args, id.Number)
}

// ErrRefused means that Slurm works, and will not take the job as it is.
var ErrRefused = errors.New("sbatch refused the job")

// Refusalf words a refusal of our own, which is an ErrRefused too.
func Refusalf(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrRefused }

// ErrInterrupted means that the user stopped the job.
var ErrInterrupted = errors.New("interrupted")

var (
	// Sites wrap sbatch in scripts that print more, or drop --parsable.
	submitted = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*$`)
	outage    = regexp.MustCompile(`(?i)unable to contact|timed out|connection|zero bytes|configuration (source|file)|slurm\.conf|munge|authentication|standby mode|temporarily`)
)

// Submit runs sbatch in dir. notes is what sbatch had to say about a job that it accepted.
func Submit(dir, script string, options []string) (id JobID, notes string, err error) {
	args := append(append([]string{"--parsable"}, options...), script)
	stdout, stderr, err := run(context.Background(), dir, "sbatch", args...)
	switch {
	case errors.Is(err, ErrMissing):
		return id, "", fmt.Errorf("%w; run this on a login node, or use `fabricbench render` to get the script", err)
	case err != nil && outage.MatchString(err.Error()):
		return id, "", fmt.Errorf("cannot reach Slurm:\n%w", err)
	case err != nil:
		return id, "", fmt.Errorf("%w:\n%w", ErrRefused, err)
	}
	matches := submitted.FindAllStringSubmatch(stdout, -1)
	if matches == nil {
		return id, "", fmt.Errorf("sbatch printed no job id; look for the job with squeue:\n%s%s", stdout, stderr)
	}
	last := matches[len(matches)-1]
	return JobID{last[1], last[2]}, stderr, nil
}

// Forecast is when and where a job would start. What sbatch does not say is empty.
type Forecast struct{ Start, Nodes, Partition string }

// Rehearse asks whether sbatch would take a job, and submits none.
func Rehearse(ctx context.Context, script string, options []string) (forecast Forecast, err error) {
	stdout, stderr, err := run(ctx, "", "sbatch", append(append([]string{"--test-only"}, options...), script)...)
	for label, value := range map[string]*string{" to start at ": &forecast.Start, " on nodes ": &forecast.Nodes, " in partition ": &forecast.Partition} {
		_, rest, _ := strings.Cut(stdout+stderr, label)
		_, _ = fmt.Sscan(rest, value) // it stays empty
	}
	return forecast, err
}

// Cancel asks Slurm to end the job.
func Cancel(id JobID) error { return cancel(id) }

// Withdraw ends the job unless it has started.
func Withdraw(id JobID) error { return cancel(id, "--state=PENDING") }

func cancel(id JobID, options ...string) error {
	_, stderr, err := run(context.Background(), "", "scancel", id.arguments(options...)...)
	if err == nil && outage.MatchString(stderr) { // some releases exit 0 all the same
		return errors.New(stderr)
	}
	return err
}

// LacksGPUResource reports whether Slurm says that no node has GPUs as a generic resource.
func LacksGPUResource(ctx context.Context) bool {
	stdout, _, err := run(ctx, "", "sinfo", "--all", "--noheader", "--format=%G")
	return err == nil && strings.TrimSpace(stdout) != "" && !strings.Contains(stdout, "gpu")
}

// LacksPyxis reports whether srun's help, which lists the options of its plugins, has none of Pyxis's.
func LacksPyxis(ctx context.Context) bool {
	stdout, _, err := run(ctx, "", "srun", "--help")
	return err == nil && !strings.Contains(stdout, "--container-image")
}
