package result

// Judgement is how the figures of a complete run compare with what is expected of it.
type Judgement struct {
	Verdict Verdict `json:"verdict"` // Slow, Unjudged or Pass
	Shape   Shape   `json:"shape"`
	// FellBack is set if NCCL went over TCP, and not over the fabric of the shape.
	FellBack bool `json:"fell_back,omitempty"`
	// NVLinkDomains is how many of them the run's nodes are in, whether it used NVLink between nodes or not.
	NVLinkDomains int `json:"nvlink_domains,omitempty"`
	// The run's main figure: a collective's at its largest size, or dispatch's.
	Figure    string  `json:"figure,omitempty"` // the name of a metric
	SizeBytes int64   `json:"size_bytes,omitempty"`
	Value     float64 `json:"value,omitempty"` // in the unit that Figure ends in
	Metric    *Metric `json:"-"`               // that Figure names
	// Figures has the value of each of the run's metrics at its main size.
	Figures []Figure `json:"-"`

	Exercised string  `json:"exercised,omitempty"` // what the figures say something about
	Assumed   string  `json:"assumed,omitempty"`   // what the reference takes for granted
	Reason    string  `json:"reason,omitempty"`    // for a verdict that the checks do not explain
	Checks    []Check `json:"checks,omitempty"`    // the one that decides first

	NotApplied []NotApplied `json:"not_applied,omitempty"`
}

// Figure is the value of a metric.
type Figure struct {
	Metric string
	Value  float64
}

// NotApplied is a site's threshold for a run's benchmark that is for another shape, and so does not apply to the run.
type NotApplied struct {
	Source string `json:"source"` // its file and line
	Key    string `json:"key"`    // the first of its keys that the run does not match
}

// Shape is what must be equal for two runs' figures to be alike. Where the log is silent it follows
// from the figures or comes from the profile; what is still unknown is zero.
type Shape struct {
	Tool      string `json:"tool"`
	Benchmark string `json:"benchmark,omitempty"`
	GPU       string `json:"gpu,omitempty"`
	// Fabric is that between nodes: as in Hardware, or nvlink, or NCCL's name for another.
	Fabric    string `json:"fabric,omitempty"`
	Nodes     int    `json:"nodes,omitempty"`
	Ranks     int    `json:"ranks,omitempty"`
	Algorithm string `json:"algorithm,omitempty"` // if one was forced
	PerRail   bool   `json:"per_rail,omitempty"`
	// Variant is whatever else departs from the way in which published figures are measured.
	Variant string `json:"variant,omitempty"`
	Device  string `json:"device,omitempty"` // perftest's
	// Setup is a detail such as the data type or perftest's queue pairs. Runs that differ in it have separate
	// histories and blessed jobs, and share published figures and thresholds.
	Setup string `json:"setup,omitempty"`
}

// Check is the comparison of one figure with one reference.
type Check struct {
	Basis     Basis   `json:"basis"`
	Name      string  `json:"name"` // of the reference
	Source    string  `json:"source,omitempty"`
	Figure    string  `json:"figure"`
	Metric    *Metric `json:"-"` // that Figure names
	SizeBytes int64   `json:"size_bytes,omitempty"`
	Value     float64 `json:"value"`
	Reference float64 `json:"reference"`
	// Percent is the speed as a share of the reference's, so for a time it is Reference over Value.
	Percent   float64 `json:"percent"`
	SlowBelow float64 `json:"slow_below_percent"`
	// Runs and Spread are set for History. The spread is a robust standard deviation, in percent of the median.
	Runs   int     `json:"runs,omitempty"`
	Spread float64 `json:"spread_percent,omitempty"`
	Curve  []Point `json:"curve,omitempty"` // the reference at each of the run's sizes that it covers
}

// IsSlow reports whether the figure falls short.
func (c Check) IsSlow() bool { return c.Percent < c.SlowBelow }

// Point is a figure at a size.
type Point struct {
	SizeBytes int64   `json:"size_bytes"`
	Value     float64 `json:"value"`
}

// Basis is a kind of reference.
type Basis string

// The bases. Where one of the first two applies, the next three are not consulted.
const (
	Threshold Basis = "threshold" // the site's
	Blessed   Basis = "blessed"   // a job that the site has chosen
	Published Basis = "published"
	Ceiling   Basis = "ceiling"
	History   Basis = "history"
	OwnCurve  Basis = "curve" // what the same run reached at a smaller size
	Peers     Basis = "peers" // the other GPUs of the same run
)
