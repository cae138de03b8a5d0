package slurm

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"fabricbench/sbatch"
)

// terminationTime is how long srun gets to take its job out of the queue, or its tasks off the nodes.
const terminationTime = 3 * time.Second

// stepTerminationTime is the same for a sweep's step. It is longer, because the next step needs the same GPUs.
const stepTerminationTime = 15 * time.Second

// runSrun runs srun until it ends or ctx does, and returns what it printed until then.
func runSrun(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	command := exec.CommandContext(ctx, "srun", args...)
	command.Env = srunEnvironment(os.Environ())
	command.Stdout, command.Stderr = &out, &errOut
	// One Ctrl-C only makes srun print its tasks' state. SIGTERM ends it tidily, also if we are killed.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = terminationTime
	err = command.Run()
	return out.String(), errOut.String(), err
}

// runStepScript runs a step's script, which calls srun, until it ends or ctx does.
func runStepScript(ctx context.Context, step sbatch.Step, log io.Writer, args []string) error {
	command := exec.CommandContext(ctx, "/bin/bash", append([]string{"-c", string(step.Script), "step"}, args...)...)
	command.Env = append(srunEnvironment(os.Environ()), step.Env...)
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = stepTerminationTime
	command.Cancel = func() error {
		if step.BeforeStop != nil {
			step.BeforeStop()
		}
		return syscall.Kill(-command.Process.Pid, syscall.SIGTERM)
	}
	err := command.Run()
	if ctx.Err() != nil && command.Process != nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // an srun that waits for a dead node
	}
	return err
}

// srunEnvironment drops the variables that srun would take for options: inside a job they describe that job's tasks
// and container. It keeps those that locate the cluster, and the account, QOS and reservation.
func srunEnvironment(all []string) (kept []string) {
	admission := []string{"ACCOUNT", "QOS", "RESERVATION"}
	for _, variable := range all {
		name, _, _ := strings.Cut(variable, "=")
		switch family, rest, _ := strings.Cut(name, "_"); {
		case family == "SBATCH" && slices.Contains(admission, rest):
			kept = slices.Insert(kept, 0, "SLURM"+variable[len(family):]) // a later one wins
		case family == "SLURM" && slices.Contains(admission, rest),
			strings.HasPrefix(name, "SLURM_CONF"), name == "SLURM_JWT",
			!slices.Contains([]string{"SLURM", "SLURMD", "SRUN", "PYXIS", ""}, family):
			kept = append(kept, variable)
		}
	}
	return kept
}
