package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/result"
)

const defaultSlowBelow = 90

// Site is what a site says of its cluster, and asks of it.
type Site struct {
	result.Hardware
	// These are of runs whose logs do not say.
	Nodes     int
	Benchmark string

	Thresholds []Reference
	SlowBelow  float64 // percent of a measured reference
}

// Judge judges jobs one after the other, each against those before it.
type Judge struct {
	site      Site
	blessed   []blessing
	classes   map[string]*class // by a sample's setting
	histories map[setting]*history
	sample    sample
}

type blessing struct {
	setting
	reference Reference
}

// class is the runs that have one setting.
type class struct {
	setting
	exercised, assumed string
	own                []*Reference
	// outside has one list of references; or where the fabric is unknown, one for each that is likely.
	outside        [][]*Reference
	otherThreshold bool     // the site has one for the benchmark, but not for this shape
	history        *history // nil if too little is known to tell which runs are alike
}

// NewJudge takes the blessed jobs in the order of their blessing.
func NewJudge(site Site, blessed []Brief) *Judge {
	site.SlowBelow = cmp.Or(site.SlowBelow, defaultSlowBelow)
	j := &Judge{site: site, classes: map[string]*class{}, histories: map[setting]*history{}}
	for _, job := range slices.Backward(blessed) {
		for line := range strings.Lines(job.Samples) {
			j.sample.parse(line)
			name := fmt.Sprintf("blessed job %s of %s", cmp.Or(job.ID, job.Path[strings.LastIndexByte(job.Path, '/')+1:]), job.Date.Format(time.DateOnly))
			reference := Reference{Basis: result.Blessed, Name: name, Source: job.Path, Points: slices.Clone(j.sample.points)}
			j.blessed = append(j.blessed, blessing{parseSetting(j.sample.setting, Site{}), reference})
		}
	}
	return j
}

// InOrder sorts jobs as a Judge must meet them.
func InOrder(jobs []Brief) {
	slices.SortFunc(jobs, func(a, b Brief) int {
		if order := a.Date.Compare(b.Date); order != 0 {
			return order
		}
		return result.CompareNaturally(a.Path, b.Path)
	})
}

func (j *Judge) classOf(text string) *class {
	if known := j.classes[text]; known != nil {
		return known
	}
	c := &class{setting: parseSetting(text, j.site)}
	j.classes[text] = c
	if c.exercised = exercised(c.Shape, c.Hardware.GPUsPerNode); c.fellBack() {
		c.exercised = "TCP between the nodes; it proves no RDMA NIC"
	}
	for i := range j.site.Thresholds {
		if j.site.Thresholds[i].to(&c.setting) {
			c.own = append(c.own, &j.site.Thresholds[i])
		}
	}
	c.otherThreshold = c.own == nil && slices.ContainsFunc(j.site.Thresholds, func(r Reference) bool { return r.Benchmarks[0] == c.Benchmark })
	if i := slices.IndexFunc(j.blessed, func(b blessing) bool { return b.standsFor(&c.setting) }); i >= 0 {
		c.own = append(c.own, &j.blessed[i].reference)
	}
	fabrics := []string{c.Fabric}
	if c.Fabric == "" && c.Nodes > 1 {
		fabrics = []string{infiniband, efa}
	} else if c.Fabric == nvlink && c.Hardware.MultiNodeNVLink == nil && c.Nodes < rackNodes { // they may stand in several racks
		fabrics = []string{nvlink, infiniband}
	}
	for _, fabric := range fabrics {
		supposed := c.setting
		supposed.Fabric = fabric
		c.outside = append(c.outside, supposed.outside())
	}
	c.assumed = c.assumptions()
	if c.Benchmark != "" && c.Ranks > 1 && (c.GPU != "" || c.Cluster != "" || c.Tool == result.Perftest) {
		key := setting{Shape: c.Shape, Cluster: c.Cluster, Simulated: c.Simulated}
		if j.histories[key] == nil {
			j.histories[key] = &history{}
		}
		c.history = j.histories[key]
	}
	return c
}

