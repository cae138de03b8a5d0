package cli

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/templates"
)

func (s *invocation) renderCommand() *cli.Command {
	return &cli.Command{
		Name:      "render",
		Usage:     "write a workload's job, Dockerfile and build.sh, to read, edit or start yourself",
		UsageText: "fabricbench render WORKLOAD|SUITE [options]",
		Description: "Examples:\n" +
			"  fabricbench render nccl-tests --nodes 4 --set collective=all_reduce,alltoall -o job\n" +
			"  fabricbench render nccl-tests --nodes 2,4,8 --vary NCCL_ALGO=Ring,Tree -o jobs\n" +
			"  fabricbench render pplx-kernels --profile aws-p5 --pin nccl=2.28.9 --pin efa=1.45.0 -o job\n" +
			"  fabricbench render uccl-ep --profile aws-p6-b300 --target mpijob --registry registry.example -o job\n" +
			"  fabricbench render nccl-tests --runtime none --set bin_dir=/opt/nccl-tests/build | sbatch",
		Flags: withJobFlags(&cli.StringFlag{Name: "output", Aliases: []string{"o"},
			Usage: "write all files into `DIR`, with a folder for each job of a matrix; " +
				"without it, print only the job"}),
		Action: s.render,
	}
}

func (s *invocation) render(c *cli.Context) error {
	if c.NArg() != 1 {
		return usagef("render takes one workload or suite, as in `fabricbench render nccl-tests`")
	}
	jobs, err := s.renderJobs(c, "", nil) // without an id, the same settings give the same files
	if err != nil {
		return err
	}
	job, dir := jobs[0], c.String("output")
	switch {
	case job.InMatrix && dir == "":
		return usagef("a matrix or a suite is not printed; give -o DIR, which gets a folder for each job")
	case job.InMatrix:
		return s.writeMatrix(jobs, dir)
	case dir == "":
		s.warn(job)
		_, err := s.stdout.Write(job.Script)
		if job.Target != "slurm" {
			s.log.Infof("With -o DIR this job is written as %s, with the other files that it needs. Then:\n%s",
				job.FileName, strings.Join(job.Steps, "\n"))
		}
		return err
	}
	written, err := s.writeJob(job, dir)
	if err != nil {
		return err
	}
	s.log.Infof("Wrote %s. In %s:\n%s", strings.Join(written, ", "), dir, strings.Join(job.Steps, "\n"))
	return nil
}

// writeJob writes a job's files into dir, and returns their names. It keeps a draft that the user has filled in.
func (s *invocation) writeJob(job *templates.RenderedJob, dir string) (written []string, err error) {
	job.Unbuilt = "" // the steps say how to build it
	s.warn(job)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	script := templates.File{Name: job.FileName, Content: job.Script}
	for _, file := range append([]templates.File{script}, job.Files...) {
		path := filepath.Join(dir, file.Name)
		old, err := os.ReadFile(path)
		if file.Draft && filledIn.Match(old) {
			continue
		}
		if was := scriptTitle(old); file.Name == "build.sh" && err == nil && was != scriptTitle(file.Content) {
			s.log.Warnf("this replaces the %s that said %q; give each image a folder of its own", path, was)
		}
		mode := fs.FileMode(0o666)
		if bytes.HasPrefix(file.Content, []byte("#!")) {
			mode = 0o777
		}
		if err := replaceFile(path, file.Content, mode); err != nil {
			return nil, err
		}
		written = append(written, file.Name)
	}
	return written, nil
}

var (
	// filledIn matches a file that has more than comments.
	filledIn = regexp.MustCompile(`(?m)^\s*[^#\s]`)
	imageTag = regexp.MustCompile(`:\S+|\.$`)
)

// scriptTitle returns the comment under a script's first line, without the tag of the image that it names.
func scriptTitle(script []byte) string {
	_, rest, _ := strings.Cut(string(script), "\n# ")
	line, _, _ := strings.Cut(rest, "\n")
	return imageTag.ReplaceAllString(line, "")
}

// warn prints a job's warnings.
func (s *invocation) warn(job *templates.RenderedJob) {
	for _, warning := range job.Warnings {
		s.log.Warn(warning)
	}
	if job.Unbuilt != "" {
		s.log.Warnf("the job needs %s, which is not there yet; "+
			"`fabricbench render` with the same options and -o DIR writes the build.sh that makes it", job.Unbuilt)
	}
}

// renderJobs renders the workloads and suites that the arguments name, in the order in which to run
// them. forced overrides the user's settings.
func (s *invocation) renderJobs(
	c *cli.Context, matrixID string, forced []templates.Setting,
) ([]*templates.RenderedJob, error) {
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return nil, err
	}
	jobs, err := catalog.Render(matrixID, c.Args().Slice(), append(jobSettings(c), forced)...)
	if len(jobs) > 0 && jobs[0].InMatrix {
		warnOnce(jobs)
	}
	return jobs, usageError(err)
}
