package templates

import (
	"fmt"
	"slices"
	"strings"

	"fabricbench/templates/internal/job"
	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/slurm"
	"fabricbench/templates/internal/suggest"
)

const defaultProfile = "generic"

// Setting is one value for a key of fabricbench.yaml, and where it came from.
type Setting = settings.Setting

// Job is a rendered job.
type Job struct {
	Workload string
	FileName string
	Script   []byte
	// SbatchOptions repeats the script's #SBATCH lines as arguments.
	SbatchOptions []string
	NeedsPyxis    bool
	Warnings      []string
}

// Render renders a workload. The layers of settings go over the configuration file and the profile,
// and a later layer over an earlier one. Every error is a fault in the settings.
func (c *Catalog) Render(workload string, layers ...[]Setting) (*Job, error) {
	chosen := c.workloads[workload]
	if chosen == nil {
		return nil, suggest.Unknown("workload", workload, sortedKeys(c.workloads))
	}
	all, err := c.stack(layers)
	if err != nil {
		return nil, err
	}
	checked, err := job.New(chosen, all)
	if err != nil {
		return nil, err
	}
	if checked.Target.Value != "slurm" {
		return nil, checked.Target.Blame(suggest.Unknown("target", checked.Target.Value, []string{"slurm"}))
	}
	rendered := &Job{Workload: workload, FileName: workload + ".sbatch", NeedsPyxis: checked.Image != "", Warnings: warnings(checked)}
	if rendered.Script, rendered.SbatchOptions, err = slurm.Render(builtIn, checked); err != nil {
		return nil, err
	}
	return rendered, nil
}

// stack lists all settings, the weakest first.
func (c *Catalog) stack(layers [][]Setting) ([]Setting, error) {
	layers = append([][]Setting{c.config.Settings}, layers...)
	choice := Setting{Key: "profile", Value: defaultProfile}
	for _, setting := range slices.Concat(layers...) {
		if setting.Key == "profile" {
			choice = setting
		}
	}
	profile, ok := c.profiles[choice.Value]
	if !ok {
		return nil, choice.Blame(suggest.Unknown("profile", choice.Value, sortedKeys(c.profiles)))
	}

	all := []Setting{choice}
	for number, layer := range append([][]Setting{c.generic.Settings, profile.Settings}, layers...) {
		for _, setting := range layer {
			setting.Layer = number
			all = append(all, setting)
		}
	}
	return all, nil
}

func warnings(j *job.Job) []string {
	if steps := len(j.Commands); steps > 1 && j.Image != "" && !strings.HasPrefix(j.Image, "/") {
		return []string{fmt.Sprintf("Pyxis imports the image anew for each of the %d steps; "+
			"to save that time, run `enroot import` once and give the .sqsh file to --image", steps)}
	}
	return nil
}
