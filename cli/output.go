package cli

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"fabricbench/collector"
	"fabricbench/collector/result"
)

var (
	reportFormats     = []collector.Format{collector.Text, collector.HTML, collector.Markdown, collector.JSON, collector.CSV, collector.JUnit, collector.Prometheus}
	comparisonFormats = reportFormats[:4]

	formatsByExtension = map[string]collector.Format{
		".html": collector.HTML, ".htm": collector.HTML, ".md": collector.Markdown, ".json": collector.JSON,
		".csv": collector.CSV, ".xml": collector.JUnit, ".prom": collector.Prometheus,
	}
)

func listOf[T ~string](names []T) string {
	var words []string
	for _, name := range names {
		words = append(words, string(name))
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func formatFlag(formats []collector.Format) cli.Flag {
	return &cli.StringFlag{Name: "format", Usage: "the report's `FORMAT`: " + listOf(formats), DefaultText: "text"}
}

func outputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, whose ending, such as .html, implies the format"}
}

// newReport returns one for a file, or for standard output if that is empty.
func (s *invocation) newReport(c *cli.Context, file string, formats []collector.Format) (*collector.Report, error) {
	if strings.EqualFold(filepath.Ext(file), ".pdf") {
		return nil, usagef("for a PDF, write an .html file and print that from a browser")
	}
	implied := formatsByExtension[strings.ToLower(filepath.Ext(file))]
	format := cmp.Or(collector.Format(flagOrVariable(c, "format")), implied, collector.Text)
	if !slices.Contains(formats, format) {
		return nil, usagef("unknown format %q; use %s", format, listOf(formats))
	}
	colour := file == "" && isTerminal(s.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &collector.Report{Format: format, Colour: colour, Version: s.version}, nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// deliver has write write to the file of -o, unless that is one of the jobs' logs, a log of the database or the database.
func (s *invocation) deliver(c *cli.Context, db *collector.Database, jobs []result.Job, write func(io.Writer) error) error {
	path := c.String("output")
	if path == "" || path == "-" {
		return write(s.stdout)
	}
	if existing, err := os.Stat(path); err == nil {
		database, _ := s.databasePath(c) // a broken configuration does not matter to a report from logs
		sources := append(c.Args().Slice(), database)
		for _, job := range jobs {
			sources = append(sources, job.Path)
		}
		if db.Holds(c.Context, path) || slices.ContainsFunc(sources, func(source string) bool {
			info, err := os.Stat(source)
			return err == nil && info.Mode().IsRegular() && os.SameFile(existing, info)
		}) {
			return usagef("-o %s would overwrite a log or the database; name another file", path)
		}
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return replaceFile(path, text.Bytes(), 0o666)
}