// standsFor lets a job that names its cluster and fabric be the baseline of a log that does not, and the reverse.
func (b *blessing) standsFor(s *setting) bool {
	shape := s.Shape
	if s.Tool != result.Perftest && b.Cluster != "" && b.Cluster == s.Cluster && b.GPU == "" {
		shape.GPU = "" // its cluster has since been given a profile
	}
	if agree(b.Fabric, s.Fabric) && b.Fabric != tcp && s.Fabric != tcp {
		shape.Fabric = b.Fabric
	}
	return shape == b.Shape && b.Simulated == s.Simulated && agree(b.Cluster, s.Cluster)
}

func agree(a, b string) bool { return a == b || a == "" || b == "" }

// Judged is the judgement of one of a job's runs.
type Judged struct {
	Run     int // its index
	Cluster string
	result.Judgement
}

// Job returns a job's verdict and the judgements of its complete runs. withCurves asks for what a chart needs.
func (j *Judge) Job(job *Brief, withCurves bool) (verdict result.Verdict, runs []Judged) {
	for line := range strings.Lines(job.Samples) {
		j.sample.parse(line)
		c := j.classOf(j.sample.setting)
		run := Judged{j.sample.run, c.Cluster, c.judge(&j.sample, j.site.SlowBelow, withCurves)}
		verdict, runs = Worse(verdict, run.Verdict), append(runs, run)
	}
	if job.Verdict != result.Unjudged || verdict == "" {
		return job.Verdict, runs
	}
	// Only now, since the runs of one job are not each other's past.
	i := 0
	for line := range strings.Lines(job.Samples) {
		if len(runs) > 1 {
			j.sample.parse(line)
		}
		if c := j.classOf(j.sample.setting); c.history != nil && runs[i].Verdict != result.Slow && !c.fellBack() {
			c.history.add(j.sample.points)
		}
		i++
	}
	return verdict, runs
}

func (c *class) judge(s *sample, slowBelow float64, withCurves bool) result.Judgement {
	j := result.Judgement{Verdict: result.Unjudged, Shape: c.Shape, Exercised: c.exercised, FellBack: c.fellBack()}
	if c.Ranks == 1 || len(s.points) == 0 {
		j.Reason = "the run has no figure that measures a link"
		return j
	}
	main := s.points[0]
	if main.Figure == result.BusBW {
		main = s.points[len(s.points)-1]
	}
	j.Figure, j.SizeBytes, j.Value = main.Figure, main.SizeBytes, main.Value
	var missed *Reference
	for _, reference := range c.own {
		n := len(j.Checks)
		if j.Checks = reference.check(j.Checks, s.points, slowBelow, withCurves); len(j.Checks) == n && reference.Basis == result.Threshold {
			missed = reference
		}
	}
	sitesWord := len(j.Checks) > 0
	if !sitesWord {
		j.Checks, j.Reason = c.checkOutside(s.points, slowBelow, withCurves)
		if len(j.Checks) > 0 {
			j.Assumed = c.assumed
		}
		j.Checks = c.history.check(j.Checks, s.points, slowBelow, withCurves)
	}
	if len(s.collapse) == 2 && !c.siteSpeaksOf(main.Figure, s.collapse[1].SizeBytes) {
		from, to := s.collapse[0], s.collapse[1]
		fall := checkOf(Point{main.Figure, to.SizeBytes, to.Value}, from.Value, 100*collapseShare)
		fall.Basis, fall.Name = result.OwnCurve, "what the run reached at "+Size(from.SizeBytes)
		j.Checks = append(j.Checks, fall)
	}
	if missed != nil {
		j.Reason = whyNotCovered(missed)
	}
	slices.SortStableFunc(j.Checks, decidesFirst)

	_, isKnownGPU := models[c.GPU]
	switch {
	case c.fellBack() && (isKnownGPU || c.Fabric != ""):
		j.Verdict, j.Reason = result.Slow, "NCCL fell back to TCP sockets"
	case len(j.Checks) > 0 && j.Checks[0].IsSlow():
		j.Verdict, j.Reason = result.Slow, ""
	case j.Reason != "": // its history alone would let a cluster pass that has always been slow
	case len(j.Checks) > 0:
		j.Verdict = result.Pass
	case !isJudgedSize(main):
		j.Reason = "its sizes are too small to show the bandwidth"
	case c.otherThreshold:
		j.Reason = "the site's thresholds are for other shapes, and " + whyNoReference(c.Shape)
	default:
		j.Reason = whyNoReference(c.Shape)
	}
	return j
}

