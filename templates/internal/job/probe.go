package job

import (
	"fmt"
	"strings"

	"fabricbench/templates/internal/settings"
)

// setProbe takes a name on the nodes' PATH, a path, or "none".
func (b *builder) setProbe(s setting) (err error) {
	switch {
	case s.Value == "none":
		b.Probe = ""
	case strings.Contains(s.Value, "/"):
		b.Probe, err = settings.Absolute(s.Dir, s.Value)
	case strings.HasPrefix(s.Value, "fabricbench"):
		b.Probe = s.Value
	default:
		err = fmt.Errorf("%q is neither none nor the path of fabricbench on the nodes", s.Value)
	}
	return err
}

// configureProbe turns the probe off for the targets whose containers have no fabricbench, and keep no file
// after the job.
func (b *builder) configureProbe() {
	probe := b.last["probe"]
	if b.Target != "slurm" && b.Target != "mpirun" && b.Target != "mpijob" {
		if b.Probe != "" && !probe.IsDefault {
			b.Warn("%s has no effect on the target %s", probe.Origin, b.Target)
		}
		b.Probe = ""
	}
	b.ProbeNamed = b.Probe != "" && !probe.BuiltIn
}
