package target

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/hardware"
	"fabricbench/templates/internal/settings"
)

// forwarded matches the variables that mpirun is told to pass to the ranks. It must not match NVIDIA_VISIBLE_DEVICES,
// since an MPIJob's launcher has no GPUs.
const forwarded = "PATH|LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|OPAL_PREFIX|MASTER_ADDR|SOURCE_DIR|" +
	"(NCCL|RCCL|NVSHMEM|UCCL|UCX|FI|OFI|HSA|SHARP|PMIX_MCA)_.*"

// alreadyForwarded also matches mpirun's own variables, which it always passes on.
var alreadyForwarded = regexp.MustCompile("^(" + forwarded + "|OMPI_.*)$")

// prepareOpenMPI completes the data of a target that starts its ranks with mpirun, as all but Slurm do.
func (d *templateData) prepareOpenMPI(takesHosts bool) error {
	unused := append([]settings.Setting{d.Partition}, d.Sbatch...)
	if !takesHosts {
		unused = append(unused, d.NodeList)
	}
	for _, setting := range unused {
		if setting.Value != "" && !setting.IsDefault {
			d.Warn("%s has no effect on the target %s", setting.Origin, d.Target)
		}
	}

	patterns := []string{forwarded}
	if d.IsStep {
		patterns = append(patterns, "FABRICBENCH_RAIL")
	}
	if d.Recipe != nil {
		names, err := d.Recipe.Variables()
		if err != nil {
			return err
		}
		patterns = append(patterns, slices.DeleteFunc(names, func(name string) bool {
			return alreadyForwarded.MatchString(name)
		})...)
	}
	d.Forward = strings.Join(patterns, "|")
	return nil
}

var hostName = regexp.MustCompile(`^\w[\w.:@-]*$`)

func (d *templateData) checkHosts() error {
	for _, host := range d.Hosts {
		if !hostName.MatchString(host) {
			return d.NodeList.Errorf("%q is not a host's name or address", host)
		}
	}
	return nil
}

func prepareMpirun(d *templateData, out *Output) error {
	if len(d.Hosts) == 0 && d.Nodes == 1 {
		d.Hosts = []string{"localhost"}
	}
	if len(d.Hosts) > 0 && len(d.Hosts) < d.Nodes {
		return d.NodeList.Errorf("the job has %d nodes, and mpirun chooses none by itself; name them all", d.Nodes)
	}
	hostfile, err := d.include("hostfile.tmpl")
	out.Files = []File{{Name: "hostfile", Content: []byte(hostfile), Draft: d.NodeList.Value == ""}}
	return errors.Join(err, d.checkHosts(), d.prepareOpenMPI(true))
}

// IsToldHosts reports whether the script gets its id and its hosts as arguments.
func (d *templateData) IsToldHosts() bool { return d.IsStep && d.Target != "slurm" }

// Destinations returns the hosts as ssh takes them.
func (d *templateData) Destinations() (all []string) {
	for _, host := range d.Hosts {
		all = append(all, d.Destination(host))
	}
	return all
}

func prepareLepton(d *templateData, _ *Output) error {
	if d.Vendor() == hardware.AMD {
		return errors.New("the target lepton has NVIDIA GPUs only, and this job is for AMD's; " +
			"use mpirun, mpijob or slurm")
	}
	if d.Fabric == hardware.EFA && d.NICs > 0 {
		d.Warn("Lepton's resource shape must include the EFA devices; a run command cannot ask for them")
	}
	return d.prepareOpenMPI(false)
}

func prepareSkyPilot(d *templateData, _ *Output) error {
	if d.Accelerator == "" {
		d.Accelerator = map[string]string{hardware.NVIDIA: "H100", hardware.AMD: "MI300X"}[d.Vendor()]
		d.Warn("SkyPilot needs the GPU's model, so %s is assumed; give --gpu or --profile", d.Accelerator)
	}
	if d.OnKubernetes() {
		d.countNICs()
	}
	if d.MultiNodeNVLink && d.Nodes > 1 {
		d.Warn("SkyPilot sets up no NVLink domain across nodes; the target mpijob does")
	}
	return d.prepareOpenMPI(false)
}

// OnKubernetes reports whether SkyPilot makes pods, and not VMs.
func (d *templateData) OnKubernetes() bool {
	return slices.Contains([]string{"k8s", "kubernetes"}, d.Cloud())
}

// Cloud is the first part of SkyPilot's infra, and Region the second.
func (d *templateData) Cloud() string { return strings.ToLower(strings.Split(d.Infra, "/")[0]) }

func (d *templateData) Region() string { return strings.Split(d.Infra+"/REGION", "/")[1] }
