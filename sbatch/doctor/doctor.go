// Package doctor says what would stop a job on this cluster, before it queues.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// Check checks jobs that would run in dir, on the nodes that the largest of them would get. The error says that the
// checks could not finish.
func Check(ctx context.Context, scheduler sbatch.Scheduler, jobs []*templates.RenderedJob, dir string,
	log logrus.FieldLogger) (Report, error) {
	e := checker{Report: Report{Schema: 1}, jobs: jobs, log: log}
	for _, job := range jobs {
		if !slices.Contains(e.Workloads, job.Workload) {
			e.Workloads = append(e.Workloads, job.Workload)
		}
	}
	e.preflight = scheduler.Preflight(ctx, jobs, dir)
	for _, c := range e.preflight.Checks {
		if o := (outcome{c.Name, c.Status, c.Reason, c.Fix}); c.Workload == "" {
			e.addForAll(nil, o)
		} else {
			e.add(c.Workload, nil, o)
		}
	}
	for _, job := range jobs {
		e.checkImageHere(job)
	}
	e.makeScratch(dir)
	defer os.RemoveAll(e.scratch) //nolint:errcheck // at worst a small hidden folder stays

	err := e.preflight.Unreachable
	if err == nil {
		err = e.allocateAndCheck(ctx, scheduler)
	}
	switch {
	case ctx.Err() != nil:
		return Report{}, cmp.Or(err, sbatch.ErrInterrupted)
	case errors.Is(err, sbatch.ErrRefused):
		return Report{}, err
	case err != nil:
		e.addForAll(nil, outcome{"nodes", notChecked, nodes.OneLine(err), ""})
	}
	if !e.reachedANode && !e.Failed {
		e.addForAll(nil, outcome{"nodes", failed, "no node could be checked", e.preflight.Advice.NoNodes})
	}
	return e.Report, nil
}

// allocateAndCheck checks the nodes that the scheduler has forecast, or else those that the largest job asks for.
func (e *checker) allocateAndCheck(ctx context.Context, scheduler sbatch.Scheduler) (err error) {
	request := sbatch.AllocationRequest{
		Job: templates.Largest(e.jobs), Hosts: e.preflight.Hosts, Partition: e.preflight.Partition, Dir: e.dir,
		StartTimeout: trialTime, TimeLimit: time.Duration(len(e.jobs)+1) * trialTime,
	}
	if request.Hosts == nil {
		request.Hosts = request.Job.Needs.Hosts
	}
	if e.allocation, err = scheduler.Allocate(ctx, request); err != nil {
		return err
	}
	err = e.checkNodes(ctx)
	return errors.Join(err, e.allocation.Release())
}

// checker is the state of one run of doctor.
type checker struct {
	Report
	log          logrus.FieldLogger
	jobs         []*templates.RenderedJob
	preflight    sbatch.Preflight
	allocation   sbatch.Allocation
	dir          string // the jobs' folder, or the nearest above it that exists
	scratch      string // a new folder in dir; a node that sees it shares dir
	reachedANode bool
	badImages    []string // the images that have failed their check on this host
}

// addForAll adds an outcome that applies to every workload.
func (e *checker) addForAll(hosts []string, o outcome) {
	for _, workload := range e.Workloads {
		e.add(workload, hosts, o)
	}
}
