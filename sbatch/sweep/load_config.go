package sweep

import (
	"fmt"
	"slices"
	"time"

	"fabricbench/collector/hostlist"
	"fabricbench/collector/result"
	"fabricbench/collector/resulttext"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/burnin"
	"fabricbench/templates"
)

// MaxDuration is the longest burn-in.
const MaxDuration = 14 * 24 * time.Hour

// stepBudget is about the most steps that a burn-in starts. With its probes and the sweep's own, a job on 4,096 nodes
// stays under Slurm's default MaxStepCount of 40,000.
const stepBudget = 12_000

// loadConfig is the part of a driverConfig that says what follows the planner's passes.
type loadConfig struct {
	Workloads []workload // each runs once
	Duration  time.Duration
	Burn      *workload // one stretch of gpu-burn in the burn-in
}

// workload is a GPU workload as a step.
type workload struct {
	Name      string
	Script    result.SweepTest
	ExtraTime time.Duration // beyond the limit of any step
	OwnImage  bool
	Problem   string // why it cannot run at all
}

// stretch is how long one load lasts before the next, with other partners, begins.
func (c *loadConfig) stretch() time.Duration {
	return min(max(c.Duration/16, 10*time.Second), 5*time.Minute).Round(time.Second)
}

func (c *loadConfig) probeInterval() time.Duration {
	if c.Duration == 0 {
		return time.Minute
	}
	return min(max(c.Duration/240, 2*time.Second), 5*time.Minute)
}

// groupSize is how many of so many nodes share a step, so that the steps last for the whole duration.
func (c *loadConfig) groupSize(nodes int) int {
	stretches := int(c.Duration/c.stretch()) + 1
	steps := max(1, stepBudget*3/4/stretches) // the rest is for rechecks
	return max(2, (nodes+steps-1)/steps)
}

// collectiveTime is how much longer than the planner's steps a collective of the burn-in may take.
func (c *loadConfig) collectiveTime(oversubscription float64) time.Duration {
	return time.Duration(float64(4*c.stretch()) * max(oversubscription, 1))
}

func loadScript(load burnin.Load) result.SweepTest { return result.SweepTest("burn-in-" + load) }

// planLoad returns what follows the planner's passes, or nil if nothing does. It adds the scripts for that.
func (r *Request) planLoad(scripts map[result.SweepTest][]byte) (*loadConfig, error) {
	names := r.Workloads
	if r.Acceptance {
		names = templates.GPUWorkloads
	}
	if names == nil && r.Duration == 0 {
		if err := r.Scripts.RefuseGPUSettings(); err != nil {
			return nil, sbatch.Refusalf("%s", err)
		}
		return nil, nil
	}
	c := &loadConfig{Duration: r.Duration}
	for _, name := range names {
		w, err := r.planWorkload(name, 0, scripts)
		if err != nil {
			return nil, err
		}
		c.Workloads = append(c.Workloads, w)
	}
	if r.Duration == 0 {
		return c, nil
	}
	burn, err := r.planWorkload(burnin.GPUBurn, c.stretch(), scripts)
	if err != nil {
		return nil, err
	}
	c.Burn = &burn
	loads, err := r.Scripts.LoadScripts()
	scripts[loadScript(burnin.Ring)] = loads.Ring
	scripts[loadScript(burnin.NVLink)] = loads.NVLink
	if loads.PerRail != nil {
		scripts[loadScript(burnin.PerRail)] = loads.PerRail
	}
	return c, err
}

