package templates

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/containers"
	"fabricbench/templates/internal/job"
)

// GPUWorkloads are those that a sweep can run on each node beside its collectives, in the order of an acceptance.
// It must not be changed.
var GPUWorkloads = registry.ToolsFor(benchmark.EachGPU)

// IterationsVariable, if it is set for a burn-in's collective, replaces the number of its iterations.
const IterationsVariable = "FABRICBENCH_ITERATIONS"

// LoadScripts are the collectives of a burn-in.
type LoadScripts struct{ Ring, PerRail, NVLink []byte }

// LoadScripts renders them like a sweep's pairs. PerRail is nil where those have no such run.
func (s *Sweep) LoadScripts() (scripts LoadScripts, err error) {
	render := func(defaults, forced []Setting) []byte {
		script, failure := s.renderStep(stepSpec{defaults: defaults, forced: forced, adjust: func(j *job.Job) {
			j.Task = fmt.Sprintf(`  set -- "$@" ${%s:+-n "$%[1]s"}`, IterationsVariable)
		}})
		err = errors.Join(err, failure)
		return script
	}
	scripts.Ring = render(ownSettings(largeSizes, ring), ownSettings(allReduce, noNVLink))
	scripts.NVLink = render(ownSettings(largeSizes, ring), ownSettings(allReduce, overNVLink))
	if s.PerRail != nil {
		scripts.PerRail = render(ownSettings(largeSizes, upTo1G), ownSettings(allReduce, "set=per_rail=true"))
	}
	return scripts, err
}

// GPUStep is one of the GPUWorkloads as a sweep's step.
type GPUStep struct {
	Script       []byte
	LeastSeconds int  // that it must be allowed; 0 if the workload does not say
	OwnImage     bool // it does not run in the collectives' image
	// Problem says why it cannot run on this cluster. There is then no script.
	Problem string
}

// GPUStep renders a workload in which every node tests itself. If seconds is above 0, gpu-burn runs that long.
// The error is of the user's settings.
func (s *Sweep) GPUStep(workload string, seconds int) (GPUStep, error) {
	if hardware.Find(s.Hardware.GPU).Vendor() == hardware.AMD {
		return GPUStep{Problem: "it runs only on NVIDIA's GPUs"}, nil
	}
	forced := ownSettings("set=scope=node")
	if seconds > 0 {
		forced = append(forced, ownSettings("set=seconds="+strconv.Itoa(seconds))...)
	}
	if s.catalog.workloads[workload].Launch.OnHost {
		forced = append(forced, ownSettings("runtime=none")...)
	}
	script, resolved, err := s.renderGPUStep(workload, forced)
	if err == nil && resolved.Runtime != containers.None && resolved.BinDir == "" && s.hasSameImage(resolved) {
		// An image that was given for all jobs is the collectives'. The workload's own comes first, if it is built.
		ownScript, own, ownErr := s.renderGPUStep(workload, append(forced, ownSettings("image=build")...))
		if ownErr == nil && imageExists(own.Image()) {
			script, resolved = ownScript, own
		}
	}
	switch {
	case err != nil && s.gpuSetting() != nil:
		return GPUStep{}, err
	case err != nil:
		return GPUStep{Problem: strings.ReplaceAll(err.Error(), "\n", "; ")}, nil
	case resolved.Runtime != containers.None && resolved.Image().Built && !imageExists(resolved.Image()):
		advice := "`fabricbench render " + workload + " -o DIR` writes its build.sh"
		return GPUStep{Problem: "its image is not built; " + advice}, nil
	}
	return GPUStep{Script: script, LeastSeconds: resolved.LeastSeconds, OwnImage: !s.hasSameImage(resolved)}, nil
}

func (s *Sweep) hasSameImage(j *job.Job) bool {
	needs, err := needsOf(j)
	return err == nil && needs.Image == s.Needs.Image
}

func (s *Sweep) renderGPUStep(workload string, forced []Setting) (script []byte, resolved *job.Job, err error) {
	other := *s
	other.Workload, other.layers = workload, nil
	for _, layer := range s.layers {
		other.layers = append(other.layers, slices.DeleteFunc(slices.Clone(layer), s.isForCollectives))
	}
	script, err = other.renderStep(stepSpec{forced: forced, adjust: func(j *job.Job) {
		resolved = j
		// A bin_dir is first of all that of the collectives, so a program that it lacks may be on PATH.
		j.Task = `  [[ -x $1 ]] || set -- "${1##*/}" "${@:2}"` + "\n" + j.Task
	}})
	return script, resolved, err
}

// isForCollectives reports whether a setting is a parameter or a pin of theirs. Another workload may have one of the
// same name, such as extra_args.
func (s *Sweep) isForCollectives(setting Setting) bool {
	name, _, _ := strings.Cut(setting.Value, "=")
	isParameter := setting.Key == "set" && name != "bin_dir" && s.catalog.workloads[s.Workload].HasParameter(name)
	isPin := setting.Key == "pin" && s.catalog.workloads[s.Workload].HasComponent(containers.ComponentName(name))
	return isParameter || isPin
}

// gpuSetting returns the first flag that sets what only the GPU workloads have, or nil.
func (s *Sweep) gpuSetting() *Setting {
	for _, setting := range slices.Concat(s.layers...) {
		if !setting.IsDefault && s.catalog.isForOtherWorkload(setting, s.Workload, GPUWorkloads) {
			return &setting
		}
	}
	return nil
}

// RefuseGPUSettings returns an error if a flag is for a GPU workload. It is for a sweep that runs none.
func (s *Sweep) RefuseGPUSettings() error {
	if setting := s.gpuSetting(); setting != nil {
		return setting.Errorf("%s is for a GPU workload, and this sweep runs only %s", setting.Value, s.Workload)
	}
	return nil
}
