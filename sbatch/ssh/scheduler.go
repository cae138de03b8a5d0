// Package ssh is the scheduler of the target mpirun: plain hosts that the user's own ssh reaches. They need no file
// system in common, and no keys for each other. Only they need Open MPI.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/agent"
	"fabricbench/sbatch/internal/stepjob"
	"fabricbench/templates"
)

// Scheduler is plain hosts as an sbatch.Scheduler.
type Scheduler struct{ Log logrus.FieldLogger }

var errNoHosts = sbatch.Refusalf("the target mpirun needs its hosts; give --nodelist or --hostfile")

// Settings returns none.
func (*Scheduler) Settings(context.Context) []templates.Setting { return nil }

// Survey returns the hosts that answer, have the job's programs, and whose GPUs are not in use.
func (*Scheduler) Survey(ctx context.Context, s sbatch.Selection) (sbatch.Survey, error) {
	a, err := newAllocation(s.Job.Needs, s.Hosts)
	if err == nil && !s.DryRun {
		err = a.open(ctx, agent.Check{Programs: true})
	}
	if err != nil {
		return sbatch.Survey{}, err
	}
	state := a.KnownState()
	survey := sbatch.Survey{Hosts: state.Hosts, Others: state.Unavailable, Busy: a.HasBusyHost()}
	if s.Limit > 0 && len(survey.Hosts) >= s.Limit {
		survey = sbatch.Survey{Hosts: state.Hosts[:s.Limit]}
	}
	return survey, a.Release()
}

// Allocate connects to the hosts, and brings the probe there.
func (*Scheduler) Allocate(ctx context.Context, r sbatch.AllocationRequest) (sbatch.Allocation, error) {
	a, err := newAllocation(r.Job.Needs, r.Hosts)
	if err == nil {
		err = a.open(ctx, agent.Check{Probe: r.Job.Needs.Probe.Path != ""})
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// allocation is the connections to some of the user's hosts. Nothing keeps other users off them.
type allocation struct {
	*agent.Allocation
	needs        templates.Needs
	destinations map[string]string // by name: as ssh takes it
}

// newAllocation contacts nothing. It takes hosts by their names or as the job lists them, and nil for all of the job's.
func newAllocation(needs templates.Needs, hosts []string) (*allocation, error) {
	if hosts == nil {
		hosts = needs.Hosts
	}
	if hosts == nil {
		return nil, errNoHosts
	}
	destinations := map[string]string{}
	for listed, destination := range needs.Destinations {
		destinations[nameOf(listed)] = destination
	}
	a := &allocation{needs: needs, destinations: map[string]string{}}
	var reached []agent.Host
	for _, given := range hosts {
		name := nameOf(given)
		if a.destinations[name] != "" {
			return nil, sbatch.Refusalf("the list of hosts has %s twice", name)
		}
		if strings.HasPrefix(given, "-") { // the database's names come from logs, and ssh would take it for an option
			return nil, sbatch.Refusalf("%q is not a host name", given)
		}
		a.destinations[name] = cmp.Or(destinations[name], given)
		reached = append(reached, reach(name, a.destinations[name]))
	}
	a.Allocation = agent.New(stepjob.NewID(), needs, reached, false)
	return a, nil
}

// open connects to the hosts, and checks them. After an error nothing is left to release.
func (a *allocation) open(ctx context.Context, c agent.Check) error {
	if err := findSSH(a.needs.Hosts); err != nil {
		return err
	}
	if a.Check(ctx, c); ctx.Err() != nil {
		return errors.Join(fmt.Errorf("%w: nothing was started", sbatch.ErrInterrupted), a.Release())
	}
	return nil
}

// findSSH returns an error if the hosts need ssh, and this machine has none.
func findSSH(destinations []string) error {
	if _, err := exec.LookPath("ssh"); err != nil && !slices.Equal(destinations, []string{localhost}) {
		return errors.New("there is no ssh on PATH; install OpenSSH's client")
	}
	return nil
}

// Preflight checks only that there is an ssh to reach the hosts with.
func (*Scheduler) Preflight(_ context.Context, jobs []*templates.RenderedJob, _ string) sbatch.Preflight {
	p := sbatch.Preflight{NeedsMpirun: true, Advice: sbatch.Advice{
		NoNodes:   "see that `ssh HOST true` works without a question, and that the GPUs are free",
		Memlock:   "add `* - memlock unlimited` to /etc/security/limits.conf, and the same for root",
		CoreLimit: "add `* hard core unlimited` to /etc/security/limits.conf, and the same for root",
		RanAlone:  "build the programs with MPI, against the Open MPI whose mpirun is on the hosts' PATH",
	}}
	if hosts := templates.Largest(jobs).Needs.Hosts; hosts == nil {
		p.Unreachable = errNoHosts
	} else if p.Unreachable = findSSH(hosts); p.Unreachable != nil {
		p.Add("", "ssh", sbatch.Failed, "there is no ssh on PATH", "install OpenSSH's client")
	}
	return p
}
