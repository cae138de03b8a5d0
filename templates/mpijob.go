package templates

import "fabricbench/templates/internal/job"

// MPIJobOptions is how an MPIJob that fabricbench creates itself differs from one that it writes for the user.
type MPIJobOptions = job.Applied

// MPIJob renders a job of the target mpijob again, as the objects to create.
func (j *RenderedJob) MPIJob(options MPIJobOptions) ([]byte, error) {
	resolved, err := j.resolveWith(nil)
	if err != nil {
		return nil, err
	}
	resolved.Applied = options
	resolved.Name = options.Name
	resolved.Nodes = options.Workers
	resolved.Hosts = nil
	rendered, err := renderFiles(resolved)
	if err != nil {
		return nil, err
	}
	return rendered.Script, nil
}
