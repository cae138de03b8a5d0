// Package slurm is the target that renders a job as an sbatch script.
package slurm

import (
	"bytes"
	"io/fs"
	"strings"
	"text/template"

	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/shell"
)

type scriptData struct {
	*job.Job
	Directives       []string
	ContainerOptions []string
	ImagePath        string // to put on PATH
	RemapRoot        bool   // whether the script chooses, because the user has not
}

// Render returns the script, and its #SBATCH options as arguments.
func Render(files fs.FS, j *job.Job) (script []byte, arguments []string, err error) {
	batch, container, err := options(j)
	if err != nil {
		return nil, nil, err
	}
	data := scriptData{Job: j, RemapRoot: j.Image != "" && j.MPI == "pmix"}
	for _, option := range batch {
		data.Directives = append(data.Directives, option.directive())
		arguments = append(arguments, option.argument())
	}
	for _, option := range container {
		data.ContainerOptions = append(data.ContainerOptions, option.argument())
		data.RemapRoot = data.RemapRoot && !strings.HasSuffix(option.name, "-remap-root")
	}
	if j.Image != "" && j.BinDir == "" {
		data.ImagePath = j.Workload.Image.Path
	}

	parsed, err := template.New("job.sbatch.tmpl").Funcs(template.FuncMap{"quote": shell.Quote}).ParseFS(files, "targets/slurm/job.sbatch.tmpl")
	if err != nil {
		return nil, nil, err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, data); err != nil {
		return nil, nil, err
	}
	return text.Bytes(), arguments, nil
}