// siteSpeaksOf reports whether a collective is held against one of the site's references at a size, its largest or not.
func (c *class) siteSpeaksOf(figure string, size int64) bool {
	return figure == result.BusBW && slices.ContainsFunc(c.own, func(r *Reference) bool {
		_, covered := r.at(figure, size)
		return covered && !r.lastOnly && (size >= plateauSize || r.Basis == result.Threshold)
	})
}

// checkOutside also says why a reference that exists for the shape could not be used.
func (c *class) checkOutside(points []Point, slowBelow float64, withCurves bool) (checks []result.Check, obstacle string) {
	for i, references := range c.outside {
		var found []result.Check
		var missed *Reference
		for _, reference := range references {
			if found = reference.check(nil, points, slowBelow, withCurves); found != nil && (!reference.loose || found[0].IsSlow()) {
				break
			}
			if found = nil; !reference.loose {
				missed = reference
			}
		}
		switch {
		case i > 0 && c.Fabric == nvlink && slices.ContainsFunc(checks, result.Check.IsSlow) && !slices.ContainsFunc(found, result.Check.IsSlow):
			return nil, "the verdict depends on whether NVLink joins all the nodes; give --profile or --multi-node-nvlink"
		case i > 0 && c.Fabric != nvlink && ((found == nil) != (checks == nil) || slices.ContainsFunc(found, result.Check.IsSlow) != slices.ContainsFunc(checks, result.Check.IsSlow)):
			return nil, "the verdict depends on the fabric, which the log does not name; give --profile or --fabric"
		case i > 0:
		case found == nil && missed != nil:
			obstacle = whyNotCovered(missed)
		case found != nil && isPastBelief(found[0]):
			checks, obstacle = found, "that is more than this hardware can do, so the profile or the shape is not this run's"
		default:
			checks = found
		}
	}
	return checks, obstacle
}

// isPastBelief leaves a collective room for switches that reduce, which doubles its busbw.
func isPastBelief(check result.Check) bool {
	return check.Figure == result.BusBW && check.Percent > 250 || check.Figure == result.PeakBW && check.Percent > 120
}

func whyNotCovered(r *Reference) string {
	if size := r.Points[0].SizeBytes; size > 0 {
		return fmt.Sprintf("its sizes end below %s, from where %s holds", Size(size), r.Name)
	}
	return fmt.Sprintf("it lacks %s, the figure of %s", r.Points[0].Figure, r.Name)
}

var bases = []result.Basis{result.Threshold, result.Blessed, result.Published, result.Ceiling, result.History, result.OwnCurve}

func decidesFirst(a, b result.Check) int {
	if a.IsSlow() != b.IsSlow() {
		return cmp.Compare(a.Percent-a.SlowBelow, b.Percent-b.SlowBelow)
	}
	return cmp.Or(slices.Index(bases, a.Basis)-slices.Index(bases, b.Basis), cmp.Compare(a.Percent, b.Percent))
}

// Blessed returns the references that the blessed jobs make, the newest first.
func (j *Judge) Blessed() (references []Reference) {
	for _, b := range j.blessed {
		b.reference.Applies = Applies{
			Benchmarks: []string{b.Benchmark}, GPUs: []string{b.GPU}, Fabrics: words(b.Fabric), Algorithms: words(b.Algorithm),
			Nodes: b.Nodes, Ranks: b.Ranks, PerRail: b.PerRail, Variant: b.Variant, Device: b.Device, Cluster: b.Cluster,
		}
		references = append(references, b.reference)
	}
	return references
}
