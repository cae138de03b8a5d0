package job

import (
	"regexp"
	"slices"
)

// Applied is how an MPIJob that fabricbench creates itself differs from one that it writes for the user.
type Applied struct {
	Name        string // of its objects; empty if the manifest is for the user
	OwnerUID    string // of the Job of that name, with which Kubernetes is to delete them
	ID, Cluster string // for the log

	Workers int
	Nodes   []string // on which its pods may run; nil for any
	Seconds int      // after which the kubelets end its pods; 0 is never

	// WorkersOnly says that the launcher only waits, since fabricbench starts steps in the workers.
	WorkersOnly bool
	// Gated says that the launcher starts only when its scheduling gate has been removed.
	Gated bool
}

// labelKey matches the key of a label or a taint.
var labelKey = regexp.MustCompile(`^([a-z0-9.-]+/)?[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$`)

func (b *builder) addToleration(s setting) error {
	if !slices.Contains(b.Tolerations, s.Value) {
		b.Tolerations = append(b.Tolerations, s.Value)
	}
	return checkMatch(s.Value, labelKey, "a taint's key such as example.com/dedicated")
}
