// Package cli is fabricbench's command line: flags in, text out, a file for each command.
package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"fabricbench/collector/textutil"
	"fabricbench/templates"
)

// invocation is what the parts of one command share. Results go to stdout, all else to stderr.
type invocation struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	log            *logrus.Logger
	version        string
	catalog        *templates.Catalog               // see loadCatalog
	config         func() (templates.Config, error) // see readConfig
}

// Main runs a command line, without the program's name, and returns the exit status.
func Main(version string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &invocation{stdin: stdin, stdout: stdout, stderr: stderr, log: logrus.New(), version: version}
	s.log.SetOutput(stderr)
	s.log.SetFormatter(plainFormat{})

	app := &cli.App{
		Name: "fabricbench", HelpName: "fabricbench", Version: version,
		Usage:     "run GPU communication benchmarks, collect their logs and report them",
		UsageText: "fabricbench COMMAND [options] [arguments]",
		Description: "fabricbench run nccl-tests --nodes 2    measure the fabric through Slurm\n" +
			"fabricbench sweep --partition gpu       find the bad node, NIC or switch\n" +
			"fabricbench nodes                       see which nodes you can trust today\n" +
			"fabricbench report .                    read the slurm-*.out files that you already have\n\n" +
			"Exit status: 0 done, 1 a bad verdict, 2 wrong usage or settings, 3 the environment failed.",
		Commands: s.commands(),
		Writer:   stdout, ErrWriter: stderr,
		ExitErrHandler: func(*cli.Context, error) {}, // the default exits the process
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true // a log may be called "help"
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return usageError(err) }
	}

	if lines, asked := s.describe(app, args); asked {
		return exitStatus(printLines(stdout, lines...))
	}
	ordered, err := flagsFirst(app.Commands, args)
	if err == nil {
		err = app.Run(append([]string{app.Name}, ordered...))
	}
	if err != nil && err.Error() != "" {
		s.log.Error(err)
	}
	return exitStatus(err)
}

// commands returns every command, in the order of the help.
func (s *invocation) commands() []*cli.Command {
	return []*cli.Command{
		s.initCommand(), s.doctorCommand(), s.runCommand(), s.sweepCommand(),
		s.nodesCommand(), s.retestCommand(), s.renderCommand(),
		s.collectCommand(), s.reportCommand(), s.compareCommand(), s.blessCommand(),
		s.probeCommand(), s.coresCommand(), s.listCommand(),
	}
}

// plainFormat formats log messages for a terminal. They quote logs and Slurm, so it replaces control characters.
type plainFormat struct{}

func (plainFormat) Format(entry *logrus.Entry) ([]byte, error) {
	prefixes := map[logrus.Level]string{logrus.WarnLevel: "warning: ", logrus.ErrorLevel: "error: "}
	text := []byte(prefixes[entry.Level])
	for line := range strings.Lines(entry.Message) {
		text = fmt.Appendln(text, textutil.Printable(strings.TrimSuffix(line, "\n")))
	}
	return text, nil
}
