package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// A step takes up to launchTime to start, and a job up to prologTime more.
const launchTime, prologTime = 10 * time.Second, time.Minute

// Ask runs a script, which may take up to limit, and gives an answer for each node in the order of
// their names. The script is a body for nodes.Script.
// When ctx ends, so do the jobs; the answers until then come with sbatch.ErrInterrupted.
func Ask(ctx context.Context, s Selection, script string, limit time.Duration) (answers []sbatch.Answer, err error) {
	program, err := os.Executable() // the nodes must find it at the same path
	if err != nil {
		return nil, err
	}
	script = nodes.Script(script, program)
	var sruns []srun
	switch {
	case s.Local:
		return askLocalHost(ctx, script, limit)
	case s.Job != "":
		limit += launchTime
		sruns, err = s.planInJob(ctx)
	default:
		limit += launchTime + prologTime
		sruns, answers, err = s.planInQueue(ctx, limit)
	}
	if err == nil {
		var received []sbatch.Answer
		received, err = s.runAll(ctx, sruns, script, limit)
		answers = append(answers, received...)
	}
	if ctx.Err() != nil && !errors.Is(err, errLeftBehind) {
		err = sbatch.ErrInterrupted
	}
	nodes.Sort(answers)
	return answers, err
}

var errLeftBehind = errors.New("jobs may be left")

// runAll starts the sruns side by side, and returns an answer for each of their hosts.
func (s Selection) runAll(
	ctx context.Context, sruns []srun, script string, limit time.Duration,
) ([]sbatch.Answer, error) {
	waiting, cancel := context.WithTimeout(ctx, s.Wait+limit)
	defer cancel()
	name := newJobName()
	received := make([][]sbatch.Answer, len(sruns))
	var running sync.WaitGroup
	for i, call := range sruns {
		running.Go(func() {
			arguments := call.arguments(name, "--cpus-per-task=1", "--chdir=/", "/bin/bash", "-c", script)
			stdout, stderr, err := runSrun(waiting, arguments...)
			problem := s.explain(call, stderr, err)
			if ctx.Err() != nil {
				problem = "interrupted"
			} else if waiting.Err() != nil {
				problem = fmt.Sprintf("no answer within %s", s.Wait+limit)
			}
			facts := nodes.ReadFacts(stdout)
			for _, host := range call.hosts {
				received[i] = append(received[i], nodes.AnswerOf(host, facts[host], problem))
			}
		})
	}
	running.Wait()
	if waiting.Err() != nil {
		return slices.Concat(received...), s.cancelJobs(name)
	}
	return slices.Concat(received...), nil
}

// newJobName returns a name that no other job has, by which to cancel ours.
func newJobName() string { return "fabricbench-" + strings.ToLower(rand.Text()[:8]) }

// cancelJobs ends our jobs of that name. srun cancels its own, unless the signal came between its request and the
// reply. Steps in somebody's job need nothing.
func (s Selection) cancelJobs(name string) error {
	if s.Job != "" {
		return nil
	}
	if err := cancelNamed(name); err != nil {
		return fmt.Errorf("%w; end them with `scancel --name=%s`:\n%w", errLeftBehind, name, err)
	}
	return nil
}

// arguments returns those of an srun that starts one task on each host. The command ends rest.
func (call srun) arguments(name string, rest ...string) []string {
	count := strconv.Itoa(len(call.hosts))
	return slices.Concat(call.options, []string{
		"--job-name=" + name, "--nodelist=" + hostlist.Compress(call.hosts),
		"--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1",
		"--cpu-bind=none", "--mpi=none", "--kill-on-bad-exit=0", "--wait=0", "--input=none", "--export=ALL",
	}, rest)
}

// explain says why srun brought nothing from a node, from what it printed.
func (s Selection) explain(call srun, stderr string, err error) string {
	says := func(text string) bool { return strings.Contains(stderr, text) }
	switch {
	case says("Unable to allocate") && (says("queued and waiting") || says("are busy")):
		return fmt.Sprintf("not free within %s; %s", s.Wait, busyAdvice)
	case says("Unable to allocate") && says("timed out"):
		// Unlike a batch job: the controller ends an allocation when it cannot send its answer to srun.
		return "the controller did not answer in time; Slurm ends the job by itself, so try again"
	case says("Task launch for") && says("timed out"):
		return "its slurmd does not answer"
	case call.owner != "" && says("permission denied"):
		return fmt.Sprintf("Slurm lets only %s start steps in this job; run this with sudo -u %[1]s", call.owner)
	}
	for line := range strings.Lines(stderr) {
		if _, text, found := strings.Cut(line, "error: "); found {
			return "srun: " + strings.TrimSpace(text)
		}
	}
	if err != nil {
		return "srun: " + cmp.Or(nodes.LastLine(stderr), err.Error())
	}
	return "the node's answer was cut short"
}

func askLocalHost(ctx context.Context, script string, limit time.Duration) ([]sbatch.Answer, error) {
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	command := exec.CommandContext(waiting, "/bin/bash", "-c", script)
	command.WaitDelay = time.Second
	stdout, err := command.Output()
	if ctx.Err() != nil {
		return nil, sbatch.ErrInterrupted
	}
	for host, facts := range nodes.ReadFacts(string(stdout)) {
		return []sbatch.Answer{nodes.AnswerOf(host, facts, fmt.Sprintf("no answer within %s", limit))}, nil
	}
	err = cmp.Or(err, errors.New("the script printed nothing"))
	return nil, fmt.Errorf("this needs /bin/bash and coreutils: %w", err)
}
