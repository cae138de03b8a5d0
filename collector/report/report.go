package report

import (
	"io"
	"iter"
	"slices"

	"fabricbench/collector/internal/compare"
	"fabricbench/collector/query"
	"fabricbench/collector/result"
)

// Format is a report's format.
type Format string

// The formats.
const (
	Text       Format = "text"
	HTML       Format = "html"
	Markdown   Format = "md"
	JSON       Format = "json"
	CSV        Format = "csv"
	JUnit      Format = "junit"
	Prometheus Format = "prom"
)

// Report says how to lay jobs out. As text, one job is shown in full, the jobs of a matrix as one table, and any others
// as a summary.
type Report struct {
	Format   Format
	All      bool   // list every job in a summary, and show each in full on a page, however long that gets
	Detail   bool   // show each of several jobs in full as text
	OmitRows bool   // leave out rows that the reader has just seen
	Colour   bool   // text for a terminal
	Version  string // of the program, for a page's foot
}

// Needs says what the report will ask of the selected jobs.
func (r *Report) Needs() query.Needs {
	isSummary := r.Format == Text && !r.Detail || r.Format == JUnit || r.Format == Prometheus
	return query.Needs{Rows: !isSummary, History: r.Format == HTML}
}

// jobStream yields jobs one at a time, so that a report need not hold them all. An error ends it.
type jobStream = iter.Seq2[*result.Job, error]

// Write writes the jobs: by their logs' paths and their dates, and in HTML and Markdown by urgency.
func (r *Report) Write(w io.Writer, found *query.Found) error {
	switch r.Format {
	case JSON:
		return writeJSON(w, found.Each(byPath(found.Jobs), query.WithRows))
	case CSV:
		return writeCSV(w, found.Each(byPath(found.Jobs), query.WithRows))
	case JUnit:
		return writeJUnit(w, found.Each(byPath(found.Jobs), query.WithoutRows))
	case Prometheus:
		return writePrometheus(w, found)
	case HTML, Markdown:
		return r.writePage(w, found)
	}
	return r.writeText(w, found)
}

func (r *Report) writePage(w io.Writer, found *query.Found) error {
	jobs, listed, err := loadPage(found, r.All)
	if err != nil {
		return err
	}
	if r.Format == Markdown {
		return writeMarkdown(w, jobs, countsOf(found.Jobs), r.All)
	}
	history, err := found.Load(found.HistoryOf(listed, maxHistoryShapes, maxTrendPoints), query.WithoutRows)
	if err != nil {
		return err
	}
	return writeHTML(w, jobs, history, countsOf(found.Jobs), r.All, r.Version)
}

func (r *Report) writeText(w io.Writer, found *query.Found) (err error) {
	out := textWriter{colour: r.Colour}
	var jobs []result.Job
	switch {
	case isOneMatrix(found.Jobs):
		if jobs, err = found.Load(byPath(found.Jobs), query.WithRows); len(jobs) > 0 {
			out.matrix(jobs, countsOf(found.Jobs))
		}
	case r.Detail || len(found.Jobs) == 1:
		jobs, err = found.Load(byPath(found.Jobs), query.WithRows)
		out.jobs(jobs, !r.OmitRows)
	case r.All:
		var rows [][]string
		rows, err = allSummaryRows(found.Each(byPath(found.Jobs), query.WithoutRows))
		out.summary(countsOf(found.Jobs), rows, 0)
	default:
		jobs, err = found.Load(byPath(urgentOutlines(found.Jobs, screenLines)), query.WithoutRows)
		shown, rows := oneScreen(jobs)
		out.summary(countsOf(found.Jobs), rows, len(found.Jobs)-shown)
	}
	if err != nil {
		return err
	}
	return out.writeTo(w)
}

// Side is one of two sets of jobs that are compared, under the name that the user gave it.
type Side struct {
	Name string
	Jobs []result.Job
}

// Compare writes how b differs from a, and reports whether it is worse by more than the tolerance, in percent.
// The format is Text, HTML, Markdown or JSON. Sides that have nothing in common give a NameError.
func (r *Report) Compare(w io.Writer, a, b Side, tolerance float64) (regressed bool, err error) {
	compared, err := compare.Sides(compare.NewSide(a.Name, a.Jobs), compare.NewSide(b.Name, b.Jobs), tolerance)
	if err != nil {
		return false, result.NameError(err.Error())
	}
	compared.Matrices = winnersOf(slices.Concat(a.Jobs, b.Jobs))
	switch r.Format {
	case JSON:
		err = IndentedJSON(w, compared)
	case HTML:
		err = writeComparisonHTML(w, compared, r.Version)
	case Markdown:
		err = writeComparisonMarkdown(w, compared)
	default:
		err = writeComparisonText(w, compared, r.Colour)
	}
	return compared.Regressed, err
}
