package templates

import (
	"os"
	"slices"

	"fabricbench/containers"
	"fabricbench/templates/internal/job"
)

// Needs is what a job asks of a Slurm cluster and its nodes. What is not known is empty.
type Needs struct {
	Nodes, GPUsPerNode int
	Hosts              []string
	Partition          string
	MPI                string
	Vendor             string // of the GPUs, if the workload needs any
	Fabric             string // "tcp" on one node, which uses none

	Image string // a .sqsh file, or a reference for Pyxis
	CUDA  string // in that image
	// Without a container, the nodes themselves must have the programs.
	Programs []string
	HostEnv  string // a shell word for the file that puts a build of them on PATH, if it exists
	Env      map[string]string

	HostFiles                      []string
	GDRCopy, PeerMemory, Profiling bool

	CoreDumps   bool
	CoreScratch string // empty for the nodes' temporary folder
}

func needsOf(j *job.Job) (needs Needs, err error) {
	needs = Needs{
		Nodes: j.Nodes, GPUsPerNode: j.GPUsPerNode, Hosts: j.Hosts, Partition: j.Partition.Value, MPI: j.MPI,
		Vendor: j.Workload.Vendor, Fabric: j.Fabric, Env: j.Env, HostFiles: j.HostFiles,
		GDRCopy: slices.Contains(j.Needs, "gdrcopy"), PeerMemory: slices.Contains(j.Needs, "peer_memory"), Profiling: slices.Contains(j.Needs, "profiling"),
	}
	if j.Nodes == 1 {
		needs.Fabric = "tcp"
	}
	if j.CoreDumps != nil {
		needs.CoreDumps, needs.CoreScratch = true, j.CoreDumps.Scratch
	}
	if j.InContainer {
		image := j.Image()
		if first := slices.IndexFunc(j.Images, imageExists); first >= 0 {
			image = j.Images[first]
		}
		if needs.Image, needs.CUDA = image.Location, containers.CUDAOf(image.Ref); image.Built {
			needs.CUDA = j.Pins("cuda")
		}
		return needs, nil
	}
	for _, command := range j.Commands {
		if !slices.Contains(needs.Programs, command[0]) {
			needs.Programs = append(needs.Programs, command[0])
		}
	}
	needs.HostEnv, err = j.HostEnv()
	return needs, err
}

func imageExists(image job.Image) bool {
	_, err := os.Stat(image.Location)
	return err == nil
}
