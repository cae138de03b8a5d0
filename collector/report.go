package collector

import (
	"fmt"
	"io"
	"slices"

	"fabricbench/collector/internal/report"
	"fabricbench/collector/result"
)

// Format is a report's format.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

// ParseFormat checks a format's name.
func ParseFormat(name string) (Format, error) {
	if format := Format(name); format == Text || format == JSON {
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q; use text or json", name)
}

// Report says how to lay jobs out. Text is a summary for several jobs and the tables for one.
type Report struct {
	Format   Format
	All      bool // list every job in a summary, however long it gets
	Detail   bool // show each of several jobs in full
	OmitRows bool // leave out rows that the reader has just seen

	omitted result.Census // see Database.Select
}

// Write writes the jobs in the order of their logs' paths.
func (r Report) Write(w io.Writer, jobs []result.Job) error {
	jobs = slices.Clone(jobs)
	slices.SortStableFunc(jobs, func(a, b result.Job) int { return result.CompareNaturally(a.Path, b.Path) })
	jobs = slices.CompactFunc(jobs, func(a, b result.Job) bool { return a.Path == b.Path })
	switch {
	case r.Format == JSON:
		return report.JSON(w, jobs)
	case r.Detail || len(jobs) == 1:
		return report.Jobs(w, jobs, !r.OmitRows)
	}
	return report.Summary(w, jobs, r.omitted, r.All)
}
