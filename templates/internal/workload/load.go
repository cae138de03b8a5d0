package workload

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/hardware"
	"fabricbench/collector/textutil"
	"fabricbench/containers"
	"fabricbench/templates/internal/shell"
)

// A folder's files. Only the first two are required.
const (
	ManifestFile = "workload.yaml"
	commandsFile = "commands.tmpl"
	taskFile     = "task.sh.tmpl"
	itemsFile    = "items.sh.tmpl"
)

// Folder is a workload's files.
type Folder struct {
	Files fs.FS
	Path  string // for errors; its last element names the workload
}

// Library holds the workloads by name.
type Library struct {
	Workloads map[string]*Workload
	common    Workload
}

// NewLibrary reads the parameters that every workload gets from a folder's common.yaml.
func NewLibrary(folder Folder) (*Library, error) {
	library := &Library{Workloads: map[string]*Workload{}}
	return library, library.common.decode(folder, "common.yaml", nil)
}

// Add loads folders. One may extend any that is loaded, or another of these; one of a loaded name replaces it.
func (l *Library) Add(folders []Folder) error {
	for len(folders) > 0 {
		var waiting []Folder
		var unknownParent error
		for _, folder := range folders {
			err := l.add(folder)
			if _, ok := errors.AsType[unknownParentError](err); ok {
				waiting = append(waiting, folder)
				unknownParent = err
			} else if err != nil {
				return err
			}
		}
		if len(waiting) == len(folders) {
			return unknownParent
		}
		folders = waiting
	}
	return nil
}

// unknownParentError says that a workload extends one that is not loaded, or not yet.
type unknownParentError struct{ error }

// A workload's name also names an image, an MPIJob and files.
var workloadName = regexp.MustCompile(`^[a-z]([a-z0-9]|[_-][a-z0-9]){0,31}$`)

func (l *Library) add(folder Folder) error {
	w := &Workload{Name: path.Base(folder.Path)}
	if !workloadName.MatchString(w.Name) {
		return fmt.Errorf("%s: the folder's name is the workload's; "+
			"use lower-case letters, digits and single hyphens, at most 32", folder.Path)
	}
	if err := w.decode(folder, ManifestFile, nil); err != nil {
		return err
	}
	parent := &l.common
	if w.Extends != "" {
		if parent = l.Workloads[w.Extends]; parent == nil {
			err := textutil.Unknown("workload", w.Extends, slices.Sorted(maps.Keys(l.Workloads)))
			return unknownParentError{w.places.ErrorAt("extends", err)}
		}
	}
	if err := w.decode(folder, ManifestFile, parent); err != nil {
		return err
	}
	if err := w.readScripts(folder); err != nil {
		return err
	}
	if err := w.check(); err != nil {
		return err
	}
	if err := w.compileResults(); err != nil {
		return err
	}
	l.Workloads[w.Name] = w
	return nil
}

func (w *Workload) compileResults() (err error) {
	if w.Results == nil {
		return nil
	}
	if err := registry.CheckName(w.Name); err != nil {
		return w.places.ErrorAt("results", err)
	}
	w.Plugin, err = plugin.Compile(w.Name, *w.Results, w.places)
	return err
}

func (w *Workload) readScripts(folder Folder) error {
	scripts := map[string]*template.Template{}
	maps.Copy(scripts, w.scripts)
	for _, name := range []string{commandsFile, taskFile, itemsFile} {
		text, err := folder.read(name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && name == commandsFile && scripts[name] == nil:
			return fmt.Errorf("%s has no %s; write the program and its arguments into one", folder.Path, name)
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return err
		}
		if scripts[name], err = shell.ParseTemplate(path.Join(folder.Path, name), text, functions); err != nil {
			return plainTemplateError(err)
		}
	}
	w.scripts = scripts
	return nil
}

