package templates

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/containers"
	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/target"
)

// File is one of a job's files.
type File = target.File

// RenderedJob is the files of a job, and what a caller must know to submit it.
type RenderedJob struct {
	Workload, Target string
	FileName         string
	Script           []byte // for the target: an sbatch script, a manifest or a shell script
	// Files are what goes beside it, such as the Dockerfile and build.sh.
	Files []File
	// Steps tell the user what to do next, in the folder of the files. A step may have several lines.
	Steps []string
	// SbatchOptions repeats the script's #SBATCH lines as arguments.
	SbatchOptions []string
	// Runtime is what enters the job's image under Slurm.
	Runtime *containers.Runtime
	// Unbuilt is the image file that the job needs and build.sh has not made yet, if any.
	Unbuilt string
	// Missing says that the job's image file is not there, unless the user has asked to go on regardless.
	Missing  error
	Warnings []string
	Needs    Needs
	// Cell gives the job's values on the axes of its matrix, as in "nodes=4 NCCL_ALGO=Ring". A job
	// that is only repeated, or only part of a suite, is InMatrix and has none.
	Cell     string
	InMatrix bool

	// resolveWith makes the job again, with settings that override all others.
	resolveWith func(forced []Setting) (*job.Job, error)
}

// Title names a job by its workload and its cell.
func (j *RenderedJob) Title() string { return strings.TrimSpace(j.Workload + " " + j.Cell) }

// Largest returns the first of the jobs that have the most nodes.
func Largest(jobs []*RenderedJob) *RenderedJob {
	return slices.MaxFunc(jobs, func(a, b *RenderedJob) int { return a.Needs.Nodes - b.Needs.Nodes })
}

// render resolves a job and renders its files. named lists all workloads that the settings were given for.
func (c *Catalog) render(workload string, named []string, layers [][]Setting, cell job.Cell) (*RenderedJob, error) {
	resolveWith := func(forced []Setting) (*job.Job, error) {
		return c.resolve(workload, named, append(slices.Clone(layers), forced), cell)
	}
	resolved, err := resolveWith(nil)
	if err != nil {
		return nil, err
	}
	rendered, err := renderFiles(resolved)
	if err != nil {
		return nil, err
	}
	rendered.resolveWith = resolveWith
	return rendered, nil
}

// resolve makes a validated job of the profile, the configuration file and the layers.
func (c *Catalog) resolve(workload string, named []string, layers [][]Setting, cell job.Cell) (*job.Job, error) {
	all, err := c.stack(layers)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s Setting) bool { return c.isForOtherWorkload(s, workload, named) })
	return job.New(c.workloads[workload], all, cell)
}

func renderFiles(j *job.Job) (*RenderedJob, error) {
	out, err := target.Render(builtIn, j)
	if err != nil {
		return nil, err
	}
	needs, err := needsOf(j)
	if err != nil {
		return nil, err
	}
	rendered := &RenderedJob{
		Workload:      j.Workload.Name,
		Target:        j.Target,
		FileName:      out.Files[0].Name,
		Script:        out.Files[0].Content,
		Files:         out.Files[1:],
		Steps:         out.Steps,
		SbatchOptions: out.SbatchOptions,
		Runtime:       j.Runtime,
		Warnings:      j.Warnings,
		Needs:         needs,
	}
	if j.Runtime != containers.None && !slices.ContainsFunc(j.Images, imageExists) {
		rendered.noteMissingImage(j)
	}
	return rendered, nil
}

// noteMissingImage says what follows if none of a job's images is a file on this host.
func (j *RenderedJob) noteMissingImage(resolved *job.Job) {
	switch image := resolved.Image(); {
	case image.Built:
		j.Unbuilt = image.Location
		j.Missing = fmt.Errorf("the job needs %s, which is not there yet; "+
			"`fabricbench render` with the same options and -o DIR writes the build.sh that makes it", image.Location)
	case image.Ref == "":
		j.Missing = fmt.Errorf("there is no %s; correct --image, or give --force if only the nodes have it",
			image.Location)
		j.Warnings = append(j.Warnings,
			fmt.Sprintf("this node has no %s; the job fails unless the compute nodes have it", image.Location))
	case resolved.Runtime.Unpacks && (len(resolved.Commands) > 1 || resolved.Items != ""):
		j.Warnings = append(j.Warnings, "Pyxis imports the image again for each step; "+
			"to do it once, render the job with -o and run build.sh --import")
	}
	if resolved.Forced {
		j.Missing = nil
	}
}
