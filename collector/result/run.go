package result

import "strings"

// Run is one invocation of a benchmark program.
type Run struct {
	Tool      string `json:"tool"`
	Benchmark string `json:"benchmark,omitempty"`
	File      string `json:"file,omitempty"` // the job's separate error file, if the run is there
	Line      int    `json:"line"`           // where it starts
	// Attempt counts from 1 in a job that Slurm started more than once.
	Attempt  int  `json:"attempt,omitempty"`
	Ranks    int  `json:"ranks,omitempty"`
	Nodes    int  `json:"nodes,omitempty"`
	Complete bool `json:"complete"` // the program printed its last result
	Rows     int  `json:"rows"`     // of Table, Records or GPUs
	// Wrong counts wrong elements over all rows and placements. It is nil where nothing was
	// checked, and where an old release reports a failure without a count.
	Wrong       *int64             `json:"wrong"`
	OutOfBounds *int64             `json:"out_of_bounds,omitempty"` // the footer's figure; not the sum of Wrong
	Metrics     map[string]float64 `json:"metrics"`                 // each name ends in its unit
	Judgement   *Judgement         `json:"judgement,omitempty"`     // of a complete run of the last attempt
	Versions    map[string]string  `json:"versions,omitempty"`
	Options     map[string]string  `json:"options,omitempty"` // as the program printed them
	NCCL        *NCCL              `json:"nccl,omitempty"`
	Devices     []Device           `json:"devices,omitempty"`
	Table       []Row              `json:"table,omitempty"`       // of nccl-tests and rccl-tests
	Records     []Record           `json:"records,omitempty"`     // of the other tools
	GPUs        []GPUResult        `json:"gpu_results,omitempty"` // of the tools that test each GPU
	// Definitions are the metrics of a plug-in's run. They stay with it, so that it can be judged without the plug-in.
	Definitions []Metric `json:"definitions,omitempty"`
}

// Metric is a figure that a benchmark measures.
type Metric struct {
	Name          string `json:"name"`  // in JSON and in thresholds; it ends in the unit
	Label         string `json:"label"` // for a reader, such as "bus bandwidth"
	Unit          string `json:"unit"`  // likewise, such as GB/s
	LowerIsBetter bool   `json:"lower_is_better,omitempty"`
	BySize        bool   `json:"by_size,omitempty"` // a run has a value for each message size

	Wording Wording `json:"-"`
}

// Wording is how a sentence gives a metric's value.
type Wording int

// The wordings.
const (
	WithLabel Wording = iota // "dispatch in 226.00 us", for one of a run's several metrics
	WithSize                 // "467.28 GB/s at 8 GiB"
	Alone                    // "391.20 Gb/s", for the best of all sizes
)

// NCCL is what NCCL's INFO lines say about how the ranks communicate.
type NCCL struct {
	Networks []string `json:"networks,omitempty"` // such as IB or Socket; several, if the ranks differ
	Plugin   string   `json:"plugin,omitempty"`
	Provider string   `json:"provider,omitempty"` // libfabric's
	NICs     []string `json:"nics,omitempty"`     // of any rank, as in mlx5_0:1/IB
	// Hosts is the host list of those that printed the lines. It is set for a job, and not for a run.
	Hosts string `json:"hosts,omitempty"`
	// GPUDirectRDMA says whether any connection uses it or, where none is listed, any NIC can.
	GPUDirectRDMA  *bool `json:"gpudirect_rdma,omitempty"`
	NetConnections int   `json:"net_connections,omitempty"`
	GDRConnections int   `json:"gdr_connections,omitempty"` // those of them with GPUDirect RDMA
	// MNNVL says whether NCCL uses NVLink between nodes, and NVLinkDomains in how many domains it has found GPUs.
	MNNVL         *bool `json:"mnnvl,omitempty"`
	NVLinkDomains int   `json:"nvlink_domains,omitempty"`
	// Env has NCCL's variables. Values that differ among ranks are joined by " | ".
	Env map[string]string `json:"env,omitempty"`
}

// ProviderIsTCP reports whether libfabric has found nothing better than sockets.
func (n *NCCL) ProviderIsTCP() bool {
	return strings.HasPrefix(n.Provider, "tcp") || n.Provider == "sockets"
}

// Record is a line of results that is no collective's row.
type Record struct {
	Line   int                `json:"line"`
	Source string             `json:"source,omitempty"` // the launcher's label, which tells UCCL-EP's nodes apart
	Phase  string             `json:"phase,omitempty"`  // of UCCL-EP's tuning: dispatch_fp8, dispatch_bf16 or combine
	Values map[string]float64 `json:"values"`           // each name ends in its unit
}

// Device says where a rank ran.
type Device struct {
	Rank  int    `json:"rank"`
	Group *int   `json:"group,omitempty"`
	PID   *int   `json:"pid,omitempty"`
	Host  string `json:"host"`
	Index int    `json:"device"`           // among the GPUs that the rank sees
	BusID string `json:"bus_id,omitempty"` // as the program printed it, which is less than a PCI address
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
	case r.OutOfPlace == nil && r.InPlace == nil:
		return nil
	case r.OutOfPlace == nil:
		return []*Placement{r.InPlace}
	case r.InPlace == nil:
		return []*Placement{r.OutOfPlace}
	}
	return []*Placement{r.OutOfPlace, r.InPlace}
}
