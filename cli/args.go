package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/textutil"
)

// flagsFirst rewrites a command line as "COMMAND flags -- arguments", because urfave/cli stops
// reading flags at the first argument, and takes a command's flags only after its name.
func flagsFirst(commands []*cli.Command, args []string) ([]string, error) {
	var everyFlag []cli.Flag
	for _, command := range commands {
		everyFlag = append(everyFlag, command.Flags...)
	}
	var flags, names, positional []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			positional, i = append(positional, args[i+1:]...), len(args)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			positional = append(positional, arg)
		default:
			name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flags, names = append(flags, arg), append(names, name)
			if takesValue(findFlag(everyFlag, name)) && !hasValue {
				if i++; i == len(args) {
					return nil, usagef("%s needs a value", arg)
				}
				flags = append(flags, args[i])
			}
		}
	}

	wantsHelp := slices.Contains(names, "help") || slices.Contains(names, "h")
	if len(positional) > 0 && positional[0] == "help" {
		wantsHelp, positional = true, positional[1:]
	}
	switch {
	case slices.Contains(names, "version") || slices.Contains(names, "v"):
		return []string{"--version"}, nil
	case len(positional) == 0 && (wantsHelp || len(args) == 0):
		return []string{"--help"}, nil
	case len(positional) == 0:
		return nil, usagef("no command given; `fabricbench --help` lists the commands")
	}

	at := slices.IndexFunc(commands, func(command *cli.Command) bool { return command.Name == positional[0] })
	if at < 0 {
		return nil, unknownCommand(commands, positional[0])
	}
	command := commands[at]
	if wantsHelp {
		return []string{command.Name, "--help"}, nil
	}
	for _, name := range names {
		if findFlag(command.Flags, name) == nil {
			return nil, unknownFlag(command, name)
		}
	}
	return slices.Concat(positional[:1], flags, []string{"--"}, positional[1:]), nil
}

func takesValue(flag cli.Flag) bool {
	documented, ok := flag.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

// findFlag returns the flag of a name or an alias, or nil.
func findFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func unknownCommand(commands []*cli.Command, name string) error {
	var names []string
	for _, command := range commands {
		if !command.Hidden {
			names = append(names, command.Name)
		}
	}
	hint := ""
	if meant, found := textutil.NearMiss(name, names); found {
		hint = fmt.Sprintf(" Did you mean %q?", meant)
	}
	return usagef("unknown command %q.%s `fabricbench --help` lists the commands", name, hint)
}

func unknownFlag(command *cli.Command, name string) error {
	var names []string
	for _, flag := range command.VisibleFlags() {
		names = append(names, flag.Names()[0])
	}
	hint := ""
	if meant, found := textutil.NearMiss(name, names); found {
		hint = " did you mean --" + meant + "?"
	}
	return usagef("%s has no option %q;%s `fabricbench %[1]s --help` lists its options", command.Name, name, hint)
}
