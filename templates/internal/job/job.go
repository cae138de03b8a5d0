// Package job turns settings into one validated value, from which any target renders its files.
package job

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
	"fabricbench/containers"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/workload"
)

// Job is a workload on a cluster.
type Job struct {
	Workload *workload.Workload
	Values   workload.Values
	workload.Plan
	workload.Cluster
	Programs

	Name           string // the workload's, and its variant's
	Profile, Label string
	Hosts          []string
	Segment        int               // how many nodes must share each NVLink domain; 0 leaves that open
	HostPool       []string          // all hosts of a host file, which may have more than the job needs
	Logins         map[string]string // by host: the user, where the list gives one
	Time           string            // in Slurm's format
	Seconds        int               // the same; 0 is no limit
	MPI            string
	BinDir         string
	SourceDir      string
	Probe          string     // the program that probes the nodes; empty for no probe
	ProbeNamed     bool       // by the user, who then expects it
	CoreDumps      *CoreDumps // nil for none

	Hardware result.Hardware // what a node has, of which the job may use less

	GPUGRES      bool   // whether Slurm knows the GPUs as a resource
	Accelerator  string // the GPU's name as the user gave it
	NICs         int    // on a node; 0 is unknown
	Arch, Driver string
	InstanceType string
	RDMAResource string   // Kubernetes' name for the NICs
	Infra        string   // SkyPilot's
	Tolerations  []string // the keys of Kubernetes' taints
	SwitchLabel  string   // of Kubernetes' nodes
	Applied      Applied

	// These keep their origin, because only the target can say whether it can express them.
	Partition, NodeList settings.Setting
	Sbatch              []settings.Setting

	// A sweep's job is not a benchmark but its driver's command line. Its steps are told where to run.
	SweepDriver []string
	IsStep      bool
	// TaskLibrary names a file of targets/lib whose functions Task calls.
	TaskLibrary string
	// Forced is set if the user wants the job in spite of what is known against it.
	Forced bool

	Unset    []string // variables that the ranks must not inherit
	Warnings []string

	cell Cell
}

// Warn notes something that the user should know, and that stops nothing.
func (j *Job) Warn(format string, args ...any) {
	j.Warnings = append(j.Warnings, fmt.Sprintf(format, args...))
}

// New applies the settings in order, so that later ones win, and checks the outcome.
func New(w *workload.Workload, all []settings.Setting, cell Cell) (*Job, error) {
	scope := scopeOf(w.Name, all)
	b := builder{
		Job:    Job{Workload: w, cell: cell},
		last:   map[string]setting{},
		chosen: workload.Values{},
		env:    map[string]string{},
	}
	if err := b.applyAll(all, scope); err != nil {
		return nil, err
	}
	b.Hardware = b.hardware()
	b.Hardware.GPUsPerNode = max(b.GPUsPerNode, b.installedGPUs(all, scope))
	for _, step := range []func() error{b.checkCluster, b.chooseRuntime, b.plan, b.fitSegment, b.choosePrograms} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b.configureProbe()
	b.configureCoreDumps()
	if err := b.checkProblems(); err != nil {
		return nil, err
	}
	return &b.Job, nil
}

// scopeOf returns the workload, target and fabric that decide which sections of a file apply.
func scopeOf(workload string, all []setting) settings.Scope {
	scope := settings.Scope{Workload: workload}
	scope.Target = settings.Last(all, "target", scope).Value
	scope.Fabric = settings.Last(all, "fabric", scope).Value
	return scope
}

// builder is a Job while its settings are applied, with what only the later steps need.
type builder struct {
	Job
	last   map[string]setting // by key
	chosen workload.Values    // the parameters that were set
	env    map[string]string  // the settings', which override the workload's
	pins   []setting

	nicGbps int

	cores      CoreDumps
	keepsCores bool
}

