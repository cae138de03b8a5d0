package analyze

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"

	"fabricbench/collector/benchmark/plugin"
	"fabricbench/collector/benchmark/registry"
	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/hang"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
)

// Rules say what a log's lines mean. A nil *Rules is the built-in ones.
type Rules struct {
	version string // changes with readerVersion and with the site's files and plug-ins
	plugins []*plugin.Plugin
	// compiled is put off, because a collection that finds nothing new needs no rule.
	compiled func() *compiledRules
}

type compiledRules struct {
	*diagnose.Table
	version string
	formats *parse.Formats
}

// BuiltInRules are those of a site that has none of its own.
var BuiltInRules = newRules(strconv.Itoa(readerVersion), nil, func() *diagnose.Table {
	table, err := diagnose.NewTable()
	if err != nil {
		panic(err) // no test passes with a fault in the embedded file
	}
	return table
})

func newRules(version string, plugins []*plugin.Plugin, table func() *diagnose.Table) *Rules {
	return &Rules{version, plugins, sync.OnceValue(func() *compiledRules {
		rules := &compiledRules{Table: table(), version: version, formats: registry.Formats(plugins)}
		rules.AddWords(&rules.formats.Keywords)
		rules.formats.Keywords.Add(watchdogWord, hang.Keywords...)
		return rules
	})}
}

// LoadRules puts the rules of a site's files before the built-in ones, and its plug-ins' formats likewise.
func LoadRules(plugins []*plugin.Plugin, paths ...string) (*Rules, error) {
	if len(paths)+len(plugins) == 0 {
		return BuiltInRules, nil
	}
	var files []diagnose.RuleFile
	content := sha256.New()
	if err := json.NewEncoder(content).Encode(plugins); err != nil {
		return nil, err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		content.Write(text)
		files = append(files, diagnose.RuleFile{Name: path, Text: text})
	}
	table, err := diagnose.NewTable(files...)
	if err != nil {
		return nil, err
	}
	version := fmt.Sprintf("%d+%x", readerVersion, content.Sum(nil)[:6])
	return newRules(version, plugins, func() *diagnose.Table { return table }), nil
}

func (r *Rules) orBuiltIn() *Rules {
	if r == nil {
		return BuiltInRules
	}
	return r
}

// Causes lists what can be diagnosed, from a log or from a probe, by code.
func (r *Rules) Causes() []result.Cause { return r.orBuiltIn().compiled().Causes() }

// HasDocument reports whether the start of a JSON file is that of a benchmark's output.
func (r *Rules) HasDocument(start string) bool {
	return r.orBuiltIn().compiled().formats.HasDocument(start)
}

// Version changes whenever the same log could give another job.
func (r *Rules) Version() string { return r.orBuiltIn().version }

// HasPlugin reports whether the rules include the format of the plug-in with that name.
func (r *Rules) HasPlugin(name string) bool {
	return slices.ContainsFunc(r.orBuiltIn().plugins, func(p *plugin.Plugin) bool { return p.Name == name })
}
