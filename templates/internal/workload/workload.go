// Package workload loads a workload's folder: workload.yaml and commands.tmpl. A workload says what
// runs; how its ranks start is the target's business.
package workload

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"fabricbench/templates/internal/shell"
)

// Workload is a loaded folder.
type Workload struct {
	Name        string `yaml:"-"`
	Summary     string
	Parameters  []Parameter
	Constraints []struct{ Require, Message string } // a template's condition, and a template
	Launch      struct {
		RankPer string `yaml:"rank_per"` // a template that gives gpu or node
	}
	Env   map[string]string
	Image struct{ Path string } // where images keep the programs

	commands *template.Template
}

// LoadAll loads every folder of dir. Each also gets the parameters of dir's common.yaml.
func LoadAll(files fs.FS, dir string) (map[string]*Workload, error) {
	var common Workload
	if err := decode(files, path.Join(dir, "common.yaml"), &common); err != nil {
		return nil, err
	}
	manifests, err := fs.Glob(files, path.Join(dir, "*", "workload.yaml"))
	if err != nil {
		return nil, err
	}
	workloads := map[string]*Workload{}
	for _, manifest := range manifests {
		loaded, err := load(files, manifest)
		if err != nil {
			return nil, err
		}
		loaded.Parameters = append(loaded.Parameters, common.Parameters...)
		workloads[loaded.Name] = loaded
	}
	return workloads, nil
}

func load(files fs.FS, manifest string) (*Workload, error) {
	folder := path.Dir(manifest)
	loaded := &Workload{Name: path.Base(folder)}
	if err := decode(files, manifest, loaded); err != nil {
		return nil, err
	}
	name := path.Join(folder, "commands.tmpl")
	text, err := fs.ReadFile(files, name)
	if err == nil {
		loaded.commands, err = shell.ParseTemplate(name, string(text))
	}
	return loaded, err
}

func decode(files fs.FS, name string, into *Workload) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Plan is what a workload runs for given values.
type Plan struct {
	Commands     [][]string
	TasksPerNode int
}

// Plan checks the constraints and fills in the templates, which see the parameters by name, and
// nodes and gpus_per_node.
func (w *Workload) Plan(values Values, nodes, gpusPerNode int) (Plan, error) {
	data := maps.Clone(values)
	data["nodes"], data["gpus_per_node"] = nodes, gpusPerNode

	for _, constraint := range w.Constraints {
		message, err := w.fill("{{if not ("+constraint.Require+")}}"+constraint.Message+"{{end}}", data)
		if err != nil {
			return Plan{}, err
		}
		if message != "" {
			return Plan{}, errors.New(message)
		}
	}

	rankPer, err := w.fill(w.Launch.RankPer, data)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{TasksPerNode: map[string]int{"gpu": gpusPerNode, "node": 1}[rankPer]}
	if plan.TasksPerNode == 0 {
		return Plan{}, fmt.Errorf("%s/workload.yaml: launch.rank_per must give gpu or node, not %q", w.Name, rankPer)
	}

	var text strings.Builder
	if err := w.commands.Execute(&text, data); err != nil {
		return Plan{}, err
	}
	if plan.Commands, err = shell.Commands(text.String()); err != nil {
		return Plan{}, fmt.Errorf("%s: %w", w.commands.Name(), err)
	}
	return plan, nil
}

func (w *Workload) fill(text string, data Values) (string, error) {
	parsed, err := template.New(w.Name + "/workload.yaml").Option("missingkey=error").Parse(text)
	if err != nil {
		return "", err
	}
	var filled strings.Builder
	err = parsed.Execute(&filled, data)
	return filled.String(), err
}
