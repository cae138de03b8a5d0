// Package target renders a job for whatever starts its ranks. The targets share one bash script, in
// targets/shared.tmpl and targets/lib. Each adds its own way to find the nodes and to start tasks.
package target

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"fabricbench/containers"
	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/shell"
	"fabricbench/templates/internal/workload"
)

// File is one of a job's files.
type File struct {
	Name    string
	Content []byte
	Draft   bool // for the user to fill in, so it must not replace one that they have
}

// Output is a rendered job.
type Output struct {
	Files         []File   // the job's own first
	SbatchOptions []string // the script's #SBATCH lines, as arguments
	Steps         []string // what the user does next, in the files' folder
}

// templateData is what a target's templates see.
type templateData struct {
	*job.Job
	FileName string
	Tasks    int
	slurmData
	// Forward is a pattern for the variables that mpirun passes on, since ssh starts the ranks without any.
	Forward string

	files     fs.FS
	templates *template.Template
}

// kinds gives each target's file name ending, and the function that completes its data or refuses the job.
var kinds = map[string]struct {
	ending  string
	prepare func(*templateData, *Output) error
}{
	"slurm":    {".sbatch", prepareSlurm},
	"mpijob":   {".mpijob.yaml", prepareMPIJob},
	"skypilot": {".sky.yaml", prepareSkyPilot},
	"lepton":   {".lepton.sh", prepareLepton},
	"mpirun":   {".mpirun.sh", prepareMpirun},
}

// Render returns the files of a job. It reads the templates from the folder "targets" of files.
func Render(files fs.FS, j *job.Job) (out Output, err error) {
	kind := kinds[j.Target]
	d := &templateData{Job: j, FileName: j.Name + kind.ending, Tasks: j.Nodes * j.TasksPerNode, files: files}
	folder := j.Target
	if d.IsToldHosts() { // a step runs in pods as it does on hosts
		folder = "mpirun"
	}
	d.templates, err = template.New("").Funcs(d.functions()).
		ParseFS(files, "targets/*.tmpl", "targets/"+folder+"/*.tmpl")
	if err != nil {
		return Output{}, err
	}
	if err := kind.prepare(d, &out); err != nil {
		return Output{}, err
	}
	main := "job.tmpl"
	if j.SweepDriver != nil {
		main = "sweep.tmpl"
	}
	text, err := d.include(main)
	if err != nil {
		return Output{}, err
	}
	build, err := buildFiles(j)
	if err != nil {
		return Output{}, err
	}
	out.Files = slices.Concat([]File{{Name: d.FileName, Content: []byte(text)}}, out.Files, build)
	steps, err := d.include("steps.tmpl")
	for step := range strings.SplitSeq(steps, "\n\n") { // an empty line ends a step
		if step = strings.Trim(step, "\n"); step != "" {
			out.Steps = append(out.Steps, step)
		}
	}
	return out, err
}

func (d *templateData) functions() template.FuncMap {
	return template.FuncMap{
		"quote":     shell.Quote,
		"usesItem":  workload.UsesItem,
		"include":   d.include,
		"library":   d.library,
		"useImage":  d.useImage,
		"hasPrefix": strings.HasPrefix,
		"join":      strings.Join,
		"unexpand":  unexpand,
		"prefix":    prefixLines,
		// A JSON string is a YAML string, whatever it holds.
		"yaml": func(text string) (string, error) {
			quoted, err := json.Marshal(text)
			return string(quoted), err
		},
	}
}

// include returns the output of a template, for a pipeline to change.
func (d *templateData) include(name string) (string, error) {
	var text strings.Builder
	err := d.templates.ExecuteTemplate(&text, name, d)
	return text.String(), err
}

// library returns a file of targets/lib without its first paragraph, which is for readers of that file alone.
func (d *templateData) library(name string) (string, error) {
	text, err := fs.ReadFile(d.files, "targets/lib/"+name+".sh")
	_, body, _ := strings.Cut(string(text), "\n\n")
	return strings.TrimSpace(body), err
}

// prefixLines indents text, or makes a comment of it.
func prefixLines(prefix, text string) string {
	lines := strings.Split(strings.Trim(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = prefix + line
		if line == "" {
			lines[i] = strings.TrimRight(prefix, " ")
		}
	}
	return strings.Join(lines, "\n")
}

// buildFiles returns the job's Dockerfile and build.sh, where it has them.
func buildFiles(j *job.Job) (files []File, err error) {
	script := File{Name: "build.sh"}
	delivery := containers.Delivery{Ready: j.Image().Ref, Registry: j.Registry, Arch: j.Arch}
	if j.Target == "slurm" {
		delivery.Dir = j.BuildDir
		delivery.Runtime = j.Runtime
	}
	switch {
	case j.Recipe != nil && !j.InContainer:
		script.Content, err = j.Recipe.HostScript(j.BuildDir)
	case j.Recipe != nil:
		dockerfile := File{Name: j.Recipe.DockerfileName()}
		if dockerfile.Content, err = j.Recipe.Dockerfile(); err != nil {
			return nil, err
		}
		files = []File{dockerfile}
		script.Content, err = containers.BuildScript(j.Recipe, delivery)
	case delivery.Ready != "" && delivery.Dir != "":
		script.Content, err = containers.BuildScript(nil, delivery)
	default:
		return nil, nil
	}
	return append(files, script), err
}
