// Package templates turns settings into the files of a job. Workloads (what runs), profiles (what
// the cluster is) and targets (how ranks start) are embedded data, and none knows of the others.
package templates

import (
	"embed"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/suggest"
	"fabricbench/templates/internal/workload"
)

//go:embed workloads profiles targets
var builtIn embed.FS

// Catalog is what is built in, together with the site's fabricbench.yaml.
type Catalog struct {
	workloads map[string]*workload.Workload
	profiles  map[string]settings.File
	config    settings.File
	generic   settings.File // the built-in one, which lies under every profile
}

// Load reads the configuration file at configPath; with an empty path there is none.
func Load(configPath string) (*Catalog, error) {
	workloads, err := workload.LoadAll(builtIn, "workloads")
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{workloads: workloads}
	if catalog.profiles, err = loadProfiles(); err != nil {
		return nil, err
	}
	catalog.generic = catalog.profiles[defaultProfile]
	if configPath == "" {
		return catalog, nil
	}

	text, err := os.ReadFile(configPath)
	if err != nil {
		return nil, err
	}
	if catalog.config, err = settings.ReadConfig(configPath, filepath.Dir(configPath), text); err != nil {
		return nil, err
	}
	maps.Copy(catalog.profiles, catalog.config.Profiles)
	return catalog, catalog.checkWorkloadNames()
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

// checkWorkloadNames finds a misspelt section, whose settings would otherwise be passed over in silence.
func (c *Catalog) checkWorkloadNames() error {
	all := slices.Clone(c.config.Sections)
	for _, name := range sortedKeys(c.config.Profiles) {
		all = append(all, c.config.Profiles[name].Sections...)
	}
	for _, section := range all {
		if c.workloads[section.Value] == nil {
			return section.Blame(suggest.Unknown("workload", section.Value, sortedKeys(c.workloads)))
		}
	}
	return nil
}

// Database returns the path that the configuration names, or "".
func (c *Catalog) Database() (string, error) {
	db := c.config.DB
	if db.Value == "" {
		return "", nil
	}
	absolute, err := settings.Absolute(db.Dir, db.Value)
	return absolute, db.Blame(err)
}

// Entry describes a workload or a profile.
type Entry struct {
	Name, Summary string
	Parameters    []Parameter // of a workload
	Settings      []Setting   // of a profile
}

// Parameter is something of a workload that a "set" setting can change.
type Parameter = workload.Parameter

// Workloads lists the workloads by name.
func (c *Catalog) Workloads() (entries []Entry) {
	for _, name := range sortedKeys(c.workloads) {
		entries = append(entries, Entry{Name: name, Summary: c.workloads[name].Summary, Parameters: c.workloads[name].Parameters})
	}
	return entries
}

// Profiles lists the profiles by name.
func (c *Catalog) Profiles() (entries []Entry) {
	for _, name := range sortedKeys(c.profiles) {
		entries = append(entries, Entry{Name: name, Summary: c.profiles[name].Summary, Settings: slices.Clone(c.profiles[name].Settings)})
	}
	return entries
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
