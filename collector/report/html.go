package report

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	"fabricbench/collector/internal/compare"
	"fabricbench/collector/result"
)

var (
	//go:embed html/*.tmpl
	pageTemplates embed.FS
	//go:embed html/page.css
	pageStyle string
	//go:embed html/page.js
	pageScript string
)

// htmlPage is what the templates see.
type htmlPage struct {
	Title, Subtitle, Version string
	Simulated                bool
	Style                    template.CSS
	Script                   template.JS
	ScriptHash               string

	overview
	Worst      result.Verdict
	Trends     []drawing
	Comparison *comparisonView
}

// writeHTML writes one page that needs no other file. The others are jobs that appear only in its history charts.
func writeHTML(w io.Writer, jobs, others []result.Job, counts verdictCounts, all bool, version string) error {
	p := htmlPage{
		Title:    "Fabric report",
		Version:  version,
		overview: overviewOf(jobs, counts, all),
		Worst:    counts.worst(),
		Trends:   draw(append(scalingCharts(jobs), historyCharts(jobs, others)...)),
	}
	if counts.Jobs == 1 && len(p.InFull) == 1 {
		if sweep := p.InFull[0].Sweep; sweep != nil && sweep.Criteria != nil {
			p.Title = sweep.Criteria.Title
		}
	}
	var about []string
	for i := range jobs {
		if jobs[i].Cluster != "" && !slices.Contains(about, jobs[i].Cluster) {
			about = append(about, jobs[i].Cluster)
		}
	}
	if order := byDate(jobs); len(jobs) > 0 {
		day := func(i int) string { return jobs[order[i]].Date().Local().Format("2 January 2006") }
		days := slices.Compact([]string{day(0), day(len(order) - 1)})
		about = append(about[:min(len(about), 4)], strings.Join(days, " to "))
	}
	p.Subtitle = strings.Join(about, " · ")
	p.Simulated = p.Counts.Simulated > 0
	return p.write(w, all)
}

func writeComparisonHTML(w io.Writer, c *compare.Comparison, version string) error {
	p := htmlPage{
		Title:      "Fabric comparison",
		Subtitle:   c.A.Name + " against " + c.B.Name,
		Version:    version,
		Simulated:  c.A.Simulated || c.B.Simulated,
		Comparison: new(viewOfComparison(c)),
	}
	return p.write(w, false)
}

func (p *htmlPage) write(w io.Writer, all bool) error {
	p.Style = template.CSS(pageStyle)
	p.Script = template.JS(pageScript)
	p.ScriptHash = scriptHash(pageScript)
	parsed, err := template.New("page.tmpl").Funcs(template.FuncMap{
		"runCharts":    func(run runView) []drawing { return draw(run.charts) },
		"matrixCharts": func(matrix matrixView) []drawing { return draw(matrix.charts) },
		"pairCharts":   func(pair pairView) []drawing { return draw(pair.charts) },
		"topology":     func(job jobView) topologyView { return topologyOf(job.Job, all) },
		"heatMap":      func(job jobView) []heatRow { return heatMapOf(job.Job.Sweep) },
		"columns":      func() []column { return summaryColumns },
		"verdicts":     func() []result.Verdict { return result.WorstFirst },
		"noFrames":     func() string { return noFrames },
		"sign":         signOf,
		"spans":        func(text string) []string { return strings.Split(text, "`") },
		"odd":          func(i int) bool { return i%2 == 1 },
		"plus":         func(a, b float64) float64 { return a + b },
		"least":        math.Min,
		"gap":          func(a, b float64) float64 { return math.Round(10*math.Abs(a-b)) / 10 },
		"columnTitle":  htmlColumnTitle,
		"firstCores":   func(cores []string) []string { return cores[:min(len(cores), 4)] },
	}).ParseFS(pageTemplates, "html/*.tmpl")
	if err != nil {
		return err
	}
	return executePage(w, parsed, p)
}

// scriptHash returns the hash by which a page's policy allows its script.
func scriptHash(script string) string {
	hash := sha256.Sum256([]byte(script))
	return base64.StdEncoding.EncodeToString(hash[:])
}

func executePage(w io.Writer, page *template.Template, data any) error {
	var text strings.Builder
	if err := page.Execute(&text, data); err != nil {
		return err
	}
	// The templates escape markup. What is left could still control a terminal, or reverse the direction of a line.
	out := bufio.NewWriter(w)
	for _, r := range text.String() {
		isControl := unicode.IsControl(r) && r != '\n' && r != '\t'
		if isControl || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			r = unicode.ReplacementChar
		}
		_, _ = out.WriteRune(r) // Flush has the error
	}
	return out.Flush()
}

// signOf returns the symbol for a verdict, a severity or an outcome, so that none is shown by colour alone.
func signOf(word string) string {
	return map[string]string{
		"pass": "✓", "faster": "▲", "slow": "▼", "slower": "▼", "failed": "✕", "wrong-data": "✕", "error": "✕",
		"incomplete": "…", "unjudged": "?", "warning": "!", "info": "i", "untested": "–",
	}[word]
}

// htmlColumnTitle turns a column's title from a terminal's capitals into ordinary spelling.
func htmlColumnTitle(title string) string {
	title = strings.TrimSpace(title)
	switch {
	case title == "OF REF":
		return "Of reference"
	case title == "SLOWEST GPU":
		return "Slowest GPU"
	case title == "" || title != strings.ToUpper(title):
		return strings.Replace(title, " us", " µs", 1)
	}
	return title[:1] + strings.ToLower(title[1:])
}
