package job

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/collector/textutil"
	"fabricbench/containers"
	"fabricbench/templates/internal/settings"
)

// buildKeyword, as an image, asks for the one that the pins describe.
const buildKeyword = "build"

// Programs says where the ranks get their programs.
type Programs struct {
	InContainer bool
	// Runtime is Slurm's. The other targets have none, even where they run in a container.
	Runtime *containers.Runtime
	// Images are those that the job can run. It takes the first that exists, and else the last.
	Images []Image
	// Recipe is what build.sh builds, if anything.
	Recipe *containers.Recipe
	// Stock builds the programs in a ready image that lacks them, where that can be done.
	Stock string
	// BuiltOnNodes lists the components that Stock, or the build on the hosts, builds.
	BuiltOnNodes []string
	// Pins gives the version of each component.
	Pins func(component string) string
	// NoRecipe says why there is none, where the job can do without.
	NoRecipe string

	Registry, BuildDir string
}

// Image is one way to get the programs into a container.
type Image struct {
	Location string // an image file, or a reference in the target's spelling
	Ref      string // of a ready image in a registry: itself, or what the file was imported from
	Built    bool   // from the recipe
}

// Image is the one that the job falls back on.
func (p Programs) Image() Image {
	if len(p.Images) == 0 {
		return Image{}
	}
	return p.Images[len(p.Images)-1]
}

// HostEnv is a shell word for the env.sh of a build on the hosts, if the job can use one.
func (p Programs) HostEnv() (string, error) {
	if p.InContainer || p.Recipe == nil {
		return "", nil
	}
	prefix, err := p.Recipe.HostPrefix(p.BuildDir)
	return prefix + "/env.sh", err
}

// choosePrograms decides where the ranks get their programs: from an image, from bin_dir, or from a build on the hosts.
func (b *builder) choosePrograms() error {
	recipe, err := b.pinnedRecipe()
	if err != nil {
		return err
	}
	if recipe != nil {
		b.Pins = recipe.Version
	}
	if b.InContainer {
		return b.chooseImage(recipe)
	}

	if image := b.last["image"]; image.Value != "" && !image.IsDefault {
		b.Warn("%s has no effect without a container", image.Origin)
	}
	switch {
	case b.BinDir != "":
		b.warnOfUnusedPins(nil, "the programs in bin_dir")
	case b.Workload.Launch.OnHost:
		b.warnOfUnusedPins(nil, "what the hosts have installed")
	case b.useRecipe(recipe, len(b.pins) == 0):
		b.BuiltOnNodes, err = recipe.HostPins()
		b.warnOfUnusedPins(append([]string{"cuda"}, b.BuiltOnNodes...), "what the hosts have installed")
		return err
	}
	return nil
}

// pinnedRecipe takes the workload's first pin set that suits the fabric. It returns nil if there is none at all.
func (b *builder) pinnedRecipe() (*containers.Recipe, error) {
	recipes := b.Workload.Recipes()
	if len(recipes) == 0 {
		if len(b.pins) > 0 {
			return nil, b.pins[0].Errorf("%s builds no image, so there is no version to pin", b.Workload.Name)
		}
		return nil, nil
	}
	suited := slices.IndexFunc(recipes, func(r *containers.Recipe) bool { return r.Suits(b.Fabric) })
	recipe := recipes[max(suited, 0)]
	recipe.SetCluster(containers.Cluster{GPU: b.GPU, Arch: b.Arch, Driver: b.Driver, PMI2: b.usesPMI2()})

	var used []setting
	for _, pin := range b.pins {
		typed, version, found := strings.Cut(pin.Value, "=")
		name := containers.ComponentName(typed)
		switch known := recipe.Version(name) != ""; {
		case !found:
			return nil, pin.Errorf("%q is not COMPONENT=VERSION", pin.Value)
		case !known && b.Workload.HasComponent(name) && pin.IsDefault:
			continue
		case !known && b.Workload.HasComponent(name):
			return nil, pin.Errorf("the pin set %s has no %s; that belongs to the one for another --fabric",
				recipe.Set, name)
		case !known:
			return nil, pin.WrapError(textutil.Unknown(recipe.Set+" component", typed, recipe.Components()))
		}
		if err := recipe.Pin(name, version); err != nil {
			return nil, pin.WrapError(err)
		}
		used = append(used, pin)
	}
	b.pins = used
	return recipe, nil
}

