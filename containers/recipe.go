package containers

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"fabricbench/collector/hardware"

	"go.yaml.in/yaml/v3"
)

//go:embed sets.yaml stages scripts
var files embed.FS

// pinSet is an entry of sets.yaml: versions that are known to build together.
type pinSet struct {
	Stages []string
	// Extras are further stages of the image, for other workloads that may run in it. A build on hosts leaves them out.
	Extras []string
	Stock  []string // the stages that add the programs to a ready image
	Tag    string   // with components' names in braces
	Pins   map[string]string
	// For gives other pins for a model of GPU, or for "pmi2".
	For   map[string]map[string]string
	Needs []need
}

// need is the oldest version of a pin that a set's programs take.
type need struct {
	Pin, Least string
	By         string // who needs it, for the message
	FromSM     int    `yaml:"from_sm"` // if set, it holds only for GPUs of this architecture or a later one
}

var pinSets = sync.OnceValue(func() (sets map[string]pinSet) {
	text, err := files.ReadFile("sets.yaml")
	if err = cmp.Or(err, yaml.Unmarshal(text, &sets)); err != nil {
		panic(err) // embedded, so no user can cause this
	}
	return sets
})

// Sets lists the built-in pin sets.
func Sets() []string { return slices.Sorted(maps.Keys(pinSets())) }

// Cluster is what is known of the machines that an image must suit. Any field may be empty.
type Cluster struct {
	GPU    string // a model, such as H100
	Arch   string // amd64 or arm64
	Driver string // NVIDIA's, such as 570.133.20
	PMI2   bool   // srun starts the ranks through PMI-2, and not PMIx
}

// Recipe is how to build a workload's programs: a pin set, and the user's changes to it.
type Recipe struct {
	Name    string // the image's, without a tag
	Set     string
	Cluster Cluster

	set      pinSet
	own      *Stage            // the workload's, or nil
	defaults map[string]string // the pins before any change
	pins     map[string]string
}

// NewRecipe starts from one of Sets. own, if not nil, is built on top of it.
func NewRecipe(name, set string, own *Stage) *Recipe {
	r := &Recipe{Name: name, Set: set, set: pinSets()[set], own: own, defaults: maps.Clone(pinSets()[set].Pins)}
	if own != nil {
		maps.Copy(r.defaults, own.Pins)
	}
	r.pins = maps.Clone(r.defaults)
	return r
}

// SetCluster fits the recipe to a cluster. It changes pins, so it must come before the user's.
func (r *Recipe) SetCluster(cluster Cluster) {
	r.Cluster = cluster
	maps.Copy(r.pins, r.set.For[cluster.GPU])
	if cluster.PMI2 {
		maps.Copy(r.pins, r.set.For["pmi2"])
	}
}

// Vendor is the maker of the GPUs that the recipe builds for.
func (r *Recipe) Vendor() string {
	if r.has("rocm") {
		return hardware.AMD
	}
	return hardware.NVIDIA
}

// ForEFA reports whether the image is for EFA, and not for InfiniBand and RoCE.
func (r *Recipe) ForEFA() bool { return r.has("efa") }

// Suits reports whether the image has the libraries for a fabric. One that uses no NIC suits any.
func (r *Recipe) Suits(fabric string) bool {
	return fabric == "" || !r.has("verbs") && !r.ForEFA() || r.ForEFA() == (fabric == hardware.EFA)
}

// SupportsPMI2 reports whether the recipe builds an Open MPI that srun --mpi=pmi2 can start.
func (r *Recipe) SupportsPMI2() bool { return r.Cluster.PMI2 && r.has("openmpi") }

func (r *Recipe) has(stage string) bool { return slices.Contains(r.set.Stages, stage) }

// Components lists what can be pinned, in the order of the build.
func (r *Recipe) Components() []string {
	return slices.SortedFunc(maps.Keys(r.pins), func(a, b string) int {
		return cmp.Or(componentIndex(a)-componentIndex(b), strings.Compare(a, b))
	})
}

// Version returns a component's pin.
func (r *Recipe) Version(component string) string { return r.pins[component] }

// Pin changes the version of one of Components.
func (r *Recipe) Pin(name, version string) error {
	component := componentNamed(name)
	normalized := component.normalize(strings.TrimSpace(version))
	if normalized == "" {
		return fmt.Errorf("%q is not a version of %s, which is written like %s", version, name, component.example)
	}
	// Another spelling of the set's own pin must not change the tag.
	usual := r.defaults[name]
	if isSameCommit(normalized, usual) || "v"+releases[usual] == normalized {
		normalized = usual
	}
	r.pins[name] = normalized
	return nil
}

// isSameCommit reports whether two versions are commits, of which one abbreviates the other.
func isSameCommit(a, b string) bool {
	areCommits := commitText.MatchString(a) && commitText.MatchString(b)
	return areCommits && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// changed reports whether a pin differs from the set's.
func (r *Recipe) changed(name string) bool { return r.pins[name] != r.defaults[name] }

func (r *Recipe) release(name string) release {
	return parseRelease(cmp.Or(releases[r.pins[name]], r.pins[name]))
}

var tagField = regexp.MustCompile(`\{[\w.-]+\}`)

// tag returns the image's tag, made from the pins. A changed pin that it does not show goes into a hash at its end.
func (r *Recipe) tag() string {
	notInTag := maps.Clone(r.pins)
	maps.DeleteFunc(notInTag, func(name, _ string) bool { return !r.changed(name) })
	tag := tagField.ReplaceAllStringFunc(r.set.Tag, func(field string) string {
		name, majorOnly := strings.CutSuffix(strings.Trim(field, "{}"), ".major")
		version := r.pins[name]
		switch {
		case majorOnly:
			major, _, _ := strings.Cut(version, ".")
			return major
		case releases[version] != "":
			return releases[version]
		case commitText.MatchString(version) || len(version) > 16:
			return version[:7]
		}
		delete(notInTag, name)
		return version
	})
	if len(notInTag) > 0 || r.own != nil {
		sum := sha256.Sum256(fmt.Append(nil, notInTag, r.own)) // fmt sorts maps
		tag += fmt.Sprintf("-%x", sum[:4])
	}
	if r.SupportsPMI2() {
		tag += "-pmi2"
	}
	if r.Cluster.Arch == "arm64" {
		tag += "-arm64"
	}
	return tag
}

// Image is the name and tag of what the Dockerfile builds.
func (r *Recipe) Image() string { return r.Name + ":" + r.tag() }

// FileStem names the build's image file, or its folder on a host.
func (r *Recipe) FileStem() string { return r.Name + "-" + r.tag() }

// arguments are the pins as the build's variables.
func (r *Recipe) arguments() (all []argument) {
	for _, name := range r.Components() {
		component, value := componentNamed(name), r.pins[name]
		if component.asArg != nil {
			value = component.asArg(value)
		}
		all = append(all, argument{Component: name, Name: component.arg, Value: value, Release: releases[value]})
	}
	return all
}

// argument is a pin as a variable of the build. Release is the version that a commit stands for, if any.
type argument struct{ Component, Name, Value, Release string }

func (a argument) usedIn(text string) bool {
	return regexp.MustCompile(`\$\{?` + a.Name + `\b`).MatchString(text)
}
