package sweep

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"fabricbench/collector/benchmark/dcgm"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/burnin"
)

// gpuGroupSize is the fewest nodes in a step of a GPU workload, if there are so many.
// Their GPUs are each other's peers.
const gpuGroupSize = 32

// runWorkloadOnce runs a GPU workload as a pass of its own.
func (d *driver) runWorkloadOnce(ctx context.Context, w workload) error {
	loaded := d.load.judge.Loaded()
	if loaded == nil {
		return nil
	}
	name := w.Name
	pass := result.SweepPass{Name: name, Purpose: textutil.Plural(len(loaded), "node") + ", each by itself"}
	d.progressf("%s: %s", pass.Name, pass.Purpose)
	started := time.Now()
	steps, err := d.runWorkload(ctx, w, name, gpuGroupSize)
	if err != nil {
		return err
	}
	if tested := d.load.judge.Tested(w.Name); tested != nil {
		pass.Steps, pass.Failed = steps, len(d.load.judge.Missing(result.CriterionCode(w.Name)))
		pass.Seconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
		d.load.passes = append(d.load.passes, pass)
		d.progressf("  %d of %d good, in %.0f s", len(tested)-pass.Failed, len(loaded), pass.Seconds)
	}
	return nil
}

// runWorkload runs a GPU workload on the nodes under load, in groups of size, and returns how many steps that took.
// A node without a result runs it again alone, since another node of its group may have ended the step.
func (d *driver) runWorkload(ctx context.Context, w workload, passName string, size int) (steps int, err error) {
	judge := d.load.judge
	groups := judge.Groups(size, func(host string) bool { return !judge.HasGap(w.Name, host) })
	hosts := slices.Concat(groups...)
	if w.Problem != "" {
		groups = nil
		for _, host := range hosts {
			judge.RecordGap(w.Name, host, burnin.Gap{Why: w.Problem, IsAbsent: true}, "")
		}
	}
	for _, isRepeat := range []bool{false, true} {
		if steps += len(groups); groups == nil {
			break
		}
		again, err := d.runGPUPass(ctx, w, passName, groups, isRepeat)
		if err != nil {
			return steps, err
		}
		groups, passName = slices.Collect(slices.Chunk(again, 1)), passName+" again"
	}
	tried := setOf(hosts)
	isNew := func(host string) bool { return tried[host] }
	for _, gap := range d.workloadGaps() {
		if gap.workload == w.Name && slices.ContainsFunc(gap.hosts, isNew) {
			d.progressf("  %s is not run on %s: %s", w.Name, hostlist.Compress(gap.hosts), gap.why)
		}
	}
	return steps, d.reportFaults()
}

// runGPUPass runs a step for each group, and returns the hosts that should run it again.
func (d *driver) runGPUPass(ctx context.Context, w workload, name string, groups [][]string,
	isRepeat bool) (again []string, err error) {
	dir := d.passFolder(name)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	d.load.stepOptions[w.Script] = stepOptions{extraTime: w.ExtraTime, ownImage: w.OwnImage}
	steps, outputs := make([]result.SweepStep, len(groups)), make([]stepOutput, len(groups))
	errs := make([]error, len(groups))
	span, err := d.whileProbing(ctx, func() {
		var running sync.WaitGroup
		for i, hosts := range groups {
			steps[i] = result.SweepStep{Test: w.Script, Hosts: hosts}
			path := filepath.Join(dir, d.logName(&steps[i])+".txt")
			running.Go(func() {
				outputs[i], errs[i] = d.attemptStep(ctx, &steps[i], path, sbatch.WaitForOthers)
				outputs[i].unstarted = nil // the collectives may still run where this image does not
			})
			sbatch.Pause(ctx, launchInterval)
		}
		running.Wait()
	})
	if err = cmp.Or(err, d.checkAllocation(ctx, steps, outputs, span), cmp.Or(errs...)); err != nil {
		return nil, err
	}
	for i, out := range outputs {
		d.simulated = d.simulated || out.simulated
		for _, source := range out.thresholds {
			d.appliedThresholds[source] = true
		}
		again = append(again, d.recordGPUStep(w, steps[i].Hosts, out, span, isRepeat)...)
	}
	loaded := setOf(d.load.judge.Loaded())
	return slices.DeleteFunc(again, func(host string) bool { return !loaded[host] }), nil
}

