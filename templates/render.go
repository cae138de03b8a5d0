package templates

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/target"
)

// File is one of a job's files.
type File = target.File

// Job is a rendered job.
type Job struct {
	Workload, Target string
	FileName         string
	Script           []byte // for the target: an sbatch script, a manifest or a shell script
	// Files are what goes beside it, such as the Dockerfile and build.sh.
	Files []File
	// Steps tells the user what to do next, in the folder of the files.
	Steps string
	// SbatchOptions repeats the script's #SBATCH lines as arguments.
	SbatchOptions []string
	NeedsPyxis    bool
	// Unbuilt is the image file that the job needs and build.sh has not made yet, if any.
	Unbuilt  string
	Warnings []string
	Needs    Needs
	// Cell gives the job's values on the axes of its matrix, as in "nodes=4 NCCL_ALGO=Ring". A job
	// that is only repeated, or only part of a suite, is InMatrix and has none.
	Cell     string
	InMatrix bool
}

// Title names a job by its workload and its cell.
func (j *Job) Title() string { return strings.TrimSpace(j.Workload + " " + j.Cell) }

func (c *Catalog) render(workload string, named []string, layers [][]Setting, cell job.Cell) (*Job, error) {
	checked, err := c.check(workload, named, layers, cell)
	if err != nil {
		return nil, err
	}
	return write(checked)
}

func (c *Catalog) check(workload string, named []string, layers [][]Setting, cell job.Cell) (*job.Job, error) {
	all, err := c.stack(layers)
	if err != nil {
		return nil, err
	}
	return job.New(c.workloads[workload], slices.DeleteFunc(all, func(s Setting) bool { return c.meantForAnother(s, workload, named) }), cell)
}

func write(checked *job.Job) (*Job, error) {
	out, err := target.Render(builtIn, checked)
	if err != nil {
		return nil, err
	}
	rendered := &Job{
		Workload: checked.Workload.Name, Target: checked.Target, FileName: out.Files[0].Name, Script: out.Files[0].Content, Files: out.Files[1:],
		Steps: out.Steps, SbatchOptions: out.SbatchOptions, NeedsPyxis: checked.Target == "slurm" && checked.InContainer, Warnings: checked.Warnings,
	}
	if rendered.Needs, err = needsOf(checked); err != nil {
		return nil, err
	}
	if !rendered.NeedsPyxis || slices.ContainsFunc(checked.Images, imageExists) {
		return rendered, nil
	}
	switch image := checked.Image(); {
	case image.Built:
		rendered.Unbuilt = image.Location
	case image.Ref == "":
		rendered.Warnings = append(rendered.Warnings, fmt.Sprintf("this node has no %s; the job fails unless the compute nodes have it", image.Location))
	case len(checked.Commands) > 1 || checked.Items != "":
		rendered.Warnings = append(rendered.Warnings, "Pyxis imports the image anew for each step; to do it once, render the job with -o and run build.sh --import")
	}
	return rendered, nil
}
