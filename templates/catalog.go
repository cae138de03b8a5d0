// Package templates turns settings into the files of a job. Workloads (what runs), profiles (what
// the cluster is) and targets (how ranks start) are embedded data, and none knows of the others.
package templates

import (
	"cmp"
	"embed"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/suggest"
	"fabricbench/templates/internal/workload"
)

//go:embed workloads profiles targets draft.yaml.tmpl
var builtIn embed.FS

// Catalog is what is built in, together with the site's fabricbench.yaml and plug-ins.
type Catalog struct {
	workloads map[string]*workload.Workload
	profiles  map[string]settings.File
	suites    map[string]settings.Suite
	config    settings.File
	generic   settings.File // the built-in one, which lies under every profile
}

// Load reads the configuration file at configPath, of which there is none if that is empty, and the
// workloads in the folders that it and plugins name.
func Load(configPath string, plugins ...string) (catalog *Catalog, err error) {
	if catalog, err = loadSettings(configPath); err != nil {
		return nil, err
	}
	dirs, err := absolutePaths(catalog.config.Plugins)
	if err != nil {
		return nil, err
	}
	if catalog.workloads, err = loadWorkloads(append(dirs, plugins...)); err != nil {
		return nil, err
	}
	return catalog, cmp.Or(catalog.checkSectionNames(), catalog.checkSuites())
}

// loadSettings returns a catalog without workloads.
func loadSettings(configPath string) (catalog *Catalog, err error) {
	catalog = &Catalog{}
	if catalog.profiles, err = loadProfiles(); err != nil {
		return nil, err
	}
	catalog.generic = catalog.profiles[defaultProfile]
	if catalog.config, err = readConfig(configPath); err != nil {
		return nil, err
	}
	catalog.suites = catalog.config.Suites
	for name, own := range catalog.config.Profiles { // one of a built-in name goes over that
		under := catalog.profiles[name]
		own.Summary, own.Settings = cmp.Or(own.Summary, under.Summary), slices.Concat(under.Settings, own.Settings)
		catalog.profiles[name] = own
	}
	return catalog, nil
}

func readConfig(path string) (settings.File, error) {
	if path == "" {
		return settings.File{}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return settings.File{}, err
	}
	return settings.ReadConfig(path, filepath.Dir(path), text)
}

func absolutePaths(named []Setting) (paths []string, err error) {
	for _, setting := range named {
		path, err := settings.Absolute(setting.Dir, setting.Value)
		if err != nil {
			return nil, setting.Blame(err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// ProbeWith makes a program the one that jobs probe their nodes with, unless a setting names another.
func (c *Catalog) ProbeWith(program string) {
	c.generic.Settings = append(slices.Clip(c.generic.Settings), Setting{Key: "probe", Value: program, Standing: true, BuiltIn: true})
}

func loadProfiles() (map[string]settings.File, error) {
	names, err := fs.Glob(builtIn, "profiles/*.yaml")
	if err != nil {
		return nil, err
	}
	profiles := map[string]settings.File{}
	for _, name := range names {
		text, err := builtIn.ReadFile(name)
		if err == nil {
			profiles[strings.TrimSuffix(path.Base(name), ".yaml")], err = settings.ReadProfile(name, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return profiles, nil
}

// checkSectionNames finds a misspelt section, whose settings would otherwise be passed over in silence.
func (c *Catalog) checkSectionNames() error {
	all := slices.Clone(c.config.Sections)
	for _, name := range sortedKeys(c.profiles) {
		all = append(all, c.profiles[name].Sections...)
	}
	for _, name := range sortedKeys(c.suites) {
		all = append(all, c.suites[name].Sections...)
	}
	valid := map[string][]string{"workloads": sortedKeys(c.workloads), "targets": job.Targets, "fabrics": job.Fabrics}
	for _, section := range all {
		if !slices.Contains(valid[section.Key], section.Value) {
			return section.Blame(suggest.Unknown(strings.TrimSuffix(section.Key, "s"), section.Value, valid[section.Key]))
		}
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
