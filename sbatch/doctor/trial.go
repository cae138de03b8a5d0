package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/ingest"
	"fabricbench/collector/query"
	"fabricbench/containers"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// trialTime is the most that a trial may take. It allows for an image that must be fetched from its registry.
const trialTime = 20 * time.Minute

// prerequisites are the checks after whose failure a trial could only fail for the same reason.
var prerequisites = []string{"submit", "pyxis", "apptainer", "mpi", "image", "programs", "host-files"}

// runTrials runs each job's trial on one or two of the nodes that have answered. A trial is a short step that starts
// as the job would. Jobs that differ only in their benchmark's settings share one.
func (e *checker) runTrials(ctx context.Context, answered []string) error {
	tried := map[string]bool{}
	for _, job := range e.jobs {
		needs := job.Needs
		hosts := answered[:min(len(answered), needs.Nodes, 2)]
		key := fmt.Sprint(job.Workload, needs.Image, needs.Programs, needs.MPI, needs.Fabric, hosts)
		if tried[key] {
			continue
		}
		tried[key] = true
		err := e.runTrial(ctx, job, hosts)
		if ctx.Err() != nil {
			return err
		}
		if err != nil {
			if job.Runtime != containers.None {
				e.add(job.Workload, nil, outcome{"container", notChecked, nodes.OneLine(err), ""})
			}
			e.add(job.Workload, nil, outcome{"ranks", notChecked, nodes.OneLine(err), ""})
		}
	}
	return nil
}

var errJobIsBusy = errors.New("the job has steps running, so doctor does not use its GPUs and ports")

// runTrial returns an error if the trial did not run. On nodes that are in use it only looks inside the container.
func (e *checker) runTrial(ctx context.Context, job *templates.RenderedJob, hosts []string) error {
	mayConnect := !e.preflight.InUse
	for _, c := range e.Checks {
		if c.Status == failed && slices.Contains(prerequisites, c.Name) && slices.Contains(c.Workloads, job.Workload) {
			return fmt.Errorf("the check %s has failed", c.Name)
		}
	}
	if !mayConnect && job.Runtime == containers.None {
		return errJobIsBusy
	}
	trial, err := job.Trial(mayConnect)
	if err != nil {
		return err
	}
	limit := trialTime
	if job.Needs.Seconds > 0 { // the partition may allow no more
		limit = min(limit, max(time.Minute, time.Duration(job.Needs.Seconds)*time.Second))
	}
	e.log.Infof("starting %s on %s", cmp.Or(job.Needs.Image, job.Workload), hostlist.Compress(hosts))
	var output strings.Builder
	err = e.allocation.RunStep(ctx, sbatch.Step{Script: trial.Script, Hosts: hosts, Limit: limit}, &output)
	text := output.String()
	if _, isLost := errors.AsType[*sbatch.LostError](err); isLost || err != nil && (text == "" || ctx.Err() != nil) {
		return err // any other failure is in the log
	}
	read, err := query.Read(ctx, []string{"-"}, ingest.Options{Stdin: strings.NewReader(text)})
	if err != nil || len(read) == 0 {
		return errors.Join(errors.New("the trial's log is unreadable: "+nodes.LastLine(text)), err)
	}
	log := trialLog{text: text, job: &read[0], facts: containerFacts(text), advice: e.preflight.Advice}
	if job.Runtime != containers.None {
		e.addByHost(job.Workload, hosts, func(host string) []outcome { return log.container(job.Needs, host) })
	}
	o := log.ranks(job.Needs, trial.Rendezvous, hosts)
	if !mayConnect {
		o = outcome{"ranks", notChecked, errJobIsBusy.Error(), ""}
	}
	e.add(job.Workload, hosts, o)
	return nil
}
