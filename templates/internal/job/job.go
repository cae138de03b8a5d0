// Package job turns settings into one validated value, from which any target renders its files.
package job

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
	"fabricbench/containers"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/suggest"
	"fabricbench/templates/internal/workload"
)

// Job is a workload on a cluster.
type Job struct {
	Workload *workload.Workload
	Values   workload.Values
	workload.Plan

	Profile, Label     string
	Nodes, GPUsPerNode int
	GPUGRES            bool   // whether Slurm knows the GPUs as a resource
	Time               string // in Slurm's format
	Runtime            string
	Image              string // an absolute path or a registry's reference; empty without a container
	MPI                string
	BinDir             string
	Env                map[string]string

	// These keep their origin, because only the target can say whether it can express them.
	Target, Partition, NodeList settings.Setting
	Sbatch                      []settings.Setting
}

// New applies the settings in order, so that later ones win, and checks the outcome.
func New(w *workload.Workload, all []settings.Setting) (*Job, error) {
	values, err := w.Defaults()
	if err != nil {
		return nil, err
	}
	b := builder{Job: Job{Workload: w, Values: values, Env: map[string]string{}}}
	maps.Copy(b.Env, w.Env)
	for _, setting := range all {
		if setting.Workload != "" && setting.Workload != w.Name {
			continue
		}
		if err := b.apply(setting); err != nil {
			return nil, setting.Blame(err)
		}
	}
	if err := b.finish(); err != nil {
		return nil, err
	}
	return &b.Job, nil
}

type builder struct {
	Job
	nodes  settings.Setting
	listed int // the nodes in NodeList
}

func (b *builder) apply(s settings.Setting) (err error) {
	if strings.ContainsRune(s.Value, 0) {
		return errors.New("a value cannot hold a NUL character")
	}
	switch s.Key {
	case "profile":
		b.Profile = s.Value
	case "label":
		b.Label = s.Value
	case "target":
		b.Target = s
	case "partition":
		b.Partition = s
	case "sbatch":
		b.Sbatch = append(b.Sbatch, s)
	case "nodes":
		b.nodes = s
		b.Nodes, err = workload.ParseCount(s.Value, 1)
	case "nodelist":
		err = b.setNodeList(s)
	case "gpus_per_node":
		b.GPUsPerNode, err = workload.ParseCount(s.Value, 1)
	case "gpu_gres":
		b.GPUGRES, err = parseBool(s.Value)
	case "time":
		b.Time, err = parseTimeLimit(s.Value)
	case "runtime":
		if runtimes := []string{"pyxis", "none"}; !slices.Contains(runtimes, s.Value) {
			err = suggest.Unknown("runtime", s.Value, runtimes)
		}
		b.Runtime = s.Value
	case "image":
		if containers.IsFile(s.Value) {
			b.Image, err = settings.Absolute(s.Dir, s.Value)
		} else {
			b.Image, err = containers.PyxisRef(s.Value)
		}
	case "env":
		err = b.setEnv(s.Value)
	case "set":
		name, value, found := strings.Cut(s.Value, "=")
		if !found {
			return fmt.Errorf("%q is not PARAMETER=VALUE", s.Value)
		}
		err = b.Workload.Set(b.Values, name, value, s.Dir)
	default:
		err = suggest.Unknown("key", s.Key, slices.Sorted(maps.Keys(settings.JobKeys)))
	}
	return err
}

// setNodeList also sets the node count, unless the same file or command line gave one.
func (b *builder) setNodeList(s settings.Setting) error {
	hosts, err := result.ExpandHosts(s.Value)
	if err != nil {
		return err
	}
	b.NodeList, b.listed = s, len(hosts)
	b.NodeList.Value = strings.Join(strings.Fields(s.Value), ",")
	if b.listed > 0 && b.nodes.Layer != s.Layer {
		b.Nodes = b.listed
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (b *builder) setEnv(text string) error {
	name, value, found := strings.Cut(text, "=")
	switch {
	case !found:
		return fmt.Errorf("%q is not NAME=VALUE", text)
	case !variableName.MatchString(name):
		return fmt.Errorf("%q is not a variable's name: use letters, digits and _", name)
	case slices.Contains([]string{"UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS", "BASH_VERSINFO"}, name):
		return fmt.Errorf("bash does not let a script set %s", name)
	}
	b.Env[name] = value
	return nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return value, nil
}

func (b *builder) finish() (err error) {
	if b.listed > b.Nodes {
		return b.NodeList.Blame(fmt.Errorf("%s names %d nodes, but %s asks for %d; drop one or make them agree",
			b.NodeList.Value, b.listed, b.nodes.Origin, b.Nodes))
	}
	if b.Runtime == "none" {
		b.Image = ""
	} else if b.Image == "" {
		return fmt.Errorf("profile %s has no image for %s; give --image, or --runtime none", b.Profile, b.Workload.Name)
	}
	b.MPI, b.BinDir = fmt.Sprint(b.Values["mpi"]), fmt.Sprint(b.Values["bin_dir"])
	if _, set := b.Env["PMIX_MCA_gds"]; !set && b.MPI == "pmix" {
		b.Env["PMIX_MCA_gds"] = "hash" // the shared-memory stores fail between different PMIx releases
	}
	if b.Plan, err = b.Workload.Plan(b.Values, b.Nodes, b.GPUsPerNode); err != nil {
		return err
	}
	for _, command := range b.Commands {
		command[0] = path.Join(b.BinDir, command[0])
	}
	return nil
}
