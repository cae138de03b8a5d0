// Package settings gives flags, variables, fabricbench.yaml and profiles one form: a list in which
// the last word wins, and each entry remembers where it came from.
package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Setting is one value for one key.
type Setting struct {
	Key    string // as in fabricbench.yaml
	Value  string // NAME=VALUE for env, set and pin
	Origin string // for errors: "--nodes", "FABRICBENCH_NODES", "fabricbench.yaml:3"
	Dir    string // where a relative path starts; empty is the working folder
	// Standing marks what was written once for many jobs, as a file or a variable is. It gives way
	// where it does not suit a job; a flag is refused instead.
	Standing bool
	Only     Scope
	Layer    int  // tells apart the profiles, the file and the command line; the caller leaves it 0
	BuiltIn  bool // from a profile of ours
}

// GenericProfile lies under every other.
const GenericProfile = "generic"

// The lowest layers. Those of the caller follow.
const (
	GenericLayer = iota
	ProfileLayer
	FileLayer
)

// Scope narrows a setting to some jobs. An empty field admits all.
type Scope struct{ Workload, Target, Fabric string }

// Admits reports whether a setting of this scope applies to a job.
func (s Scope) Admits(job Scope) bool {
	admits := func(only, actual string) bool { return only == "" || only == actual }
	return admits(s.Workload, job.Workload) && admits(s.Target, job.Target) && admits(s.Fabric, job.Fabric)
}

// weight orders the settings of one file: a workload's beat a target's, and those a fabric's.
func (s Scope) weight() (weight int) {
	for _, only := range []string{s.Workload, s.Target, s.Fabric} {
		weight = 2*weight + min(len(only), 1)
	}
	return weight
}

// General reports whether the setting was made without this workload in mind.
func (s Setting) General() bool { return s.Standing && s.Only.Workload == "" }

// Last returns the strongest setting of a key among those that apply to a job.
func Last(all []Setting, key string, job Scope) (last Setting) {
	for _, setting := range all {
		if setting.Key == key && setting.Only.Admits(job) {
			last = setting
		}
	}
	return last
}

// Shape is how a key's value is written in YAML.
type Shape int

// The shapes.
const (
	Scalar Shape = iota
	List
	Map
)

// JobKeys are the keys that describe a job.
var JobKeys = map[string]Shape{
	"profile": Scalar, "nodes": Scalar, "gpus_per_node": Scalar, "gpu_gres": Scalar, "partition": Scalar,
	"nodelist": Scalar, "time": Scalar, "target": Scalar, "runtime": Scalar, "image": Scalar, "label": Scalar,
	"gpu": Scalar, "fabric": Scalar, "nics": Scalar, "nic_gbps": Scalar, "arch": Scalar, "driver": Scalar, "multi_node_nvlink": Scalar,
	"instance_type": Scalar, "rdma_resource": Scalar, "infra": Scalar, "registry": Scalar, "build_dir": Scalar,
	"probe": Scalar, "core_dumps": Scalar, "core_count": Scalar, "core_cap": Scalar, "core_scratch": Scalar,
	"sbatch": List, "env": Map, "set": Map, "pin": Map,
}

// Blame puts the setting's origin before an error about it.
func (s Setting) Blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Origin, err)
}

// Absolute resolves a path that was written in dir. Jobs start elsewhere, and no shell sees the "~".
func Absolute(dir, path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}
