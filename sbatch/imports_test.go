package sbatch

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// onlySlurmHas are the files and folders of what has no counterpart without Slurm: the description of a site, the
// look at a running job, core_pattern on its nodes, and the flags --job and --wait.
var onlySlurmHas = []string{"cli/init.go", "cli/probe.go", "cli/cores.go", "cli/node_selection.go", "sbatch/cores"}

// slurmCommand matches a call that runs one of Slurm's commands.
var slurmCommand = regexp.MustCompile(`exec\.\w+\((\w+, )?"(sbatch|srun|sinfo|squeue|scontrol|scancel|sacct)"`)

func TestSchedulersAreChosenInOnePlace(t *testing.T) {
	schedulers := []string{"sbatch/slurm", "sbatch/ssh", "sbatch/kubernetes"}
	project, importers := os.DirFS(".."), 0
	err := fs.WalkDir(project, ".", func(path string, _ fs.DirEntry, err error) error {
		switch {
		case path == "build" || path == "testdata" || path == ".git":
			return fs.SkipDir
		case err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return err
		}
		text, err := fs.ReadFile(project, path)
		if err != nil {
			return err
		}
		if filepath.Dir(path) != "sbatch/slurm" && slurmCommand.Match(text) {
			t.Errorf("%s runs one of Slurm's commands", path)
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ImportsOnly)
		if err != nil {
			return err
		}
		isSlurmOnly := slices.Contains(onlySlurmHas, path) || slices.Contains(onlySlurmHas, filepath.Dir(path))
		for _, spec := range file.Imports {
			switch imported := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), "fabricbench/"); {
			case !slices.Contains(schedulers, imported):
			case path == "cli/scheduler.go", imported == "sbatch/slurm" && isSlurmOnly:
				importers++
			default:
				t.Errorf("%s imports %s; use the interfaces of sbatch", path, imported)
			}
		}
		return nil
	})
	if err != nil || importers == 0 {
		t.Errorf("found %d files that import a scheduler: %v", importers, err)
	}
}
