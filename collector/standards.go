package collector

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/internal/report"
	"fabricbench/collector/internal/store"
	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// judgeVersion is part of what stored verdicts were given by. Raise it when the same jobs would get others.
const judgeVersion = 2

// Standards are what a site says of its cluster, and asks of it. A nil *Standards says and asks nothing.
type Standards struct {
	site   verdict.Site
	source standardsSource
}

// standardsSource is what Standards are made of.
type standardsSource struct {
	Supplied   Supplied
	ConfigPath string
	ConfigText []byte
	Blessed    []verdict.Brief // for a process that has no database
}

// Supplied stands in for what a log does not say.
type Supplied struct {
	Hardware   result.Hardware
	Nodes      int
	Collective string
}

// LoadStandards reads the thresholds of a configuration file, of which there is none if the path is empty.
// It refuses a supplied collective that it does not know.
func LoadStandards(configPath string, supplied Supplied) (*Standards, error) {
	if all := verdict.Collectives; supplied.Collective != "" && !slices.Contains(all, supplied.Collective) {
		return nil, NameError(fmt.Sprintf("--benchmark takes %s or %s, not %q", strings.Join(all[:len(all)-1], ", "), all[len(all)-1], supplied.Collective))
	}
	source := standardsSource{Supplied: supplied, ConfigPath: configPath}
	if configPath != "" {
		var err error
		if source.ConfigText, err = os.ReadFile(configPath); err != nil {
			return nil, err
		}
	}
	return source.standards()
}

func (from standardsSource) standards() (*Standards, error) {
	s := &Standards{verdict.Site{Hardware: from.Supplied.Hardware, Nodes: from.Supplied.Nodes, Benchmark: from.Supplied.Collective}, from}
	if from.ConfigPath == "" {
		return s, nil
	}
	return s, s.site.ReadThresholds(from.ConfigPath, from.ConfigText)
}

// Pack returns the standards and the blessed jobs of a database, which may be nil, as JSON. It is for a compute
// node, which opens no database, and holds the whole configuration file.
func (s *Standards) Pack(ctx context.Context, db *Database) (packed []byte, err error) {
	source := s.orEmpty().source
	if source.Blessed, err = db.blessed(ctx); err != nil {
		return nil, err
	}
	return json.Marshal(source)
}

// UnpackStandards reads what Pack has written.
func UnpackStandards(packed []byte) (*Standards, error) {
	var source standardsSource
	if err := json.Unmarshal(packed, &source); err != nil {
		return nil, err
	}
	return source.standards()
}

// SlowBelow is the site's mark, in percent of a reference, or 0 if it has set none.
func (s *Standards) SlowBelow() float64 { return s.orEmpty().site.SlowBelow }

// Threshold is one of the site's: where it stands, and the shape that it asks for, as far as it names one.
type Threshold struct {
	Source string
	Shape  result.Shape
}

// Thresholds lists the site's thresholds.
func (s *Standards) Thresholds() (all []Threshold) {
	for _, t := range s.orEmpty().site.Thresholds {
		shape := result.Shape{Benchmark: t.Benchmarks[0], Nodes: t.Nodes, Ranks: t.Ranks, PerRail: t.PerRail, Variant: t.Variant}
		shape.Algorithm = strings.Join(t.Algorithms, "")
		all = append(all, Threshold{t.Source, shape})
	}
	return all
}

// Explain says in a sentence what a run's verdict rests on.
func Explain(j *result.Judgement) string { return report.Answer(j) }

func (s *Standards) orEmpty() *Standards {
	if s == nil {
		return &Standards{}
	}
	return s
}

func (d *Database) grade(ctx context.Context, standards *Standards) error {
	described, _ := json.Marshal(standards.orEmpty().site) // it holds nothing that can fail
	return d.store.Grade(ctx, standards.orEmpty().site, fmt.Sprintf("%d+%x", judgeVersion, sha256.Sum256(described)))
}

// Bless makes jobs the baselines for runs of their shapes. It refuses one that went wrong or has no figures.
func (d *Database) Bless(ctx context.Context, jobs []result.Job, standards *Standards) error {
	var briefs []verdict.Brief
	for i := range jobs {
		brief, err := verdict.ForBlessing(&jobs[i], standards.orEmpty().site)
		if err != nil {
			return NameError(fmt.Sprintf("%s %s, so it cannot be a baseline", jobs[i].Log, err))
		}
		briefs = append(briefs, brief)
	}
	if err := d.store.Bless(ctx, briefs, nil); err != nil {
		return err
	}
	return d.grade(ctx, standards)
}

// Unbless takes the blessing from the jobs of an id, or of a log's name or path. They need not be in the database any more.
func (d *Database) Unbless(ctx context.Context, name string, standards *Standards) error {
	blessed, err := d.blessed(ctx)
	if err != nil {
		return err
	}
	var paths []string
	wanted := newName(name)
	for _, job := range blessed {
		if wanted.fits(&job) {
			paths = append(paths, job.Path)
		}
	}
	if paths == nil {
		return NameError(filepath.Base(name) + " is not blessed; `fabricbench list baselines` shows the jobs that are")
	}
	if err := d.store.Bless(ctx, nil, paths); err != nil {
		return err
	}
	return d.grade(ctx, standards)
}

func (d *Database) blessed(ctx context.Context) (jobs []verdict.Brief, err error) {
	if d != nil {
		_, err = d.store.Load(ctx, func(_, blessed []verdict.Brief) store.Choice {
			jobs = blessed
			return store.Choice{}
		})
	}
	return jobs, err
}

// WriteBaselines lists the site's thresholds, the blessed jobs of a database, which may be nil, and the published figures.
func WriteBaselines(ctx context.Context, w io.Writer, db *Database, standards *Standards) error {
	blessed, err := db.blessed(ctx)
	if err != nil {
		return err
	}
	site := standards.orEmpty().site
	return report.Baselines(w, slices.Concat(site.Thresholds, verdict.NewJudge(site, blessed).Blessed(), verdict.Published()))
}
