package sweep

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// A container that does not start says nothing of a node's GPUs or its fabric. Such a node is left untested, and the
// step is no evidence against it or its partners.

// unstartedHosts returns those of a step's hosts on which a container did not start. Each task prints a marker as
// soon as it is inside its container.
func unstartedHosts(log io.Reader, hosts []string) []string {
	seen, complete := map[string]int{}, map[string]bool{}
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return complete[host] })
		}
		m, _ := marker.Parse(line)
		if tasks, err := strconv.Atoi(m.Values["tasks"]); m.Kind == marker.Started && err == nil {
			host := m.Values["node"]
			seen[host]++
			complete[host] = seen[host] >= tasks
		}
	}
}

// prepareImage pulls or unpacks the image before the tests, so that no benchmark's time-out has to allow for that.
func (d *driver) prepareImage(ctx context.Context) error {
	if !d.InContainer || len(d.alive()) == 0 {
		return nil
	}
	dir, hosts := filepath.Join(d.folder, string(unpacking)), d.alive()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	dropHosts := func(hosts []string, reason string) {
		if ctx.Err() == nil {
			d.dropHosts(hosts, fmt.Sprintf("%s; see %s", reason, d.relative(dir)))
		}
	}
	if d.Pulls {
		d.progressf("pulling the image")
		step := &result.SweepStep{Test: pulling, Hosts: hosts[:1]}
		out, err := d.runScript(ctx, step, filepath.Join(dir, "pull.txt"), d.ImageTimeout, sbatch.EndOthers)
		if err != nil || out.failed {
			dropHosts(hosts, "the image could not be pulled")
			return err
		}
	}
	d.progressf("unpacking the image on each node")
	failed, late, err := inGroups(hosts, func(group []string) (stepOutput, error) {
		return d.unpack(ctx, group, dir)
	})
	if err != nil {
		return err
	}
	dropHosts(failed, "its container did not start")
	dropHosts(late, fmt.Sprintf("its container did not start within %s (--image-timeout)", d.ImageTimeout))
	return ctx.Err()
}

// inGroups calls start for all hosts at once, in at most 32 groups. It returns the hosts on which a container failed to
// start, and those on which it took too long.
func inGroups(hosts []string, start func(group []string) (stepOutput, error)) (failed, late []string, err error) {
	groups := slices.Collect(slices.Chunk(hosts, len(hosts)/32+1))
	outputs, errs := make([]stepOutput, len(groups)), make([]error, len(groups))
	var steps sync.WaitGroup
	for i, group := range groups {
		steps.Go(func() { outputs[i], errs[i] = start(group) })
	}
	steps.Wait()
	for _, out := range outputs {
		if out.timedOut {
			late = append(late, out.unstarted...)
		} else {
			failed = append(failed, out.unstarted...)
		}
	}
	return failed, late, cmp.Or(errs...)
}

// startImage starts a container on each host, and does nothing in it. Its log's name begins with stem.
func (d *driver) startImage(ctx context.Context, hosts []string, stem string, limit time.Duration) (stepOutput, error) {
	step := &result.SweepStep{Test: unpacking, Hosts: hosts}
	return d.runScript(ctx, step, stem+"."+d.logName(step)+".txt", limit, sbatch.WaitForOthers)
}

// unpack starts the image for the first time, and tries again where that fails.
func (d *driver) unpack(ctx context.Context, hosts []string, dir string) (stepOutput, error) {
	deadline := time.Now().Add(d.ImageTimeout)
	out, err := d.startImage(ctx, hosts, filepath.Join(dir, "first"), d.ImageTimeout)
	// enroot leaves half an image behind, and Pyxis would take it for a whole one.
	if err != nil || out.timedOut || len(out.unstarted) == 0 || !d.removeImage(ctx, out.unstarted) {
		return out, err
	}
	limit := max(time.Until(deadline), d.ImageTimeout/10)
	return d.startImage(ctx, out.unstarted, filepath.Join(dir, "second"), limit)
}

// repeatUnstarted runs a step again that has failed before all of its containers had started. If some do not start
// this time either, its output names their hosts.
func (d *driver) repeatUnstarted(ctx context.Context, step *result.SweepStep, path string) (stepOutput, error) {
	stem := strings.TrimSuffix(path, ".txt")
	if err := os.Rename(path, stem+".unstarted.txt"); err != nil {
		return stepOutput{}, err
	}
	// Slurm would end the others at the first failure, before they can show that their containers do start.
	out, err := d.attemptStep(ctx, step, path, sbatch.WaitBriefly)
	if err != nil || len(step.Hosts) == 1 || len(out.unstarted) < len(step.Hosts) {
		return out, err
	}
	// One node can keep the whole step from being launched.
	failed, late, err := inGroups(step.Hosts, func(group []string) (stepOutput, error) {
		return d.startImage(ctx, group, stem+".start", d.StepTimeout)
	})
	// A step on more than two nodes may count as failed, since that makes no node bad.
	if unstarted := slices.Concat(failed, late); len(unstarted) > 0 || len(step.Hosts) > 2 {
		out.unstarted = unstarted
	}
	return out, err
}

// discardUnstarted takes the steps out of a pass that were lost or whose containers did not start, and the hosts that
// are to blame out of the sweep.
func (d *driver) discardUnstarted(steps []result.SweepStep, outputs []stepOutput) (kept []result.SweepStep) {
	for i, step := range steps {
		if outputs[i].counts() {
			kept = append(kept, step)
		} else if lost := outputs[i].lost; lost != nil {
			d.releaseHosts(lost.Hosts, lost.Reason)
		}
		logs := d.relative(filepath.Dir(outputs[i].path))
		d.dropHosts(outputs[i].unstarted, "its container did not start, twice; see "+logs)
	}
	return kept
}

// dropHosts ends the tests of some hosts, which then count as untested.
func (d *driver) dropHosts(hosts []string, reason string) {
	if len(hosts) > 0 {
		d.progressf("  %s: %s", hostlist.Compress(hosts), reason)
	}
	for _, host := range hosts {
		d.planner.Drop(host, reason)
	}
}

// relative makes a path in the sweep's folder relative to the job's log.
func (d *driver) relative(path string) string {
	relative, _ := filepath.Rel(filepath.Dir(d.folder), path) // it lies below
	return relative
}

// keepImage lets the nodes keep one unpacked image for all steps, and returns the function that removes it.
func (d *driver) keepImage(ctx context.Context) (remove func()) {
	keeper, canKeep := d.allocation.(sbatch.ImageKeeper)
	if !canKeep || !d.Unpacks || len(d.alive()) == 0 {
		return func() {}
	}
	removeFrom := keeper.KeepImage(ctx, strings.TrimPrefix(filepath.Base(d.folder), "sweep-"), d.alive())
	return func() { removeFrom(d.alive()) }
}

// removeImage removes the unpacked image from some hosts, and reports whether it reached all of them.
func (d *driver) removeImage(ctx context.Context, hosts []string) bool {
	keeper, canKeep := d.allocation.(sbatch.ImageKeeper)
	return !canKeep || keeper.RemoveImage(ctx, hosts)
}
