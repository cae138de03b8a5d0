// Package workload loads a workload's folder, built in or plugged in. A workload says what runs;
// the target says how its ranks start.
package workload

import (
	"slices"
	"text/template"

	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/hardware"
	"fabricbench/collector/yamlfile"
	"fabricbench/containers"
)

// Workload is a loaded folder. Most strings of its workload.yaml are templates.
type Workload struct {
	Name        string `yaml:"-"`
	Summary     string
	Extends     string // a workload that supplies whatever this one leaves out
	Vendor      string // nvidia or amd, if it runs on one make of GPU only
	Parameters  []Parameter
	Constraints []Constraint
	Launch      Launch
	Env         map[string]string // a variable whose template gives nothing stays unset
	Image       Image
	// Results is not inherited, since the parent's reads the same output in any log.
	Results *plugin.Block
	Plugin  *plugin.Plugin `yaml:"-"` // Results, once it has been checked

	scripts map[string]*template.Template // by file name
	places  yamlfile.Places
}

// Constraint is checked before anything is written.
type Constraint struct {
	Require string // a template's condition
	Message string
	Warn    bool // go on all the same

	place string
}

// Launch is what a workload asks of every target.
type Launch struct {
	RankPer    string `yaml:"rank_per"` // gpu or node
	Rendezvous string // mpi, env for torch.distributed's variables, or none; no template
	Bootstrap  string // mpi or gloo, if that only brings the ranks together and is not measured; no template
	Nodes      string // the only count that works, if there is one
	Variant    string // tells one job's name from another's
	LabelLines bool   `yaml:"label_lines"` // several ranks print alike, so each line must name its own
	HostFiles  string `yaml:"host_files"`  // files that every node must have, and containers must see
	Writes     string // a folder of the image that must be writable
	Needs      string // any of knownNeeds
	// Independent gives true if each task runs by itself. Its lines are then labelled, it says which node it is on, and
	// its failure does not end the others.
	Independent string
	Seconds     string // how long the job may take, where the default time limit could be too short
	// OnHost is set if the program is the node's own. It then runs in no container, unless the target has only those.
	OnHost bool `yaml:"on_host"`
}

// knownNeeds are what a workload can ask of the nodes.
var knownNeeds = []string{"core_pattern", "gdrcopy", "peer_memory", "profiling"}

// Image is how the programs get into an image, and where they are then.
type Image struct {
	Sets   []string          // pin sets; the first that suits the fabric is used
	Build  *containers.Stage // on top of the set
	Path   string            // goes first on PATH
	Source string            // the working folder
}

// Cluster is what templates may know of where a job runs.
type Cluster struct {
	Nodes, GPUsPerNode  int
	GPU, Fabric, Target string
	MultiNodeNVLink     bool
}

// facts returns the cluster by the names that templates use.
func (c Cluster) facts() Values {
	model := hardware.Find(c.GPU)
	return Values{
		"nodes":             c.Nodes,
		"gpus_per_node":     c.GPUsPerNode,
		"ranks":             c.Nodes * c.GPUsPerNode,
		"gpu":               c.GPU,
		"vendor":            model.Vendor(),
		"sm":                model.SM(),
		"fabric":            c.Fabric,
		"target":            c.Target,
		"multi_node_nvlink": c.MultiNodeNVLink,
	}
}

// Recipes returns a fresh recipe for each of the workload's pin sets.
func (w *Workload) Recipes() (recipes []*containers.Recipe) {
	for _, set := range w.Image.Sets {
		recipes = append(recipes, containers.NewRecipe(w.Name, set, w.Image.Build))
	}
	return recipes
}

// HasComponent reports whether any of the workload's images has the component.
func (w *Workload) HasComponent(name string) bool {
	return slices.ContainsFunc(w.Recipes(), func(r *containers.Recipe) bool { return r.Version(name) != "" })
}
