package agent

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
)

// mpirunExitTime is how long mpirun gets to end after one of its daemons has failed, as they do when a rank crashes.
const mpirunExitTime = 45 * time.Second

// runningStep is a step with a session on each of its hosts. Its script runs on the first. mpirun there asks for a
// daemon on each of the others, and we start those through their sessions.
type runningStep struct {
	sbatch.Step
	*Allocation
	sessions []*session
	mpiNames []string // by which mpirun knows the hosts
}

// RunStep runs a step's script on its first host. Each task gets the variables of taskVariables.
func (a *Allocation) RunStep(ctx context.Context, step sbatch.Step, log io.Writer) error {
	a.hasRun.Store(true)
	r := &runningStep{Step: step, Allocation: a, sessions: make([]*session, len(step.Hosts))}
	err := r.connect(ctx)
	if err == nil {
		err = r.run(ctx, log)
	}
	if lost := r.release(); err != nil && lost != nil && ctx.Err() == nil {
		return lost
	}
	return err
}

// connect gets a session on every host.
func (r *runningStep) connect(ctx context.Context) error {
	errs := make([]error, len(r.Hosts))
	inParallel(r.Hosts, func(i int, name string) { r.sessions[i], errs[i] = r.byName[name].acquire(ctx, r.owner()) })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if at := slices.IndexFunc(errs, func(err error) bool { return err != nil }); at >= 0 {
		return &sbatch.LostError{Hosts: r.Hosts[at : at+1], Reason: errs[at].Error()}
	}
	return nil
}

// release ends the step's processes. It returns an error, which is a *LostError, if a connection has not held.
func (r *runningStep) release() error {
	isLost := make([]bool, len(r.sessions))
	inParallel(r.sessions, func(i int, s *session) { isLost[i] = s != nil && !s.host.release(s) })
	lost := &sbatch.LostError{Reason: errLost.Error()}
	for i, name := range r.Hosts {
		if isLost[i] {
			lost.Hosts = append(lost.Hosts, name)
		}
	}
	if lost.Hosts == nil {
		return nil
	}
	return lost
}

// run starts the script, and waits until it ends or has to be stopped.
func (r *runningStep) run(ctx context.Context, log io.Writer) error {
	var names renamer
	r.mpiNames, names = namesOf(r.sessions)
	var writing sync.Mutex
	for _, s := range r.sessions {
		s.printTo(func(line string) {
			writing.Lock()
			defer writing.Unlock()
			_, _ = io.WriteString(log, names.rename(line)) // whoever reads the log finds it short
		})
	}
	ctx, cancel := context.WithTimeout(ctx, r.Limit)
	defer cancel()
	watching, finish := context.WithCancel(ctx)
	defer finish()
	r.sessions[0].send("run " + r.launcherScript())
	errs := make([]error, len(r.sessions))
	inParallel(r.sessions, func(i int, s *session) {
		defer finish()
		if i == 0 {
			errs[i] = r.followLauncher(watching)
		} else {
			errs[i] = followDaemon(watching, s)
		}
	})
	if !errors.Is(errs[0], context.Canceled) && !errors.Is(errs[0], context.DeadlineExceeded) {
		return errs[0]
	}
	if ctx.Err() != nil && r.BeforeStop != nil {
		r.BeforeStop()
	}
	return cmp.Or(append(errs[1:], errs[0])...) // what has ended a daemon explains why the script has not ended
}

// followLauncher starts the daemons that mpirun asks for, and returns how the script has ended.
func (r *runningStep) followLauncher(ctx context.Context) error {
	for {
		next, err := r.sessions[0].await(ctx, "relay", "exit")
		switch {
		case err != nil:
			return err
		case next == event{"exit", "0"}:
			return nil
		case next.kind == "exit":
			return fmt.Errorf("exit status %s", next.rest)
		}
		name, encoded, _ := strings.Cut(next.rest, " ")
		command, err := base64.StdEncoding.DecodeString(encoded)
		at := slices.Index(r.mpiNames, name)
		if at < 1 || err != nil {
			return fmt.Errorf("mpirun has asked for a daemon on %q, which is none of the step's other hosts", name)
		}
		// mpirun has written the command for the user's login shell.
		r.sessions[at].send("run " + r.taskVariables(at) + `exec "${SHELL:-/bin/sh}" -c ` + nodes.Call(string(command)))
	}
}

// followDaemon returns when ctx ends, or with an error if a host's connection has broken or its daemon has failed.
// mpirun would wait for ever for a daemon that has never called it.
func followDaemon(ctx context.Context, s *session) error {
	for {
		exit, err := s.await(ctx, "exit")
		switch {
		case errors.Is(err, errLost):
			return err
		case exit.kind == "": // ctx has ended
			return nil
		case exit.rest == "127", exit.rest != "0" && !startsAnother(ctx, s): // 127: there is no such program
			const reason = "Open MPI's daemon fails there; the hosts need one Open MPI at one path, " +
				"and open TCP ports between them"
			return &sbatch.LostError{Hosts: []string{s.host.name}, Reason: reason}
		}
	}
}

// startsAnother reports whether the script soon goes on to its next mpirun, which shows that the last one has ended.
func startsAnother(ctx context.Context, s *session) bool {
	ctx, cancel := context.WithTimeout(ctx, mpirunExitTime)
	defer cancel()
	_, err := s.await(ctx, "started")
	return err == nil
}

// taskVariables returns the lines that set the environment on the i-th host, which its tasks inherit. What a killed
// mpirun leaves in TMPDIR goes with the agent's folder, and so does the scratch folder for cores.
func (r *runningStep) taskVariables(i int) string {
	folder := r.sessions[i].folder
	lines := nodes.Call(append([]string{
		"export", "FABRICBENCH_NODE=" + r.Hosts[i], "FABRICBENCH_STEP_NODES=" + strings.Join(r.Hosts, ","),
		"TMPDIR=" + folder,
	}, r.Env...)...)
	if r.needs.CoreDumps { // as in the template "cores"
		scratch := path.Join(cmp.Or(r.needs.CoreScratch, "/tmp"), "fabricbench-cores."+r.id, r.Hosts[i])
		lines += ">" + folder + "/scratch " + nodes.Call("echo", scratch)
	}
	return lines
}

// launcherScript returns the step's script, with its arguments and the settings that make mpirun call the agent's
// relay. Open MPI 4 and 5 have different names for those.
func (r *runningStep) launcherScript() string {
	first := r.sessions[0]
	relay := first.folder + "/relay : false" // a daemon, which has no such file, must find one of them
	arguments := []string{"set", "--", r.id, strings.Join(r.Hosts, ","), cmp.Or(first.address, first.hostname)}
	return r.taskVariables(0) +
		nodes.Call("export", "OMPI_MCA_plm_rsh_agent="+relay, "PRTE_MCA_plm_ssh_agent="+relay,
			"OMPI_MCA_plm_rsh_no_tree_spawn=1", "PRTE_MCA_plm_ssh_no_tree_spawn=1",
			"OMPI_MCA_orte_leave_session_attached=1", "PRTE_MCA_prte_leave_session_attached=1") +
		"unset OMPI_MCA_plm_rsh_args PRTE_MCA_plm_ssh_args\n" +
		nodes.Call(append(arguments, r.mpiNames...)...) +
		string(r.Script)
}
