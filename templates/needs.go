package templates

import (
	"os"
	"slices"

	"fabricbench/collector/hardware"
	"fabricbench/containers"
	"fabricbench/templates/internal/job"
)

// Needs is what a job asks of a cluster and its nodes. What is not known is empty.
type Needs struct {
	Nodes, GPUsPerNode int
	Seconds            int               // of the time limit
	Hosts              []string          // of a host file, these can be more than Nodes
	Destinations       map[string]string // by host: how ssh is to reach it
	Partition          string
	MPI                string
	Vendor             string // of the GPUs, if the workload needs any
	Fabric             string // "tcp" on one node, which uses none

	Image string // a file, or a registry's image that has not been saved as one
	Pulls bool   // the job saves that image as a file first
	CUDA  string // in that image
	// The image must have the programs, or without one the nodes themselves.
	Programs []string
	HostEnv  string // a shell word for the file that puts a build of them on PATH, if it exists
	Env      map[string]string

	HostFiles                      []string
	GDRCopy, PeerMemory, Profiling bool

	Probe Probe

	InPod       bool   // which may lock memory beyond its limit, where the job uses RDMA
	ImagePath   string // the folder of the programs in a pod's image, which need not be on its PATH
	SwitchLabel string // the label that names a node's leaf switch, if the user has chosen one

	CoreDumps   bool
	CoreScratch string // empty for the nodes' temporary folder
}

// Probe is the fabricbench that probes a job's nodes.
type Probe struct {
	Path    string // empty if they are not to be probed
	IsNamed bool   // by the user; else it is this program
}

func needsOf(j *job.Job) (needs Needs, err error) {
	needs = Needs{
		Nodes:       j.Nodes,
		GPUsPerNode: j.GPUsPerNode,
		Seconds:     j.Seconds,
		Hosts:       j.Hosts,
		Partition:   j.Partition.Value,
		MPI:         j.MPI,
		Vendor:      j.Workload.Vendor,
		Fabric:      j.Fabric,
		Programs:    programsOf(j),
		Env:         j.Env,
		HostFiles:   j.HostFiles,
		GDRCopy:     slices.Contains(j.Needs, "gdrcopy"),
		PeerMemory:  slices.Contains(j.Needs, "peer_memory"),
		Profiling:   slices.Contains(j.Needs, "profiling"),
	}
	needs.Probe = Probe{Path: j.Probe, IsNamed: j.ProbeNamed}
	if j.Target == "mpirun" { // nothing else chooses among the hosts
		if j.HostPool != nil {
			needs.Hosts = j.HostPool
		}
		needs.Destinations = map[string]string{}
		for _, host := range needs.Hosts {
			needs.Destinations[host] = j.Destination(host)
		}
	}
	if j.Target == "mpijob" {
		needs.InPod = true
		needs.ImagePath = j.Workload.Image.Path
		needs.SwitchLabel = j.SwitchLabel
	}
	if j.Nodes == 1 {
		needs.Fabric = hardware.TCP
	}
	if j.CoreDumps != nil {
		needs.CoreDumps = true
		needs.CoreScratch = j.CoreDumps.Scratch
	}
	if j.InContainer {
		image := j.Image()
		if first := slices.IndexFunc(j.Images, imageExists); first >= 0 {
			image = j.Images[first]
		} else if image.Ref != "" {
			image.Location = image.Ref
			needs.Pulls = !j.Runtime.Unpacks
		}
		needs.Image = image.Location
		needs.CUDA = containers.CUDAOf(image.Ref)
		if image.Built {
			needs.CUDA = j.Pins("cuda")
		}
		return needs, nil
	}
	needs.HostEnv, err = j.HostEnv()
	return needs, err
}

func imageExists(image job.Image) bool {
	_, err := os.Stat(image.Location)
	return err == nil
}

func programsOf(j *job.Job) (programs []string) {
	for _, command := range j.Commands {
		if !slices.Contains(programs, command[0]) {
			programs = append(programs, command[0])
		}
	}
	return programs
}
