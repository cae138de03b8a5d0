package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"fabricbench/collector/report"
	"fabricbench/collector/shellquote"
	"fabricbench/collector/store"
	"fabricbench/collector/textutil"
)

var (
	reportFormats = []report.Format{
		report.Text, report.HTML, report.Markdown, report.JSON, report.CSV, report.JUnit, report.Prometheus,
	}
	comparisonFormats = reportFormats[:4]

	formatsByExtension = map[string]report.Format{
		".html": report.HTML, ".htm": report.HTML, ".md": report.Markdown, ".json": report.JSON,
		".csv": report.CSV, ".xml": report.JUnit, ".prom": report.Prometheus,
	}
)

// listOf gives "a, b or c".
func listOf[T ~string](names []T) string {
	var words []string
	for _, name := range names {
		words = append(words, string(name))
	}
	return textutil.Either(words)
}

func formatFlag(formats []report.Format) cli.Flag {
	return newChoiceFlag("format", "the report's `FORMAT`", formats...)
}

func outputFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "output", Aliases: []string{"o"},
		Usage: "write to `FILE`, whose extension, such as .html, sets the format",
	}
}

// newReport returns the layout that the options ask for. file is empty for standard output.
func (s *invocation) newReport(c *cli.Context, file string, formats []report.Format) (*report.Report, error) {
	if strings.EqualFold(filepath.Ext(file), ".pdf") {
		return nil, usagef("for a PDF, write an .html file and print that from a browser")
	}
	implied := formatsByExtension[strings.ToLower(filepath.Ext(file))]
	format := cmp.Or(report.Format(flagOrVariable(c, "format")), implied, report.Text)
	if !slices.Contains(formats, format) {
		return nil, usagef("unknown format %q; use %s", format, listOf(formats))
	}
	colour := file == "" && isTerminal(s.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &report.Report{Format: format, Colour: colour, Version: s.version}, nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// deliver has write write to standard output, or to the file of -o. It refuses a file that is the database, a log of
// the database, or one of the given logs.
func (s *invocation) deliver(
	c *cli.Context, db *store.Store, format report.Format, logs []string, write func(io.Writer) error,
) error {
	path := c.String("output")
	if path == "" || path == "-" {
		return write(s.stdout)
	}
	if existing, err := os.Stat(path); err == nil {
		isExisting := func(source string) bool {
			info, err := os.Stat(source)
			return err == nil && info.Mode().IsRegular() && os.SameFile(existing, info)
		}
		database, _ := s.databasePath(c) // a broken configuration does not matter to a report from logs
		sources := slices.Concat(c.Args().Slice(), []string{database}, logs)
		if db.HasLog(c.Context, path) || slices.ContainsFunc(sources, isExisting) {
			return usagef("-o %s would overwrite a log or the database; name another file", path)
		}
	}
	mode := os.FileMode(0o600) // it quotes logs that others may not read
	if format == report.Prometheus {
		mode = 0o666
	}
	return replaceFileWith(path, mode, write)
}

func textOrJSONFlag() cli.Flag {
	return newChoiceFlag("format", "the `FORMAT`", report.Text, report.JSON)
}

// textOrJSON returns the format of a command that has only these two.
func textOrJSON(c *cli.Context) (report.Format, error) {
	switch format := report.Format(flagOrVariable(c, "format")); {
	case format == report.JSON:
		return format, nil
	case format == report.Text || c.String("format") == "": // the variable may be meant for reports
		return report.Text, nil
	default:
		return "", usagef("unknown format %q; use text or json", format)
	}
}

func (s *invocation) writeAs(format report.Format, value interface{ WriteText(io.Writer) error }) error {
	if format == report.JSON {
		return report.IndentedJSON(s.stdout, value)
	}
	return value.WriteText(s.stdout)
}

func printLines(w io.Writer, lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, textutil.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

func shellWord(text string) string {
	quoted, _ := shellquote.Word(text) // fails only on NUL, which no path or argument holds
	return quoted
}
