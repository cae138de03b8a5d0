package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// JobID names a job. Cluster is set only if the job went to another cluster than the default.
type JobID struct{ Number, Cluster string }

func (id JobID) arguments(args ...string) []string {
	if id.Cluster != "" {
		args = append([]string{"--clusters=" + id.Cluster}, args...)
	}
	return append(args, id.Number)
}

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

// CancelNamed ends the user's jobs of one name.
func CancelNamed(name string) error {
	_, _, err := run(context.Background(), "", "scancel", "--name="+name, "--user="+strconv.Itoa(os.Getuid()))
	return err
}