// planWorkload adds the script of a GPU workload. stretch is its length in a burn-in, and 0 for a run of its own.
func (r *Request) planWorkload(name string, stretch time.Duration,
	scripts map[result.SweepTest][]byte) (workload, error) {
	if !slices.Contains(templates.GPUWorkloads, name) {
		return workload{}, sbatch.Refusalf("a sweep cannot run %s", name)
	}
	step, err := r.Scripts.GPUStep(name, int(stretch.Seconds()))
	if err != nil {
		return workload{}, sbatch.Refusalf("%s", err)
	}
	w := workload{
		Name: name, Script: result.SweepTest(name), OwnImage: step.OwnImage, Problem: step.Problem,
	}
	if w.ExtraTime = time.Duration(step.LeastSeconds) * time.Second; w.ExtraTime == 0 {
		w.ExtraTime = 15 * r.StepTimeout // twice what DCGM's level 2 takes, by default
	}
	if stretch > 0 {
		w.Script, w.ExtraTime = "burn-in-"+w.Script, stretch+r.StepTimeout
	}
	if step.Script != nil {
		scripts[w.Script] = step.Script
	}
	return w, nil
}

// isStretch reports whether a workload is the burn-in's gpu-burn.
func (c *loadConfig) isStretch(w workload) bool { return c.Burn != nil && *c.Burn == w }

// all returns the GPU workloads of the load, each once.
func (c *loadConfig) all() []workload {
	isBurn := func(w workload) bool { return w.Name == burnin.GPUBurn }
	if c.Burn == nil || slices.ContainsFunc(c.Workloads, isBurn) {
		return c.Workloads
	}
	return append(slices.Clip(c.Workloads), *c.Burn)
}

// jobMinutes returns the job's time limit: that of the planner's passes, and the load's. The latter is enough if each
// GPU workload hangs, and if the burn-in's last round hangs and is rechecked in full.
func (r *Request) jobMinutes(hosts int) (int, error) {
	c, err := r.planLoad(map[result.SweepTest][]byte{})
	if c == nil {
		return r.timeLimitMinutes(hosts), err
	}
	pass := r.StepTimeout + time.Duration(hosts)*launchInterval
	limit := 5 * time.Minute // for the probes
	for _, w := range c.Workloads {
		if w.Problem == "" {
			limit += 2*pass + w.ExtraTime
		}
	}
	if c.Duration > 0 {
		limit += c.Duration + c.collectiveTime(r.Oversubscription) + (burnin.MaxRecheckRounds+2)*pass
	}
	return r.timeLimitMinutes(hosts) + int(limit.Minutes()) + 1, nil
}

// checkTimeLimit refuses a job that the user's own limit would end before the burn-in does.
func (r *Request) checkTimeLimit(job *templates.RenderedJob) error {
	if limit := time.Duration(job.Needs.Seconds) * time.Second; limit > 0 && limit <= r.Duration {
		return sbatch.Refusalf("the time limit of %s would end the job before --duration %s is over; leave out --time",
			resulttext.Duration(limit), resulttext.Duration(r.Duration))
	}
	return nil
}

// loadPasses describes the load for a dry run.
func (r *Request) loadPasses(hosts []string) (passes []plannedPass, err error) {
	c, err := r.planLoad(map[result.SweepTest][]byte{})
	if c == nil {
		return nil, err
	}
	all := []string{hostlist.Compress(hosts)}
	for _, w := range c.Workloads {
		pass := plannedPass{Name: w.Name, Purpose: "each node that has the program", Steps: all}
		if w.Problem != "" {
			pass.Purpose, pass.Steps = "not run, since "+w.Problem, []string{}
		}
		passes = append(passes, pass)
	}
	if c.Duration > 0 {
		gpus := fmt.Sprintf("They take turns with gpu-burn every %s", resulttext.Duration(c.stretch()))
		if c.Burn.Problem != "" {
			gpus = "gpu-burn is not run, since " + c.Burn.Problem
		}
		purpose := fmt.Sprintf("%s of collectives in groups of %d nodes, with a probe every %s. %s",
			resulttext.Duration(c.Duration), c.groupSize(len(hosts)), resulttext.Duration(c.probeInterval()), gpus)
		passes = append(passes, plannedPass{Name: "burn-in", Purpose: purpose, Steps: all})
	}
	return passes, nil
}
