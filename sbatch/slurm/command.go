// Package slurm is Slurm as a scheduler, and what only Slurm has: a site's description, and a look at a running job.
// It runs Slurm's own commands and reads their answers. It needs no slurmdbd.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// commandTimeout outlasts Slurm's own retries, which take up to a minute.
const commandTimeout = 90 * time.Second

// errMissing means that Slurm's commands are not installed.
var errMissing = errors.New("Slurm is not on PATH") //nolint:staticcheck // a proper name

// missingAdvice is what to do about errMissing, for the commands that have other targets.
const missingAdvice = "run this on a login node, or load Slurm's module; " +
	"without Slurm, give --target mpirun for ssh hosts or --target mpijob for Kubernetes"

// errTimedOut means that one of Slurm's commands did not end within commandTimeout.
var errTimedOut = errors.New("timed out")

// run runs one of Slurm's commands, and returns what it printed. The error is the command's own message, if it has one.
func run(ctx context.Context, dir, name string, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var out, errOut strings.Builder
	command := exec.CommandContext(ctx, name, args...)
	command.Dir = dir
	command.Stdout, command.Stderr = &out, &errOut
	command.WaitDelay = time.Second
	command.Env = environmentOf(name, command.Environ())
	// Ctrl-C goes to the terminal's process group. An sbatch that it killed could leave a job whose id nobody knows.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	err = command.Run()
	stdout, stderr = out.String(), strings.TrimSpace(errOut.String())
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%w: there is no %s", errMissing, name)
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("%s %w after %s", name, errTimedOut, commandTimeout)
	case err != nil && stderr != "":
		err = errors.New(stderr)
	case err != nil:
		err = fmt.Errorf("%s: %w", name, err)
	}
	return stdout, stderr, err
}

// wasCutOff reports whether run's command ended before it could answer: it timed out, or a signal killed it.
func wasCutOff(err error) bool {
	exit, hasExit := errors.AsType[*exec.ExitError](err)
	return errors.Is(err, errTimedOut) || hasExit && !exit.Exited()
}

// Installed reports whether this host has Slurm's commands.
func Installed() bool {
	_, err := exec.LookPath("srun")
	return err == nil
}
