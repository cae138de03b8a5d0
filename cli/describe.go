package cli

import (
	"regexp"
	"time"

	"github.com/urfave/cli/v2"
)

// describe answers the installer and the shells from the commands' definitions. Their requests are no
// commands, and never reach urfave/cli, whose own completion runs the action of a line that holds "--".
func (s *invocation) describe(app *cli.App, args []string) (lines []string, asked bool) {
	switch {
	case len(args) == 1 && args[0] == "__man":
		return manPage(app, time.Now()), true
	case len(args) > 1 && args[0] == "__complete":
		return s.complete(app, args[1:len(args)-1], args[len(args)-1]).lines(), true
	}
	return nil, false
}

var placeholder = regexp.MustCompile("`([^`]*)`")

// helpOf returns a flag's help, and the name that it gives to the value.
func helpOf(flag cli.Flag) (help, value string) {
	if documented, ok := flag.(cli.DocGenerationFlag); ok {
		help = documented.GetUsage()
	}
	if match := placeholder.FindStringSubmatch(help); match != nil {
		value = match[1]
	}
	return help, value
}