var parameterName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// check finds the faults of a manifest that do not depend on a job.
func (w *Workload) check() error {
	for _, parameter := range w.Parameters {
		if err := w.checkParameter(parameter); err != nil {
			return err
		}
	}
	for _, constraint := range w.Constraints {
		if constraint.Require == "" || constraint.Message == "" {
			return fmt.Errorf("%s: a constraint needs both require and message", constraint.place)
		}
	}
	for name := range w.Env {
		if err := CheckVariable(name); err != nil {
			return w.places.ErrorAt("env."+name, err)
		}
	}
	if kinds := []string{"mpi", "env", "none"}; !slices.Contains(kinds, w.Launch.Rendezvous) {
		return w.places.ErrorAt("launch.rendezvous", textutil.Unknown("rendezvous", w.Launch.Rendezvous, kinds))
	}
	if kinds := []string{"mpi", "gloo"}; w.Launch.Bootstrap != "" && !slices.Contains(kinds, w.Launch.Bootstrap) {
		return w.places.ErrorAt("launch.bootstrap", textutil.Unknown("bootstrap", w.Launch.Bootstrap, kinds))
	}
	if vendors := []string{hardware.NVIDIA, hardware.AMD}; w.Vendor != "" && !slices.Contains(vendors, w.Vendor) {
		return w.places.ErrorAt("vendor", textutil.Unknown("vendor", w.Vendor, vendors))
	}
	for _, set := range w.Image.Sets {
		if !slices.Contains(containers.Sets(), set) {
			return w.places.ErrorAt("image.sets", textutil.Unknown("pin set", set, containers.Sets()))
		}
	}
	if w.Image.Build != nil {
		if len(w.Image.Sets) == 0 {
			return w.errorAt("image.build",
				"a build needs sets to start from, as in `sets: [nccl-tests-infiniband, nccl-tests-efa]`")
		}
		if key, err := w.Image.Build.Check(); err != nil {
			return w.places.ErrorAt("image.build."+key, err)
		}
	}
	_, err := w.Example()
	return err
}

func (w *Workload) checkParameter(p Parameter) error {
	place := "parameters." + p.Name
	_, isFact := Cluster{}.facts()[p.Name]
	_, badPattern := regexp.Compile(p.Pattern)
	switch {
	case !parameterName.MatchString(p.Name):
		return w.errorAt(place, "%q is not a parameter's name: use lower-case letters, digits and _", p.Name)
	case isFact:
		return w.errorAt(place, "templates know %s already, from the job's flags; choose another name", p.Name)
	case !slices.Contains(parameterTypes, p.Type):
		return w.places.ErrorAt(place+".type", textutil.Unknown("type", p.Type, parameterTypes))
	case p.Type == "choice" && len(p.Choices) == 0:
		return w.errorAt(place, "a choice needs choices, as in `choices: [a, b]`")
	case slices.ContainsFunc(p.NotInAll, func(c string) bool { return !slices.Contains(p.Choices, c) }):
		return w.errorAt(place+".not_in_all", "not_in_all may name only some of the choices")
	case badPattern != nil:
		return w.places.ErrorAt(place+".pattern", badPattern)
	}
	return nil
}

// errorAt returns an error that starts with the file and line of one of the manifest's keys.
func (w *Workload) errorAt(key, format string, args ...any) error {
	return w.places.ErrorAt(key, fmt.Errorf(format, args...))
}

// Example plans a job for a plain cluster, which tries the templates, and returns the defaults that it had.
func (w *Workload) Example() (Values, error) {
	values, err := w.Complete(nil, Cluster{Nodes: 2, GPUsPerNode: 8, Target: "slurm"})
	if err == nil {
		_, err = w.Plan(values)
	}
	return values, err
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// CheckVariable refuses a name that a script cannot export.
func CheckVariable(name string) error {
	switch {
	case !variableName.MatchString(name):
		return fmt.Errorf("%q is not a variable's name: use letters, digits and _", name)
	case slices.Contains(strings.Fields("UID EUID PPID SHELLOPTS BASHOPTS BASH_VERSINFO"), name):
		return fmt.Errorf("bash does not let a script set %s", name)
	}
	return nil
}