// recordGPUStep gives the judge each node's part of a step, and returns the hosts that should run it again.
func (d *driver) recordGPUStep(w workload, hosts []string, out stepOutput, span burnin.Span,
	isRepeat bool) (again []string) {
	const commandNotFound = "127"
	judge, log := d.load.judge, d.relative(out.path)
	results, statuses := gpuResultsOf(out.job), taskStatuses(out)
	for _, host := range hosts {
		step := burnin.GPUStep{Host: host, Results: results[host], HasEnd: statuses[host] != "", Log: log}
		status, hasStarted := statuses[host]
		switch why := judge.RecordGPUs(w.Name, step, span); {
		case why == "" && d.Load.isStretch(w):
			judge.AddLoadTime(host, span)
		case why == "":
		case status == commandNotFound:
			judge.RecordGap(w.Name, host, burnin.Gap{Why: whyAbsent(w.Name), IsAbsent: true}, "")
		case !isRepeat:
			again = append(again, host)
		case !hasStarted:
			judge.RecordGap(w.Name, host, burnin.Gap{Why: "it did not start; see " + filepath.Dir(log)}, log)
		case out.timedOut && len(slices.DeleteFunc(judge.Tested(w.Name), func(h string) bool { return h == host })) > 0:
			judge.RecordHang(w.Name, host, log, span)
		default:
			judge.RecordGap(w.Name, host, burnin.Gap{Why: why + "; see " + filepath.Dir(log)}, log)
		}
	}
	return again
}

// whyAbsent says that a workload's program was not found, and how to get it.
func whyAbsent(name string) string {
	if name == dcgm.Tool {
		return "the program is not installed"
	}
	return "the program is not in the image, or not installed; `fabricbench render " + name +
		" -o DIR` writes its build.sh"
}

// gpuResultsOf returns a step's results by host. job is nil if the step was lost.
func gpuResultsOf(job *result.Job) map[string][]result.GPUResult {
	byHost := map[string][]result.GPUResult{}
	for _, run := range cmp.Or(job, &result.Job{}).Runs {
		for _, r := range run.GPUs {
			byHost[r.Host] = append(byHost[r.Host], r)
		}
	}
	return byHost
}

// taskStatuses returns the exit status of each host's task, as its markers give it. It is "" for a task that had
// started and not ended when the step was stopped.
func taskStatuses(out stepOutput) map[string]string {
	statuses := map[string]string{}
	log, err := os.Open(out.path)
	if err != nil {
		return statuses // as if no task had started
	}
	defer log.Close()
	for lines := bufio.NewReader(io.NewSectionReader(log, 0, out.size)); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return statuses
		}
		if m, _ := marker.Parse(line); m.Kind == marker.Task {
			statuses[m.Values["host"]] = m.Values["status"]
		}
	}
}

// workloadGap is some nodes that a GPU workload has not tested.
type workloadGap struct {
	workload string
	why      string
	hosts    []string
	fails    bool // those nodes cannot pass
}

// workloadGaps returns where the GPU workloads have not run, and whether that may be so.
//
// A workload that the request names must run. Otherwise a program that no node has is only listed as not tested, as is
// DCGM wherever it cannot run. An acceptance fails for any other gap. A burn-in fails where gpu-burn breaks down.
func (d *driver) workloadGaps() (gaps []workloadGap) {
	for _, w := range d.Load.all() {
		byReason := d.load.judge.Gaps(w.Name)
		hasRun := d.load.judge.Tested(w.Name) != nil
		for _, gap := range slices.SortedFunc(maps.Keys(byReason), func(a, b burnin.Gap) int {
			return strings.Compare(a.Why, b.Why)
		}) {
			var fails bool
			switch {
			case d.Acceptance:
				fails = w.Name != dcgm.Tool && (hasRun || !gap.IsAbsent)
			case d.Load.isStretch(w):
				fails = hasRun && !gap.IsAbsent
			default:
				fails = true
			}
			gaps = append(gaps, workloadGap{w.Name, gap.Why, byReason[gap], fails})
		}
	}
	return gaps
}
