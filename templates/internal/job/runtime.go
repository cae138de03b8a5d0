package job

import (
	"fabricbench/containers"
)

// chooseRuntime decides whether the ranks run in a container, and under Slurm what enters it.
func (b *builder) chooseRuntime() error {
	given, image := b.last["runtime"], b.last["image"]
	runtime := containers.RuntimeNamed(given.Value)
	if b.Target != "slurm" {
		b.Runtime, b.InContainer = containers.None, b.Target != "mpirun"
		how := "always runs in a container of its own"
		if !b.InContainer {
			how = "never runs in a container"
		}
		if !given.IsDefault && (b.InContainer == (runtime == containers.None) || runtime == containers.Apptainer) {
			return given.Errorf("the target %s %s; leave the runtime out", b.Target, how)
		}
		return nil
	}
	// A runtime and an image that were set for all jobs are not meant for a program of the host's.
	if b.Workload.Launch.OnHost && !isChosenForJob(given) && !isChosenForJob(image) {
		b.Runtime, b.InContainer = containers.None, false
		return nil
	}
	// An image that only one runtime can enter overrides a runtime that was set for all jobs. Where that is none,
	// only a .sif does, and only from a later layer: a file may name images and yet run without them.
	switch implied := containers.RuntimeOf(image.Value); {
	case implied == nil || implied == runtime:
	case runtime == containers.None:
		if implied == containers.Apptainer && image.Layer > given.Layer {
			runtime = implied
		}
	case given.IsDefault:
		runtime = implied
	default:
		return given.Errorf("%s is an image for %s, which %s cannot enter; "+
			"leave the runtime out, or give another --image", image.Value, implied.Title, runtime.Title)
	}
	b.Runtime, b.InContainer = runtime, runtime != containers.None
	return nil
}

// isChosenForJob reports whether a setting was given for this job or for its workload, and not for all jobs.
func isChosenForJob(s setting) bool { return s.Value != "" && (!s.IsDefault || s.Scope.Workload != "") }

// addContainerDefaults sets what the user's own variables may replace.
func (b *builder) addContainerDefaults() {
	if b.MPI == "pmix" && b.Runtime != containers.None {
		// The host's PMIx may offer munge first. An image has neither that component nor munge's socket.
		b.Env["PMIX_MCA_psec"] = "native"
	}
}

// keepDriverLibraries keeps a library path of the user's from hiding the GPUs' driver.
func (b *builder) keepDriverLibraries() {
	if path := b.Env["LD_LIBRARY_PATH"]; path != "" && b.Runtime.DriverLibraries != "" {
		b.Env["LD_LIBRARY_PATH"] = path + ":" + b.Runtime.DriverLibraries
	}
}