// useRecipe makes a recipe and its problems the job's, and reports whether it did. An optional recipe that cannot
// work is left out.
func (b *builder) useRecipe(recipe *containers.Recipe, optional bool) bool {
	if recipe == nil {
		return false
	}
	problems := recipe.Check(!b.InContainer)
	if vendor := hardware.Find(b.GPU).Vendor(); vendor != "" && vendor != recipe.Vendor() {
		problems = []containers.Problem{containers.Fatalf(
			"the pin set %s is for %s GPUs, and %s says %s; give --image, or --runtime none",
			recipe.Set, strings.ToUpper(recipe.Vendor()), b.origin("gpu"), b.GPU)}
	}
	if b.Fabric != hardware.TCP && !recipe.Suits(b.Fabric) {
		problems = append(problems,
			containers.Fatalf("%s has no pin set for %s; give --image", b.Workload.Name, b.Fabric))
	}
	if fatal := slices.IndexFunc(problems, isFatal); optional && fatal >= 0 && !b.Forced {
		b.NoRecipe = problems[fatal].Text
		return false
	}
	if !optional {
		b.Problems = append(b.Problems, problems...)
	}
	if b.usesPMI2() && recipe.ForEFA() {
		b.Warn("EFA's Open MPI is not known to have PMI-2, so with mpi=pmi2 each rank may run alone; " +
			"use mpi=pmix, --target mpirun, or your own build")
	}
	b.Recipe = recipe
	return true
}

func (b *builder) usesPMI2() bool {
	return b.Target == "slurm" && b.MPI == "pmi2" && b.Workload.Launch.Rendezvous == "mpi"
}

// warnOfUnusedPins warns of each --pin of a component that is not built. unchanged names what the job runs instead.
func (b *builder) warnOfUnusedPins(built []string, unchanged string) {
	for _, pin := range b.pins {
		typed, _, _ := strings.Cut(pin.Value, "=")
		if !pin.IsDefault && !slices.Contains(built, containers.ComponentName(typed)) {
			b.Warn("%s %s does not change %s", pin.Origin, pin.Value, unchanged)
		}
	}
}

// chooseImage decides which images a job in a container can run.
func (b *builder) chooseImage(recipe *containers.Recipe) (err error) {
	image := b.last["image"]
	onSlurm := b.Target == "slurm"
	if onSlurm {
		if b.BuildDir, err = filepath.Abs(b.BuildDir); err != nil {
			return err
		}
	}
	// A profile's public image only saves a build, for those who have asked for nothing else.
	public := image.BuiltIn && len(b.pins) == 0 && (onSlurm || b.Registry == "")
	if recipe != nil && recipe.SupportsPMI2() {
		public = false // their Open MPI has only PMIx
	}
	if image.Value == "" || image.Value == buildKeyword || image.BuiltIn && !public {
		return b.useBuild(recipe)
	}
	if public && b.useRecipe(recipe, true) && onSlurm {
		b.Images = []Image{{Location: b.imageFile(recipe.FileStem()), Built: true}}
	}
	if public && !containers.RunsCUDA12(b.Driver) {
		b.refuse("the image %s has CUDA 12, which needs driver 525 or later, and the cluster has %s",
			image.Value, b.Driver)
	}

	ready := Image{}
	switch {
	case !onSlurm && (containers.IsFile(image.Value) || containers.RuntimeOf(image.Value) != nil):
		err = fmt.Errorf("the target %s cannot run a .sqsh file or a .sif; "+
			"give --image with one in a registry, or --image build", b.Target)
	case containers.IsFile(image.Value):
		ready.Location, err = settings.Absolute(image.Dir, image.Value)
	case onSlurm:
		ready.Ref, err = b.Runtime.Ref(image.Value)
		if file := b.imageFile(containers.ImportStem(ready.Ref)); b.Runtime.Unpacks {
			b.Images = append(b.Images, Image{Location: file, Ref: ready.Ref})
		} else {
			ready.Location = file // which the job pulls if it is missing
		}
	default:
		ready.Ref, err = containers.DockerRef(image.Value)
	}
	if err == nil && b.Target == "lepton" && recipe != nil && b.BinDir == "" {
		b.Stock, b.BuiltOnNodes, err = recipe.StockBuild()
	}
	ready.Location = cmp.Or(ready.Location, ready.Ref)
	b.Images = append(b.Images, ready)
	b.warnOfUnusedPins(b.BuiltOnNodes,
		"the ready image "+image.Value+"; to run a build of the pins, give --image build")
	return image.WrapError(err)
}

// useBuild makes the image that the recipe builds the job's only one.
func (b *builder) useBuild(recipe *containers.Recipe) error {
	if !b.useRecipe(recipe, false) {
		fix := "give --image"
		if b.Target == "slurm" {
			fix += ", or --runtime none"
		}
		return fmt.Errorf("%s has no image of its own; %s", b.Workload.Name, fix)
	}
	built := Image{Location: path.Join(b.Registry, recipe.Image()), Built: true}
	if b.Target == "slurm" {
		built.Location = b.imageFile(recipe.FileStem())
	} else if b.Registry == "" {
		b.Warn("the cluster cannot pull %s without a registry; give --registry, or --image for a ready image",
			built.Location)
	}
	b.Images = []Image{built}
	return nil
}

func (b *builder) imageFile(stem string) string {
	return filepath.Join(b.BuildDir, stem+b.Runtime.Extension)
}
