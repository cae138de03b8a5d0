package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/containers"
	"fabricbench/sbatch"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

// Preflight runs the checks on the host that submits the jobs.
func (s *Scheduler) Preflight(ctx context.Context, jobs []*templates.RenderedJob, dir string) sbatch.Preflight {
	p := preflight{sbatch.Preflight{NeedsSharedFolder: true, Advice: advice}}
	if !p.checkController(ctx) {
		p.Unreachable = errors.New("Slurm cannot be reached") //nolint:staticcheck // a proper name
	}
	for _, job := range jobs {
		if p.Unreachable == nil {
			if expected := p.checkAdmission(ctx, job); job == templates.Largest(jobs) {
				p.Hosts, _ = hostlist.Expand(expected.Nodes) // none if sbatch has named none
				p.Partition = expected.Partition
			}
			p.checkPlugins(ctx, job)
		}
		p.checkLogFolders(job, dir)
	}
	p.InUse = p.Unreachable == nil && s.Where.Job != "" && hasSteps(ctx, s.Where.Job)
	return p.Preflight
}

var advice = sbatch.Advice{
	NoNodes:   "give --wait TIME or --job ID, or name idle nodes with --nodelist",
	Memlock:   "set LimitMEMLOCK=infinity in slurmd's systemd unit, and restart slurmd",
	CoreLimit: "set LimitCORE=infinity in slurmd's systemd unit; `fabricbench cores check` says more",
	RanAlone:  "give --set mpi with a type from `srun --mpi=list` that the programs' MPI supports",
}

// preflight gathers the checks.
type preflight struct{ sbatch.Preflight }

// checkController reports whether Slurm answers.
func (p *preflight) checkController(ctx context.Context) bool {
	_, err := nodeStates(ctx)
	switch {
	case errors.Is(err, errMissing):
		p.Add("", "slurm", sbatch.Failed, nodes.OneLine(err), missingAdvice)
	case err != nil:
		const fix = "see `scontrol ping`, and whether munge runs on this host"
		p.Add("", "slurm", sbatch.Failed, nodes.OneLine(err), fix)
	default:
		p.Add("", "slurm", sbatch.OK, "the controller answers", "")
	}
	return err == nil
}

// checkAdmission asks sbatch whether it would accept a job, and returns when and where the job would start.
func (p *preflight) checkAdmission(ctx context.Context, job *templates.RenderedJob) (forecast Forecast) {
	script, err := os.CreateTemp("", "fabricbench-*.sbatch")
	if err == nil {
		defer os.Remove(script.Name()) //nolint:errcheck // it is in the temporary folder
		_, err = script.Write(job.Script)
		err = errors.Join(err, script.Close())
	}
	if err != nil {
		const fix = "set TMPDIR to a folder that you can write"
		p.Add(job.Workload, "submit", sbatch.NotChecked, nodes.OneLine(err), fix)
		return forecast
	}
	if err := checkSegment(ctx, job); err != nil {
		p.Add(job.Workload, "submit", sbatch.Failed, nodes.OneLine(err), "change --segment, or leave it out")
		return forecast
	}
	forecast, err = testOnly(ctx, script.Name(), job.SbatchOptions)
	if err != nil {
		const fix = "check --partition, --nodes, --nodelist, --gpus-per-node, " +
			"--time and --sbatch=--account; `sinfo` and `sinfo -R` show what is available"
		p.Add(job.Workload, "submit", sbatch.Failed, nodes.OneLine(err), fix)
		return forecast
	}
	reason := "sbatch --test-only accepts the job"
	if forecast.Start != "" {
		reason += ", to start by " + forecast.Start
	}
	p.Add(job.Workload, "submit", sbatch.OK, reason, "")
	return forecast
}

// checkPlugins checks that srun has Pyxis and the MPI plugin, as far as the job uses them.
func (p *preflight) checkPlugins(ctx context.Context, job *templates.RenderedJob) {
	if job.Runtime == containers.Pyxis && lacksPyxis(ctx) {
		p.Add(job.Workload, "pyxis", sbatch.Failed, "srun has no --container-image",
			"install Pyxis and enroot, or use --runtime apptainer, or --runtime none --set bin_dir=DIR")
	} else if job.Runtime == containers.Pyxis {
		p.Add(job.Workload, "pyxis", sbatch.OK, "srun has --container-image", "")
	}
	wanted := job.Needs.MPI
	if wanted == "" || wanted == "none" {
		return
	}
	offered := mpiTypes(ctx)
	if slices.ContainsFunc(offered, func(name string) bool { return strings.HasPrefix(name, wanted) }) {
		p.Add(job.Workload, "mpi", sbatch.OK, "srun offers "+wanted, "")
		return
	}
	fix := "install that Slurm plugin"
	if len(offered) > 0 {
		fix += fmt.Sprintf(", or use --set mpi=%s with programs whose MPI supports it", offered[0][:len("pmix")])
	}
	p.Add(job.Workload, "mpi", sbatch.Failed, "srun --mpi=list does not offer "+wanted, fix)
}

// checkLogFolders checks that the folders of --output and --error exist, since sbatch accepts missing ones.
func (p *preflight) checkLogFolders(job *templates.RenderedJob, dir string) {
	for _, option := range job.SbatchOptions {
		for _, lead := range []string{"--output=", "--error=", "-o", "-e"} {
			name, found := strings.CutPrefix(option, lead)
			folder := filepath.Dir(name)
			if !found || folder == "." || strings.Contains(folder, "%") {
				continue
			}
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(dir, folder)
			}
			if _, err := os.Stat(folder); err != nil {
				reason := fmt.Sprintf("%s leads into %s: %s", option, folder, errors.Unwrap(err))
				p.Add(job.Workload, "output", sbatch.Failed, reason, "create that folder")
			}
		}
	}
}
