package sbatch

import (
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/sbatch/internal/slurm"
)

// Nodes says which nodes to ask, and how long to queue for them.
type Nodes = nodes.Selection

// Installed reports whether this host has Slurm's commands.
func Installed() bool { return slurm.Installed() }
