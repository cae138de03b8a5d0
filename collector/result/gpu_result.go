package result

import "strconv"

// GPUID names a GPU, or a whole node, as far as the log does.
type GPUID struct {
	Host string `json:"host,omitempty"`
	// Source and OutputLine tell apart the nodes that have no name: by the launcher's label, or else by the line at
	// which a node's output starts.
	Source     string `json:"source,omitempty"`
	OutputLine int    `json:"output_line,omitempty"`
	Index      *int   `json:"gpu,omitempty"` // as the program counts; nil for the whole node
	UUID       string `json:"uuid,omitempty"`
	BusID      string `json:"bus_id,omitempty"`
}

// Node names the GPU's node for a reader. It is empty for the only node of a log that names none.
func (g GPUID) Node() string {
	switch {
	case g.Host != "":
		return g.Host
	case g.Source != "":
		return "task " + g.Source
	case g.OutputLine > 0:
		return "node at line " + strconv.Itoa(g.OutputLine)
	}
	return ""
}

// Name names the GPU for a reader: "node03 GPU 5".
func (g GPUID) Name() string {
	switch node := g.Node(); {
	case g.Index == nil:
		return node
	case node == "":
		return "GPU " + strconv.Itoa(*g.Index)
	default:
		return node + " GPU " + strconv.Itoa(*g.Index)
	}
}

// GPUResult is what one test has shown of one GPU, or of a whole node.
type GPUResult struct {
	GPUID
	Model  string    `json:"model,omitempty"` // the GPU's name, or its PCI device id
	Test   string    `json:"test,omitempty"`
	Status GPUStatus `json:"status"`
	Code   string    `json:"code,omitempty"`   // of the finding that tells of this result
	Detail string    `json:"detail,omitempty"` // why it did not pass, in the program's words where it has any
	Line   int       `json:"line"`
	// NoLoad is set if the test only reads settings and counters. It can show a fault, but no sound GPU.
	NoLoad bool `json:"no_load,omitempty"`

	Figure string  `json:"figure,omitempty"` // the name of a metric, if the test measures one
	Value  float64 `json:"value,omitempty"`  // with pairs, that of the worst whose other GPU is not slow itself
	Peers  float64 `json:"peers,omitempty"`  // what the other GPUs of its model reach in this run
	Pairs  []Pair  `json:"pairs,omitempty"`  // its row of a matrix
}

// HasLoaded reports whether the test has run, and has put load on the GPU.
func (r GPUResult) HasLoaded() bool { return r.Test != "" && r.Status != GPUSkipped && !r.NoLoad }

// Pair is a figure between a GPU and another.
type Pair struct {
	With  int     `json:"with"` // an index into the run's GPU results
	Value float64 `json:"value"`
	Slow  bool    `json:"slow,omitempty"`
}

// GPUStatus is the outcome of a test for one GPU.
type GPUStatus string

// The statuses. Only the first two accuse the GPU's node, and only the last clears it.
const (
	GPUFailed    GPUStatus = "failed"
	GPUSlow      GPUStatus = "slow"
	GPUUndecided GPUStatus = "undecided" // something is wrong, and nothing shows that this GPU is the cause
	GPUUnjudged  GPUStatus = "unjudged"  // nothing is wrong, and no reference was met
	GPUSkipped   GPUStatus = "skipped"
	GPUPassed    GPUStatus = "passed"
)

// GPUStatuses lists them, worst first. It must not be changed.
var GPUStatuses = []GPUStatus{GPUFailed, GPUSlow, GPUUndecided, GPUUnjudged, GPUSkipped, GPUPassed}

// Accuses reports whether the status is a fault of the GPU or its node.
func (s GPUStatus) Accuses() bool { return s == GPUFailed || s == GPUSlow }

// The codes of the findings that GPU results lead to.
const (
	CodeWrongData   = "wrong-data"
	CodeWorkerDied  = "gpu-worker-died"
	CodeTestFailed  = "gpu-test-failed"
	CodeGPUMissing  = "gpu-missing"
	CodeTestNotRun  = "gpu-test-not-run"
	CodeSlowGPU     = "gpu-slow"
	CodeSlowPair    = "gpu-pair-slow"
	CodeTestWarning = "gpu-test-warning"
	CodeTestSkipped = "gpu-test-skipped"
)
