package cli

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/ingest"
)

const maxWorkers = 256

func workersFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "workers", Usage: "read logs on at most `N` cores", DefaultText: "4, or all if there are fewer",
	}
}

func dumpsFlag() cli.Flag {
	return &cli.StringFlag{Name: "dumps", Usage: "the `DIR` with PyTorch's flight-recorder dumps of a job that hung"}
}

// dumpFolders returns the folder of --dumps, and the folders among the arguments.
func dumpFolders(c *cli.Context) (ingest.DumpFolders, error) {
	isFolder := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	}
	isLog := func(path string) bool { // and not the id of a job in the database
		_, err := os.Stat(path)
		return err == nil || path == "-"
	}
	folders := ingest.DumpFolders{Named: c.String("dumps")}
	switch {
	case folders.Named != "" && !isFolder(folders.Named):
		return folders, usagef("--dumps takes a folder, and %s is not one", folders.Named)
	case folders.Named != "" && !slices.ContainsFunc(c.Args().Slice(), isLog):
		return folders, usagef("--dumps needs the job's log too, as in `slurm-4711.out --dumps %s`", folders.Named)
	}
	for _, path := range c.Args().Slice() {
		if isFolder(path) {
			folders.Others = append(folders.Others, path)
		}
	}
	return folders, nil
}

// readingOptions returns how logs are read and judged. It also limits the process to its share of the cores, the
// garbage collector included.
func (s *invocation) readingOptions(c *cli.Context) (ingest.Options, error) {
	options, err := s.judgingOptions(c, c.Bool("check"))
	if err != nil {
		return options, err
	}
	options.Stdin, options.Workers = s.stdin, ingest.DefaultWorkers()
	if given := flagOrVariable(c, "workers"); given != "" {
		options.Workers, err = strconv.Atoi(given)
		if err != nil || options.Workers < 1 || options.Workers > maxWorkers {
			return options, usagef("--workers takes a number from 1 to %d, not %q", maxWorkers, given)
		}
	}
	if options.Dumps, err = dumpFolders(c); err != nil {
		return options, err
	}
	runtime.GOMAXPROCS(min(options.Workers, runtime.NumCPU()))
	if isTerminal(s.stderr) {
		options.Progress = s.showProgress
	}
	return options, nil
}

// showProgress writes a status line. It leaves the cursor at the line's start, so that a message overwrites it.
func (s *invocation) showProgress(now ingest.Progress) {
	text := ""
	if !now.Done {
		text = fmt.Sprintf("reading: %d of %d logs, %d", now.Logs, now.AllLogs, now.Bytes/1e6)
		if now.AllBytes >= now.Bytes {
			text += fmt.Sprintf(" of %d", now.AllBytes/1e6)
		}
		text += " MB"
	}
	_, _ = fmt.Fprint(s.stderr, "\x1b[K", text, "\r")
}
