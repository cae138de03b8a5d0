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
	Key      string // as in fabricbench.yaml
	Value    string // NAME=VALUE for env and set
	Origin   string // for errors: "--nodes", "FABRICBENCH_NODES", "fabricbench.yaml:3"
	Dir      string // where a relative path starts; empty is the working folder
	Workload string // the only workload to which it applies, if any
	Layer    int    // tells apart the profiles, the file and the command line; the caller leaves it 0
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
	"sbatch": List, "env": Map, "set": Map,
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
