// Package hardware knows the GPU models, which are in gpus.yaml, and the names of fabrics.
package hardware

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"fabricbench/collector/yamlfile"
)

// The makers of GPUs.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
)

// Model is a GPU model. That of an unknown GPU is the zero value. gpus.yaml explains the fields.
type Model struct {
	Name         string `yaml:"-"` // such as H100
	Architecture string
	Arm          bool
	Board        Board
}

// Board is a model's GPUs as its maker joins them. It is zero where that is not known.
type Board struct {
	GPUs       int
	NICGbps    int     `yaml:"nic_gbps"`
	EFAGbps    int     `yaml:"efa_gbps"`
	RingGBps   float64 `yaml:"ring_GBps"`
	ReduceGBps float64 `yaml:"reduce_GBps"`
	Rack       bool
	Varies     bool

	HostGBps   float64 `yaml:"host_GBps"`
	LinkGBps   float64 `yaml:"link_GBps"`
	MemoryGBps float64 `yaml:"memory_GBps"`
	TF32TFLOPS float64 `yaml:"tf32_TFLOPS"`
	FP32TFLOPS float64 `yaml:"fp32_TFLOPS"`
	FP64TFLOPS float64 `yaml:"fp64_TFLOPS"`
}

//go:embed gpus.yaml
var gpusFile []byte

var models = sync.OnceValue(func() map[string]Model {
	return yamlfile.MustDecode[map[string]Model](gpusFile)
})

// words splits a GPU's name, however it is spelt: "NVIDIA H100 80GB HBM3", or Slurm's nvidia_h100_80gb_hbm3.
func words(name string) []string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.FieldsFunc(strings.ReplaceAll(strings.ToUpper(name), "PCI-E", "PCIE"), isSeparator)
}

// Find returns the model that a GPU's name holds. A card or a MIG slice has the model without its board.
func Find(name string) Model {
	for _, word := range words(name) {
		if model, known := models()[word]; known {
			model.Name = word
			if Form(name) != "" {
				model.Board = Board{}
			}
			return model
		}
	}
	return Model{}
}

// Form returns PCIe, NVL or MIG for a GPU that has a model's name and lacks the links of its board, and else "".
func Form(name string) string {
	all := words(name)
	// Of a model with Grace, NVL names the rack.
	hasGrace := slices.ContainsFunc(all, func(word string) bool { return models()[word].Arm })
	for _, form := range []string{"PCIe", "NVL", "MIG"} {
		if slices.Contains(all, strings.ToUpper(form)) && (form == "MIG" || !hasGrace) {
			return form
		}
	}
	return ""
}

// ShortName returns the name by which a GPU's runs are told from others': H100, or "H100 PCIe". A GPU whose board is
// unknown keeps its own name, since nothing says which of its variants are alike.
func ShortName(name string) string {
	if model := Find(name).Name; models()[model].Board != (Board{}) {
		return strings.TrimSpace(model + " " + Form(name))
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "NVIDIA "), "AMD Instinct ")
}

// Matches reports whether a GPU's name has every word of a configured one, as "NVIDIA H100 80GB HBM3" has of h100.
func Matches(name, configured string) bool {
	all := words(name)
	return !slices.ContainsFunc(words(configured), func(word string) bool { return !slices.Contains(all, word) })
}

// Vendor is NVIDIA or AMD, or "" for an unknown model.
func (m Model) Vendor() string {
	switch {
	case m.Architecture == "":
		return ""
	case strings.HasPrefix(m.Architecture, "gfx"):
		return AMD
	}
	return NVIDIA
}

// SM is the compute capability of one of NVIDIA's models, such as 90, and 0 for any other.
func (m Model) SM() int {
	sm, _ := strconv.Atoi(m.Architecture)
	return sm
}

// Link names what joins the GPUs of the model's board.
func (m Model) Link() string {
	if m.Vendor() == AMD {
		return "xGMI"
	}
	return "NVLink"
}

// UsualGPUs is how many of the model a node usually has, or 0 if that cannot be said.
func (m Model) UsualGPUs() int {
	if m.Board.Varies {
		return 0
	}
	return m.Board.GPUs
}
