package result

// Run is one invocation of a benchmark program.
type Run struct {
	Tool      string `json:"tool"`
	Benchmark string `json:"benchmark,omitempty"`
	Line      int    `json:"line"` // where it starts in the log
	Ranks     int    `json:"ranks,omitempty"`
	Nodes     int    `json:"nodes,omitempty"`
	Complete  bool   `json:"complete"` // the program printed its footer
	Rows      int    `json:"rows"`
	// Wrong counts wrong elements over all rows and placements. It is nil where nothing was
	// checked, and where an old release reports a failure without a count.
	Wrong       *int64             `json:"wrong"`
	OutOfBounds *int64             `json:"out_of_bounds,omitempty"` // the footer's figure; not the sum of Wrong
	Metrics     map[string]float64 `json:"metrics"`
	Versions    map[string]string  `json:"versions,omitempty"`
	Options     map[string]string  `json:"options,omitempty"` // as the program printed them
	Devices     []Device           `json:"devices,omitempty"`
	Table       []Row              `json:"table,omitempty"`
}

// Keys of Run.Metrics.
const (
	PeakBusBW = "peak_busbw_GBps" // the largest of both placements
	AvgBusBW  = "avg_busbw_GBps"  // the footer's; it depends on the range of sizes, so never judge by it
)

// Device says where a rank ran.
type Device struct {
	Rank  int    `json:"rank"`
	Group *int   `json:"group,omitempty"`
	PID   *int   `json:"pid,omitempty"`
	Host  string `json:"host"`
	Index int    `json:"device"`
	BusID string `json:"bus_id,omitempty"`
	GPU   string `json:"gpu,omitempty"`
}

// Row is one line of a collective's table. Sizes can repeat within a run.
type Row struct {
	Line       int        `json:"line"`
	SizeBytes  int64      `json:"size_bytes"`
	Count      int64      `json:"count"`
	Type       string     `json:"type"`
	Op         string     `json:"op,omitempty"`
	Root       *int       `json:"root,omitempty"`
	OutOfPlace *Placement `json:"out_of_place,omitempty"`
	InPlace    *Placement `json:"in_place,omitempty"`
}

// Placement is a row's measurement with separate buffers, or with one shared buffer.
type Placement struct {
	TimeUS    float64  `json:"time_us"`
	AlgBWGBps float64  `json:"algbw_GBps"`
	BusBWGBps float64  `json:"busbw_GBps"`
	Wrong     *int64   `json:"wrong"`               // nil where unchecked
	MaxError  *float64 `json:"max_error,omitempty"` // old releases print the largest deviation, not a count
}

// Placements returns those that the row has.
func (r Row) Placements() []*Placement {
	switch {
	case r.OutOfPlace == nil:
		return []*Placement{r.InPlace}
	case r.InPlace == nil:
		return []*Placement{r.OutOfPlace}
	}
	return []*Placement{r.OutOfPlace, r.InPlace}
}
