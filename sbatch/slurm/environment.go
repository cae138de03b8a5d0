package slurm

import (
	"slices"
	"strings"
)

// Slurm's commands take options from the environment. A user's own, or those of a job around us, were meant for other
// commands than ours.

var (
	// queryDefaults start the names of the variables that filter or reshape an answer.
	queryDefaults = []string{"SINFO_", "SQUEUE_", "SCANCEL_", "SCONTROL_", "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN="}

	// stepDefaults reach the srun in a batch script, and change its tasks, its container or where its output goes.
	// Slurm replaces only some of them when a job starts.
	stepDefaults = []string{"SLURM_", "SLURMD_", "SRUN_", "_SLURM_"}

	// siteSettings are the exceptions: where the cluster is, who asks, and how its network and PMIx are set up.
	siteSettings = []string{
		"SLURM_CONF", "SLURM_CLUSTERS=", "SLURM_JWT=", "SLURM_SACK_", "SLURM_NETWORK=", "SLURM_PMIX_",
	}

	// unfollowable are the variables with which sbatch leaves no single job to follow.
	unfollowable = []string{"SBATCH_ARRAY_INX=", "SBATCH_WAIT="}
)

// environmentOf returns the variables, given as NAME=VALUE, that one of Slurm's commands is to get.
func environmentOf(command string, all []string) []string {
	unwanted := queryDefaults
	if command == "sbatch" {
		unwanted = slices.Concat(queryDefaults, stepDefaults, unfollowable)
	}
	return slices.DeleteFunc(slices.Clone(all), func(variable string) bool {
		starts := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		return slices.ContainsFunc(unwanted, starts) && !slices.ContainsFunc(siteSettings, starts)
	})
}