func (b *builder) checkCluster() error {
	if len(b.Logins) > 0 && b.Target != "mpirun" {
		return b.NodeList.Errorf("only the target mpirun takes USER@HOST; name the nodes alone")
	}
	b.takeFromHostFile()
	if len(b.Hosts) > b.Nodes && !b.cell.NodesVary {
		return b.NodeList.Errorf("%s names %d nodes, but %s asks for %d; drop one or make them agree",
			b.NodeList.Value, len(b.Hosts), b.last["nodes"].Origin, b.Nodes)
	}
	model := hardware.Find(b.GPU)
	if vendor := model.Vendor(); vendor != "" && b.Workload.Vendor != "" && vendor != b.Workload.Vendor {
		return fmt.Errorf("%s needs %s GPUs, and %s says %s; choose another workload or profile",
			b.Workload.Name, strings.ToUpper(b.Workload.Vendor), b.origin("gpu"), b.GPU)
	}
	if model.Arm && b.last["arch"].BuiltIn {
		b.Arch = "arm64"
	}
	if b.Accelerator != "" && b.GPU == "" {
		b.Warn("the GPU %q is not known, so nothing is checked against it", b.Accelerator)
	}
	if fabric := b.last["fabric"]; fabric.BuiltIn && fabric.Scope.Workload != "" && b.Nodes > 1 {
		b.Warn("no fabric is set, so %s is made for %s; on another, give --profile or --fabric",
			b.Workload.Name, hardware.FabricName(b.Fabric))
	}
	return nil
}

// origin says where a key's value came from. Users cannot open a built-in profile's file.
func (b *builder) origin(key string) string {
	if b.last[key].BuiltIn {
		return "profile " + b.Profile
	}
	return b.last[key].Origin
}

// plan completes the parameters, and fills in the commands and the variables.
func (b *builder) plan() (err error) {
	w := b.Workload
	if b.Values, err = w.Complete(b.chosen, b.Cluster); err != nil {
		return err
	}
	only, err := w.OnlyNodeCount(b.Values)
	if err != nil {
		return err
	}
	asked := b.Nodes
	if err := b.fitNodes(only); err != nil {
		return err
	}
	if b.Nodes != asked {
		if b.Values, err = w.Complete(b.chosen, b.Cluster); err != nil {
			return err
		}
	}
	if b.Plan, err = w.Plan(b.Values); err != nil {
		return err
	}

	if only > 0 && b.Nodes != only && !slices.ContainsFunc(b.Problems, isFatal) {
		b.refuse("%s needs --nodes %d, not %d", w.Name, only, b.Nodes)
	}

	b.Name = strings.ReplaceAll(strings.TrimSuffix(w.Name+"-"+b.Variant, "-"), "_", "-")
	if b.MPI, _ = b.Values["mpi"].(string); b.Independent {
		b.MPI = "none"
	}
	b.fitTime()
	b.BinDir, _ = b.Values["bin_dir"].(string)
	b.SourceDir, _ = b.Values["source_dir"].(string)
	if b.MPI == "pmix" && b.Target == "slurm" {
		b.Env["PMIX_MCA_gds"] = "hash" // the shared-memory stores fail between different PMIx releases
	}
	b.addContainerDefaults()
	b.forbidMultiNodeNVLink()
	maps.Copy(b.Env, b.env)
	b.keepDriverLibraries()
	for _, name := range b.Unset {
		delete(b.Env, name)
	}
	for _, command := range b.Commands {
		if !strings.HasPrefix(command[0], "/") && b.BinDir != "" {
			command[0] = path.Join(b.BinDir, command[0])
		}
	}
	return nil
}

func isFatal(p containers.Problem) bool { return p.Fatal }

// refuse adds a problem that only --force gets past.
func (b *builder) refuse(format string, args ...any) {
	b.Problems = append(b.Problems, containers.Fatalf(format, args...))
}

// checkProblems refuses a job that is known to fail, with every reason at once. Other problems become warnings.
func (b *builder) checkProblems() error {
	var reasons []string
	for _, problem := range b.Problems {
		switch {
		case !problem.Fatal:
			b.Warn("%s", problem.Text)
		case b.Forced:
			b.Warn("going on although %s", problem.Text)
		case !slices.Contains(reasons, problem.Text):
			reasons = append(reasons, problem.Text)
		}
	}
	if reasons == nil {
		return nil
	}
	return errors.New(strings.Join(append(reasons, "(--force goes on regardless)"), "\n"))
}
