package templates

import (
	"slices"

	"fabricbench/collector/result"
	"fabricbench/templates/internal/job"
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
