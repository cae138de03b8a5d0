// Package plugin reads the figures of a site's own benchmark, as the results block of its workload.yaml describes them.
package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark"
	"fabricbench/collector/internal/multimatch"
	"fabricbench/collector/internal/parse"
	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
	"fabricbench/collector/units"
	"fabricbench/collector/yamlfile"
)

// Block is a results block as it is written. docs/reference/configuration.md explains its keys.
type Block struct {
	Title  string
	Tables []struct {
		Header  string
		Columns []string
	}
	Lines   []string
	End     string
	Metrics []struct{ Name, Label, Unit, Better string }
}

// Plugin is a Block that has been checked.
type Plugin struct {
	Name  string // the workload's, and that of its runs' tool
	Block Block

	metrics    []result.Metric
	title, end *regexp.Regexp // nil if not given
	headers    []*regexp.Regexp
	lines      []*regexp.Regexp
	keywords   []string // one for each pattern
}

// skippedColumn stands for a column that is not read.
const skippedColumn = "-"

var figureName = textutil.LazyRegexp(`^[A-Za-z]\w{0,63}$`)

// Compile checks a workload's block. Its errors start with the place of the key that is at fault.
func Compile(name string, block Block, places yamlfile.Places) (*Plugin, error) {
	c := compiler{Plugin: &Plugin{Name: name, Block: block}, places: places}
	if len(block.Tables)+len(block.Lines) == 0 {
		c.fail("", errors.New("results needs tables or lines, to say where the figures are printed"))
	}
	if block.Title != "" {
		c.title = c.pattern("title", block.Title)
	}
	if block.End != "" {
		c.end = c.pattern("end", block.End)
	}
	for i, table := range block.Tables {
		key := "tables." + strconv.Itoa(i)
		c.headers = append(c.headers, c.pattern(key+".header", table.Header))
		isSkipped := func(column string) bool { return column == skippedColumn }
		c.addLayout(key+".columns", slices.DeleteFunc(slices.Clone(table.Columns), isSkipped))
	}
	for i, line := range block.Lines {
		key := "lines." + strconv.Itoa(i)
		pattern := c.pattern(key, line)
		c.lines = append(c.lines, pattern)
		isUnnamed := func(group string) bool { return group == "" }
		c.addLayout(key, slices.DeleteFunc(slices.Clone(pattern.SubexpNames()), isUnnamed))
	}
	if len(block.Metrics) == 0 {
		c.fail("", errors.New("results needs metrics, the figures to judge, as in `metrics: [{name: latency_us}]`"))
	}
	for i := range block.Metrics {
		c.addMetric(i)
	}
	return c.Plugin, c.err
}

// compiler keeps the first error.
type compiler struct {
	*Plugin
	places  yamlfile.Places
	layouts [][]string // the figures of each table and line
	err     error
}

func (c *compiler) fail(key string, err error) {
	c.err = cmp.Or(c.err, c.places.ErrorAt("results."+key, err))
}

// pattern compiles a pattern, and finds the keyword by which its lines are picked out of a log.
func (c *compiler) pattern(key, text string) *regexp.Regexp {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		c.fail(key, fmt.Errorf("%w; a pattern takes Go's RE2 syntax, best written in 'single quotes'", err))
		return regexp.MustCompile("")
	}
	keyword := longestLiteral(parsed)
	if len(keyword) < multimatch.MinLength {
		c.fail(key, fmt.Errorf("the pattern %q is too loose: it needs %d fixed characters in a row, without (?i)",
			text, multimatch.MinLength))
	}
	c.keywords = append(c.keywords, keyword)
	return regexp.MustCompile(text)
}

// longestLiteral returns the longest text that every match of a pattern holds.
func longestLiteral(pattern *syntax.Regexp) (longest string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		if pattern.Flags&syntax.FoldCase == 0 {
			return string(pattern.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range pattern.Sub {
			if literal := longestLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

func (c *compiler) addLayout(key string, figures []string) {
	if len(figures) == 0 || len(figures) > parse.MaxColumns {
		c.fail(key, fmt.Errorf("name 1 to %d figures: as a table's columns, or in a line as (?P<time_us>\\S+)",
			parse.MaxColumns))
	}
	for i, figure := range figures {
		if !figureName().MatchString(figure) {
			c.fail(key, fmt.Errorf("%q is not a figure's name: use letters, digits and _", figure))
		} else if slices.Contains(figures[:i], figure) {
			c.fail(key, fmt.Errorf("%s is there twice; keep one", figure))
		}
	}
	c.layouts = append(c.layouts, figures)
}

func (c *compiler) addMetric(i int) {
	written := c.Block.Metrics[i]
	key, unit := "metrics."+cmp.Or(written.Name, strconv.Itoa(i)), units.Of(written.Name)
	metric := result.Metric{
		Name:          written.Name,
		Label:         textutil.Printable(cmp.Or(written.Label, labelOf(written.Name))),
		Unit:          textutil.Printable(cmp.Or(unit.Symbol, written.Unit)),
		LowerIsBetter: written.Better == "lower" || written.Better == "" && unit.Quantity == units.Time,
	}
	var withSize, withoutSize bool
	for _, figures := range c.layouts {
		if hasSize := slices.Contains(figures, benchmark.SizeColumn); slices.Contains(figures, metric.Name) {
			withSize, withoutSize = withSize || hasSize, withoutSize || !hasSize
		}
	}
	switch {
	case !withSize && !withoutSize || metric.Name == benchmark.SizeColumn:
		c.fail(key, fmt.Errorf("no table or line has a measurement called %q", metric.Name))
	case withSize && withoutSize:
		c.fail(key, fmt.Errorf("%s is printed both with a size and without; give the two different names", metric.Name))
	case written.Better != "" && written.Better != "lower" && written.Better != "higher":
		c.fail(key+".better", fmt.Errorf("better takes higher or lower, not %q", written.Better))
	case unit.Symbol == "" && (written.Unit == "" || written.Better == ""):
		c.fail(key, fmt.Errorf("give %s both unit and better, or end its name in %s",
			metric.Name, textutil.Either(units.Suffixes())))
	case written.Unit != "" && written.Unit != metric.Unit:
		c.fail(key+".unit", fmt.Errorf("the name says %s; rename the figure, or remove unit", unit.Symbol))
	}
	metric.BySize = withSize
	c.metrics = append(c.metrics, metric)
}

// labelOf turns min_latency_us into "min latency".
func labelOf(figure string) string {
	return strings.ReplaceAll(strings.TrimSuffix(figure, units.Of(figure).Suffix), "_", " ")
}

// Spec describes the plug-in's runs.
func (p *Plugin) Spec() *benchmark.Spec { return SpecOf(p.Name, p.metrics) }
