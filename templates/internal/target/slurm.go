package target

import (
	"slices"
	"strings"

	"fabricbench/templates/internal/shell"
)

type slurmPage struct {
	Directives       []string
	ContainerOptions []string // as shell words
	RemapRoot        bool     // whether the script chooses, because the user has not
}

func prepareSlurm(p *page, out *Output) error {
	batch, container, err := options(p.Job)
	if err != nil {
		return err
	}
	for _, option := range batch {
		p.Directives = append(p.Directives, option.directive())
		out.SbatchOptions = append(out.SbatchOptions, option.argument())
	}
	if !p.InContainer {
		return nil
	}

	var mounts []string
	for _, file := range p.HostFiles {
		mounts = append(mounts, file+":"+file+":ro")
	}
	p.RemapRoot = p.MPI == "pmix"
	for _, option := range container {
		p.RemapRoot = p.RemapRoot && !strings.HasSuffix(option.name, "-remap-root")
		if option.name == "--container-mounts" {
			mounts = append(mounts, option.value)
			continue
		}
		word, err := shell.Quote(option.argument())
		if err != nil {
			return err
		}
		p.ContainerOptions = append(p.ContainerOptions, word)
	}
	return p.mount(mounts)
}

// mount makes one option of all the mounts, because the nodes get only the last of several.
func (p *page) mount(mounts []string) error {
	if slices.ContainsFunc(mounts, func(mount string) bool { return strings.Contains(mount+",", ":"+p.Writes+",") }) {
		p.Writes = "" // the user has seen to it
	}
	var computed []string // by the script
	if p.Writes != "" {
		computed = append(computed, "$data:"+p.Writes)
	}
	if p.CoreDumps != nil {
		computed = append(computed, "$scratch:$scratch${core_folder:+,$core_folder:$core_folder}")
	}
	if len(mounts)+len(computed) == 0 {
		return nil
	}
	if len(computed) > 0 && len(mounts) > 0 {
		mounts = append(mounts, "")
	}
	word, err := shell.Quote("--container-mounts=" + strings.Join(mounts, ","))
	if len(computed) > 0 {
		word += `"` + strings.Join(computed, ",") + `"`
	}
	p.ContainerOptions = append(p.ContainerOptions, word)
	return err
}
