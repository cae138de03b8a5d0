package containers

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// gpus gives each model's architecture: an SM number, or AMD's name.
var gpus = map[string]string{
	"V100": "70", "A100": "80", "A10": "86", "L4": "89", "L40S": "89", "H100": "90", "H200": "90", "H800": "90", "GH200": "90",
	"B200": "100", "GB200": "100", "B300": "103", "GB300": "103", "RTXPRO6000": "120",
	"MI250": "gfx90a", "MI250X": "gfx90a", "MI300X": "gfx942", "MI325X": "gfx942", "MI350X": "gfx950", "MI355X": "gfx950",
}

var nameWord = regexp.MustCompile(`[A-Z0-9]+`)

// Model finds a known model in a GPU's name, such as nvidia_h100_80gb_hbm3, or returns "".
func Model(name string) string {
	for _, word := range nameWord.FindAllString(strings.ToUpper(name), -1) {
		if gpus[word] != "" {
			return word
		}
	}
	return ""
}

// Vendor is "nvidia" or "amd" for a known model, and "" for any other.
func Vendor(gpu string) string {
	switch architecture := gpus[gpu]; {
	case architecture == "":
		return ""
	case strings.HasPrefix(architecture, "gfx"):
		return "amd"
	}
	return "nvidia"
}

// SM is the compute capability of one of NVIDIA's models, such as 90, and 0 for any other.
func SM(gpu string) int {
	sm, _ := strconv.Atoi(gpus[gpu])
	return sm
}

// smTarget is an NVIDIA architecture to compile for, written as 90, 90a or 90a+PTX.
type smTarget struct {
	number int
	exact  string // "a" for code that runs on this architecture alone
	ptx    bool
}

var smText = regexp.MustCompile(`(?i)^(?:sm_?)?(\d{1,2})\.?(\d)(a?)(\+PTX)?$`)

// parseSM returns nil unless every entry is an architecture.
func parseSM(list string) (targets []smTarget) {
	for _, entry := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; ", r) }) {
		match := smText.FindStringSubmatch(entry)
		if match == nil {
			return nil
		}
		number, _ := strconv.Atoi(match[1] + match[2])
		targets = append(targets, smTarget{number, strings.ToLower(match[3]), match[4] != ""})
	}
	return targets
}

func (t smTarget) name() string { return strconv.Itoa(t.number) + t.exact }

func (t smTarget) ptxSuffix() string {
	if t.ptx {
		return "+PTX"
	}
	return ""
}

func (t smTarget) String() string { return t.name() + t.ptxSuffix() }

func (t smTarget) torch() string {
	return fmt.Sprintf("%d.%d%s%s", t.number/10, t.number%10, t.exact, t.ptxSuffix())
}

func (t smTarget) gencode() string {
	flags := fmt.Sprintf("-gencode=arch=compute_%s,code=sm_%[1]s", t.name())
	if t.ptx {
		flags += fmt.Sprintf(" -gencode=arch=compute_%s,code=compute_%[1]s", t.name())
	}
	return flags
}

// runsOn leaves PTX aside, which the driver would first have to compile.
func (t smTarget) runsOn(sm int) bool {
	return t.number == sm || t.exact == "" && t.number/10 == sm/10 && t.number < sm
}

func (t smTarget) compilesFor(sm int) bool { return t.ptx && t.exact == "" && t.number <= sm }

func joinSM(targets []smTarget, format func(smTarget) string, separator string) string {
	words := make([]string, len(targets))
	for i, target := range targets {
		words[i] = format(target)
	}
	return strings.Join(words, separator)
}
