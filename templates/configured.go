package templates

import (
	"slices"

	"fabricbench/collector/result"
	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/settings"
)

// ConfiguredHardware returns what the profile, the configuration file and the layers over them say
// of the cluster, to judge logs that do not say it themselves. It loads no workload. The generic
// profile's defaults are no facts, but for its count of GPUs once their model is named.
func ConfiguredHardware(configPath string, layers ...[]Setting) (result.Hardware, error) {
	if configPath == "" && len(slices.Concat(layers...)) == 0 {
		return result.Hardware{}, nil
	}
	catalog, err := loadSettings(configPath)
	if err != nil {
		return result.Hardware{}, err
	}
	all, err := catalog.stack(layers)
	if err != nil {
		return result.Hardware{}, err
	}
	return job.HardwareOf(all)
}

// ConfiguredDatabase returns the path that a configuration file names, or "". It loads no plug-in,
// so that a broken one does not keep anybody from the results.
func ConfiguredDatabase(configPath string) (string, error) {
	config, err := readConfig(configPath)
	if err != nil || config.DB.Value == "" {
		return "", err
	}
	absolute, err := settings.Absolute(config.DB.Dir, config.DB.Value)
	return absolute, config.DB.Blame(err)
}

// ConfiguredRules returns the paths of the diagnosis rules that a configuration file names.
func ConfiguredRules(configPath string) ([]string, error) {
	config, err := readConfig(configPath)
	if err != nil {
		return nil, err
	}
	return absolutePaths(config.Rules)
}

// SlurmSettings returns the partition and the sbatch options that the configuration gives every job on Slurm.
func (c *Catalog) SlurmSettings() (partition string, options []string, err error) {
	all, err := c.stack(nil)
	scope := settings.Scope{Target: "slurm"}
	for _, setting := range all {
		if setting.Key == "sbatch" && setting.Only.Admits(scope) {
			options = append(options, setting.Value)
		}
	}
	return settings.Last(all, "partition", scope).Value, options, err
}
