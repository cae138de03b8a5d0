package collector

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"

	"fabricbench/collector/internal/diagnose"
	"fabricbench/collector/internal/inspect"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/internal/phrase"
	"fabricbench/collector/internal/verdict"
	"fabricbench/collector/result"
)

// Rules say what a log's lines mean. A nil *Rules is the built-in ones.
type Rules struct {
	version string // changes with readerVersion and with the site's files
	// compiled is put off, because a collection that finds nothing new needs no rule.
	compiled func() *compiledRules
}

type compiledRules struct {
	*diagnose.Table
	version string
	words   phrase.Set
}

var builtInRules = newRules(strconv.Itoa(readerVersion), func() *diagnose.Table {
	table, err := diagnose.NewTable(causesWithoutRules())
	if err != nil {
		panic(err) // no test passes with a fault in the embedded file
	}
	return table
})

// causesWithoutRules are found by code, and not by a line's wording. A site's rules may change them too.
func causesWithoutRules() []result.Cause {
	return slices.Concat(inspect.Causes(), verdict.Causes(), sweepCauses)
}

func newRules(version string, table func() *diagnose.Table) *Rules {
	return &Rules{version, sync.OnceValue(func() *compiledRules {
		rules := &compiledRules{Table: table(), version: version}
		parse.AddWords(&rules.words)
		rules.AddWords(&rules.words)
		return rules
	})}
}

// LoadRules puts the rules of a site's files before the built-in ones.
func LoadRules(paths ...string) (*Rules, error) {
	if len(paths) == 0 {
		return builtInRules, nil
	}
	var files []diagnose.RuleFile
	content := sha256.New()
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		content.Write(text)
		files = append(files, diagnose.RuleFile{Name: path, Text: text})
	}
	table, err := diagnose.NewTable(causesWithoutRules(), files...)
	if err != nil {
		return nil, err
	}
	return newRules(fmt.Sprintf("%d+%x", readerVersion, content.Sum(nil)[:6]), func() *diagnose.Table { return table }), nil
}

func (r *Rules) orBuiltIn() *Rules {
	if r == nil {
		return builtInRules
	}
	return r
}

// Causes lists what can be diagnosed, from a log or from a probe, by code.
func (r *Rules) Causes() []result.Cause { return r.orBuiltIn().compiled().Causes() }
