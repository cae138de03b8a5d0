package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"fabricbench/sbatch"
)

// jobID names a job. Cluster is set only if the job went to another cluster than the default.
type jobID struct{ Number, Cluster string }

func (id jobID) arguments(args ...string) []string {
	if id.Cluster != "" {
		args = append([]string{"--clusters=" + id.Cluster}, args...)
	}
	return append(args, id.Number)
}

var (
	// submitted finds the job's id. Sites wrap sbatch in scripts that print more, or drop --parsable.
	submitted = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*$`)
	// outage matches Slurm's messages for a controller that cannot be reached.
	outage = regexp.MustCompile(`(?i)unable to contact|timed out|connection|zero bytes|configuration (source|file)|` +
		`slurm\.conf|munge|authentication|standby mode|temporarily`)
	// lostAnswer matches those that can come after the controller has received the request.
	lostAnswer = regexp.MustCompile(
		`(?i)timed out|zero bytes|connection reset|(send|receive|shutdown) failure|unexpected message`)
)

// runSbatch runs sbatch in dir. notes is what sbatch had to say about a job that it accepted.
func runSbatch(dir, script string, options []string) (id jobID, notes string, err error) {
	args := append(append([]string{"--parsable"}, options...), script)
	stdout, stderr, err := run(context.Background(), dir, "sbatch", args...)
	switch {
	case errors.Is(err, errMissing):
		return id, "", fmt.Errorf("%w; %s. `fabricbench render` only writes the script", err, missingAdvice)
	case wasCutOff(err), err != nil && lostAnswer.MatchString(stderr):
		return id, "", fmt.Errorf("%w:\n%w", sbatch.ErrUnconfirmed, err)
	case err != nil && outage.MatchString(stderr):
		return id, "", fmt.Errorf("cannot reach Slurm:\n%w", err)
	case err != nil:
		return id, "", sbatch.Refusalf("sbatch refused the job:\n%s", err)
	}
	matches := submitted.FindAllStringSubmatch(stdout, -1)
	if matches == nil {
		return id, "", fmt.Errorf("%w, since sbatch printed no id:\n%s%s", sbatch.ErrUnconfirmed, stdout, stderr)
	}
	last := matches[len(matches)-1]
	return jobID{last[1], last[2]}, stderr, nil
}

// findJob returns the user's job that runs a script, whose file name must be unique. It also finds a job that has just
// ended. The id is empty if there is none.
func findJob(ctx context.Context, script string) (jobID, error) {
	user := "--user=" + strconv.Itoa(os.Getuid())
	stdout, stderr, err := run(ctx, "", "squeue", "--all", "--noheader", "--states=all", user, "--format=%A %o")
	for line := range strings.Lines(stdout) {
		number, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		if filepath.Base(command) == filepath.Base(script) {
			return jobID{Number: number}, nil
		}
	}
	if err == nil && outage.MatchString(stderr) { // as in cancel
		err = errors.New(stderr)
	}
	return jobID{}, err
}

// Forecast is when and where a job would start. What sbatch does not say is empty.
type Forecast struct{ Start, Nodes, Partition string }

// testOnly asks with --test-only whether sbatch would accept a job. It submits none.
func testOnly(ctx context.Context, script string, options []string) (forecast Forecast, err error) {
	stdout, stderr, err := run(ctx, "", "sbatch", append(append([]string{"--test-only"}, options...), script)...)
	fields := map[string]*string{
		" to start at ": &forecast.Start, " on nodes ": &forecast.Nodes, " in partition ": &forecast.Partition,
	}
	for label, value := range fields {
		_, rest, _ := strings.Cut(stdout+stderr, label)
		_, _ = fmt.Sscan(rest, value) // it stays empty
	}
	return forecast, err
}

// cancel asks Slurm to end the job.
func cancel(id jobID, options ...string) error {
	_, stderr, err := run(context.Background(), "", "scancel", id.arguments(options...)...)
	if err == nil && outage.MatchString(stderr) { // some releases exit 0 all the same
		return errors.New(stderr)
	}
	return err
}

// cancelNamed ends the user's jobs of one name.
func cancelNamed(name string) error {
	_, _, err := run(context.Background(), "", "scancel", "--name="+name, "--user="+strconv.Itoa(os.Getuid()))
	return err
}
