package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/report"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// detach submits jobs and names those that Slurm took, even if it refused a later one.
func (s *invocation) detach(
	ctx context.Context, c *cli.Context, scheduler sbatch.Scheduler, rendered []*templates.RenderedJob,
	format report.Format,
) (err error) {
	var jobs []sbatch.Submission
	for _, one := range rendered {
		var job sbatch.Job
		if job, err = s.submit(ctx, c, scheduler, one); err != nil {
			break
		}
		jobs = append(jobs, job.Submission())
	}
	return errors.Join(err, s.printSubmitted(c, jobs, format))
}

// printSubmitted prints the ids of submitted jobs, with the commands that collect and report them.
func (s *invocation) printSubmitted(c *cli.Context, jobs []sbatch.Submission, format report.Format) error {
	if format == report.JSON && len(jobs) > 0 {
		return json.NewEncoder(s.stdout).Encode(map[string]any{"schema": 1, "submitted": jobs})
	}

	options := ""
	for _, name := range []string{"db", "config"} {
		if value := c.String(name); value != "" {
			options += " --" + name + " " + shellWord(value)
		}
	}
	var lines []string
	for _, job := range jobs {
		lines = append(lines, "Submitted job "+job.ID+". When it has run:",
			"  fabricbench collect "+shellWord(job.Log)+options,
			"  fabricbench report "+job.ID+options)
	}
	return printLines(s.stdout, lines...)
}
