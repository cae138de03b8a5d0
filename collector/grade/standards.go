package grade

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/judge"
	"fabricbench/collector/result"
	"fabricbench/collector/store"
	"fabricbench/collector/yamlfile"
)

// Standards are what jobs are judged by: a site's hardware, thresholds and plug-ins. A nil *Standards has none.
type Standards struct {
	site    judge.Site
	plugins []*plugin.Plugin
	blessed []judge.Summary // for a process that has no database
}

// SiteConfig is what Standards are made of. Any of it may be left out.
type SiteConfig struct {
	Thresholds, SlowBelow yamlfile.Node // of the configuration file
	Plugins               []*plugin.Plugin
	Hardware              result.Hardware // as configured
	// Supplied is what the user says of the logs at hand. A collection stores it with them.
	Supplied result.Supplied
}

// LoadStandards checks a site's configuration. An unknown supplied benchmark, or one that its log always names, gives
// a NameError.
func LoadStandards(config SiteConfig) (s *Standards, err error) {
	if name := config.Supplied.Benchmark; name != "" {
		if spec, _ := registry.FindTest(name, config.Plugins); spec == nil || spec.TestNoun == "" {
			return nil, result.NameError(fmt.Sprintf("--benchmark takes %s, or a plug-in's test, not %q",
				strings.Join(registry.NameableTests(), ", "), name))
		}
	}
	s = &Standards{site: judge.Site{Hardware: config.Hardware, Supplied: config.Supplied}, plugins: config.Plugins}
	if s.site.SlowBelow, err = judge.ReadSlowBelow(config.SlowBelow); err != nil {
		return nil, err
	}
	s.site.Thresholds, err = judge.ReadThresholds(config.Thresholds, config.Plugins)
	return s, err
}

// packedStandards is the form in which a compute node, which opens no database, gets the standards.
type packedStandards struct {
	Site    judge.Site
	Blessed []judge.Summary
}

// Pack returns the standards and the blessed jobs of a database, which may be nil, as JSON.
func (s *Standards) Pack(ctx context.Context, db *store.Store) ([]byte, error) {
	blessed, err := db.Blessed(ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(packedStandards{s.orEmpty().site, blessed})
}

// UnpackStandards reads what Pack has written.
func UnpackStandards(text []byte) (*Standards, error) {
	var packed packedStandards
	if err := json.Unmarshal(text, &packed); err != nil {
		return nil, err
	}
	return &Standards{site: packed.Site, blessed: packed.Blessed}, nil
}

// SlowBelow returns the percentage of a reference below which a run is slow, or 0 if the site has set none.
func (s *Standards) SlowBelow() float64 { return s.orEmpty().site.SlowBelow }

// Threshold is one of the site's thresholds: its file and line, and as much of a shape as it names.
type Threshold struct {
	Source string
	Shape  result.Shape
}

// Thresholds lists the site's thresholds.
func (s *Standards) Thresholds() (all []Threshold) {
	for _, t := range s.orEmpty().site.Thresholds {
		shape := result.Shape{
			Benchmark: t.Benchmarks[0], Nodes: t.Nodes, Ranks: t.Ranks,
			Algorithm: strings.Join(t.Algorithms, ""), PerRail: t.PerRail, Variant: t.Variant,
		}
		all = append(all, Threshold{t.Source, shape})
	}
	return all
}

// HasLatencyThreshold reports whether one of the site's thresholds is for the time of a small message.
func (s *Standards) HasLatencyThreshold() bool {
	for _, t := range s.orEmpty().site.Thresholds {
		spec, _ := registry.FindTest(t.Benchmarks[0], s.plugins)
		if spec != nil && spec.Metric(t.Samples[0].Metric).IsThresholdOnly() {
			return true
		}
	}
	return false
}

func (s *Standards) orEmpty() *Standards {
	if s == nil {
		return &Standards{}
	}
	return s
}

// Site returns the standards as the judge takes them.
func (s *Standards) Site() judge.Site { return s.orEmpty().site }

// Blessed returns the blessed jobs that came with packed standards.
func (s *Standards) Blessed() []judge.Summary { return s.orEmpty().blessed }

// Plugins returns the site's plug-ins.
func (s *Standards) Plugins() []*plugin.Plugin { return s.orEmpty().plugins }
