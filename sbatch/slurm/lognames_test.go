package slurm

import (
	"errors"
	"strings"
	"testing"

	"fabricbench/sbatch"
	"fabricbench/templates"
)

func TestOnlyFilesThatJobsShareGetTheirIDs(t *testing.T) {
	t.Setenv("SBATCH_OUTPUT", "")
	t.Setenv("SBATCH_ERROR", "")
	for _, c := range []struct{ first, second, added string }{
		{"--output=a.out", "--output=./a.out", "--output=a-%j.out"},
		{"-ologs.d/a", "--out=logs.d/a", "--output=logs.d/a-%j"},
		{"--output=a --error=a", "--output=a", "--output=a-%j --error=a-%j"},
		{"-ea.err", "--output=a.err", "--error=a-%j.err"},
		{"--output=%N.out", "--output=%N.out", "--output=%N-%j.out"},
		{"--output=a%%j", "--output=a%%j", "--output=a%%j-%j"},
		{"--job-name=a --output=%x", "--job-name=a --output=%x", "--output=%x-%j"},
		{"--job-name=a --output=%x", "--job-name=b --output=%x", ""},
		{"--output=a --error=a", "--output=b", ""},
		{"--output=a -o%6j", "--output=a -o%6j", ""},
		{"--error=/dev/null", "--error=/dev/null", ""},
		{"--exclusive --overcommit", "--exclusive --overcommit", ""},
	} {
		jobs := []*templates.RenderedJob{
			{SbatchOptions: strings.Fields(c.first)}, {SbatchOptions: strings.Fields(c.second)},
		}
		notes, err := separateLogs(jobs)
		got, want := strings.Join(jobs[0].SbatchOptions, " "), strings.TrimSpace(c.first+" "+c.added)
		if got != want || err != nil || (notes == nil) != (c.added == "") {
			t.Errorf("beside %s: got %s, %q, %v; want %s", c.second, got, notes, err, want)
		}
	}
	literal := []string{`--output=a\%j`}
	_, err := separateLogs([]*templates.RenderedJob{{SbatchOptions: literal}, {SbatchOptions: literal}})
	if !errors.Is(err, sbatch.ErrRefused) {
		t.Errorf("a name that cannot take an id gave %v", err)
	}
}
