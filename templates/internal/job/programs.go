package job

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fabricbench/containers"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/suggest"
)

// buildKeyword, as an image, asks for the one that the pins describe.
const buildKeyword = "build"

// Programs says where the ranks get their programs.
type Programs struct {
	InContainer bool
	// File is a .sqsh file, and Ref an image in a registry. A job that has both prefers the file if it exists.
	File, Ref string
	// Recipe is what build.sh builds, if anything.
	Recipe *containers.Recipe
	// Built tells whether the job uses the recipe's outcome: as File if there is one, and else as Ref.
	Built bool
	// Stock builds the programs in a ready image that lacks them, where that can be done.
	Stock string
	// NoRecipe says why there is none, where the job can do without.
	NoRecipe string

	Registry, BuildDir string
}

func (b *builder) choosePrograms() error {
	runtime := b.last["runtime"]
	b.InContainer = map[string]bool{"slurm": runtime.Value == "pyxis", "mpijob": true, "skypilot": true, "lepton": true}[b.Target]
	if b.InContainer == (runtime.Value == "none") && !runtime.Standing {
		return runtime.Blame(fmt.Errorf("the target %s %s runs in a container; leave the runtime out", b.Target,
			map[bool]string{true: "always", false: "never"}[b.InContainer]))
	}
	recipe, err := b.pinnedRecipe()
	if err != nil {
		return err
	}
	if b.InContainer {
		return b.chooseImage(recipe)
	}

	if image := b.last["image"]; image.Value != "" && !image.Standing {
		b.Warn("%s has no effect without a container", image.Origin)
	}
	if b.BinDir != "" {
		b.warnOfIdlePins(nil, "the programs in bin_dir")
	} else if b.adopt(recipe, len(b.pins) == 0) {
		b.Built = true
		built, err := recipe.HostPins()
		b.warnOfIdlePins(built, "what the hosts have installed")
		return err
	}
	return nil
}

// pinnedRecipe takes the workload's first pin set that suits the fabric. It returns nil if there is none at all.
func (b *builder) pinnedRecipe() (*containers.Recipe, error) {
	recipes := b.Workload.Recipes()
	if len(recipes) == 0 {
		if len(b.pins) > 0 {
			return nil, b.pins[0].Blame(fmt.Errorf("%s has no image of its own to pin anything in", b.Workload.Name))
		}
		return nil, nil
	}
	suited := slices.IndexFunc(recipes, func(r *containers.Recipe) bool { return b.Fabric == "" || r.ForEFA() == (b.Fabric == "efa") })
	recipe := recipes[max(suited, 0)]
	recipe.Cluster = containers.Cluster{GPU: b.GPU, Arch: b.Arch, Driver: b.Driver}

	var used []settings.Setting
	for _, pin := range b.pins {
		typed, version, found := strings.Cut(pin.Value, "=")
		name := containers.ComponentName(typed)
		switch known := recipe.Version(name) != ""; {
		case !found:
			return nil, pin.Blame(fmt.Errorf("%q is not COMPONENT=VERSION", pin.Value))
		case !known && b.Workload.HasComponent(name) && pin.Standing:
			continue
		case !known && b.Workload.HasComponent(name):
			return nil, pin.Blame(fmt.Errorf("the pin set %s has no %s; that belongs to the one for another --fabric", recipe.Set, name))
		case !known:
			return nil, pin.Blame(suggest.Unknown(recipe.Set+" component", typed, recipe.Components()))
		}
		if err := recipe.Pin(name, version); err != nil {
			return nil, pin.Blame(err)
		}
		used = append(used, pin)
	}
	b.pins = used
	return recipe, nil
}

// adopt makes the recipe the job's and takes on its problems. An optional one that cannot work is left out instead.
func (b *builder) adopt(recipe *containers.Recipe, optional bool) bool {
	if recipe == nil {
		return false
	}
	problems := recipe.Check(!b.InContainer)
	if vendor := containers.Vendor(b.GPU); vendor != "" && vendor != recipe.Vendor() {
		problems = []containers.Problem{{Fatal: true, Text: fmt.Sprintf("the pin set %s is for %s GPUs, and %s says %s; give --image, or --runtime none",
			recipe.Set, strings.ToUpper(recipe.Vendor()), b.origin("gpu"), b.GPU)}}
	}
	if b.Fabric != "" && b.Fabric != "tcp" && recipe.ForEFA() != (b.Fabric == "efa") {
		problems = append(problems, containers.Problem{Fatal: true, Text: fmt.Sprintf("%s has no pin set for %s; give --image", b.Workload.Name, b.Fabric)})
	}
	if fatal := slices.IndexFunc(problems, func(p containers.Problem) bool { return p.Fatal }); optional && fatal >= 0 && !b.force {
		b.NoRecipe = problems[fatal].Text
		return false
	}
	if !optional {
		b.Problems = append(b.Problems, problems...)
	}
	b.Recipe = recipe
	return true
}

func (b *builder) warnOfIdlePins(built []string, unchanged string) {
	for _, pin := range b.pins {
		typed, _, _ := strings.Cut(pin.Value, "=")
		if !pin.Standing && !slices.Contains(built, containers.ComponentName(typed)) {
			b.Warn("%s %s does not change %s", pin.Origin, pin.Value, unchanged)
		}
	}
}

func (b *builder) chooseImage(recipe *containers.Recipe) (err error) {
	image, pinned, onSlurm := b.last["image"], len(b.pins) > 0, b.Target == "slurm"
	// A profile's public image only saves a build, for those who have asked for nothing else.
	if image.Value == "" || image.Value == buildKeyword || image.BuiltIn && (pinned || b.Registry != "" && !onSlurm) {
		if !b.adopt(recipe, false) {
			return fmt.Errorf("%s has no image of its own; give --image%s", b.Workload.Name, map[bool]string{true: ", or --runtime none"}[onSlurm])
		}
		b.Built = true
		if onSlurm {
			b.File, err = b.imageFile(recipe.FileStem())
		} else if b.Ref = path.Join(b.Registry, recipe.Image()); b.Registry == "" {
			b.Warn("the cluster cannot pull %s without a registry; give --registry, or --image for a ready image", b.Ref)
		}
		return err
	}

	if pinned || image.BuiltIn {
		b.Built = b.adopt(recipe, !pinned) && image.BuiltIn && onSlurm
	}
	if containers.IsFile(image.Value) {
		if !onSlurm {
			return image.Blame(fmt.Errorf("the target %s cannot run a .sqsh file; give --image with one in a registry, or --image build", b.Target))
		}
		b.File, err = settings.Absolute(image.Dir, image.Value) // where build.sh then puts a pinned build
		return err
	}
	b.warnOfIdlePins(nil, "the ready image "+image.Value+"; to run a build of the pins, give --image build")
	if !onSlurm {
		if b.Ref, err = containers.DockerRef(image.Value); err == nil && recipe != nil {
			b.Stock, err = recipe.StockBuild()
		}
		return image.Blame(err)
	}
	b.Ref, _ = containers.PyxisRef(image.Value) // checked when it was applied
	switch {
	case b.Built:
		b.File, err = b.imageFile(recipe.FileStem())
	case b.Recipe == nil:
		b.File, err = b.imageFile(notInFileName.ReplaceAllString(b.Ref, "+"))
	}
	return err
}

var notInFileName = regexp.MustCompile(`[^\w.-]+`)

func (b *builder) imageFile(stem string) (string, error) {
	return filepath.Abs(filepath.Join(cmp.Or(b.BuildDir, "."), stem+".sqsh"))
}
