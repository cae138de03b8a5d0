package cli

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
)

func (s *invocation) renderCommand() *cli.Command {
	return &cli.Command{
		Name:      "render",
		Usage:     "write a workload's job script, to read, edit or submit yourself",
		UsageText: "fabricbench render WORKLOAD [options]",
		Description: "Examples:\n" +
			"  fabricbench render nccl-tests --nodes 4 --set collective=all_reduce,alltoall -o job\n" +
			"  fabricbench render nccl-tests --runtime none --set bin_dir=/opt/nccl-tests/build | sbatch",
		Flags:  withJobFlags(&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write into `DIR`, not to standard output"}),
		Action: s.render,
	}
}

func (s *invocation) render(c *cli.Context) error {
	if c.NArg() != 1 {
		return usagef("render takes one workload, as in `fabricbench render nccl-tests`")
	}
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return err
	}
	job, err := catalog.Render(c.Args().First(), jobSettings(c)...)
	if err != nil {
		return usageError(err)
	}
	for _, warning := range job.Warnings {
		s.log.Warn(warning)
	}

	dir := c.String("output")
	if dir == "" {
		_, err := s.stdout.Write(job.Script)
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	path := filepath.Join(dir, job.FileName)
	if err := replaceFile(path, job.Script); err != nil {
		return err
	}
	s.log.Infof("wrote %s; submit it with sbatch", path)
	return nil
}
