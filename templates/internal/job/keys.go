package job

import (
	"fabricbench/collector/hardware"
	"fabricbench/collector/textutil"
	"fabricbench/containers"
	"fabricbench/templates/internal/settings"
)

// The values of the keys that a file's sections are named for.
var (
	Targets = []string{"slurm", "mpijob", "skypilot", "lepton", "mpirun"}
	Fabrics = []string{hardware.InfiniBand, hardware.RoCE, hardware.EFA, hardware.TCP}
)

type setting = settings.Setting

// keyRow is a key, and what a setting of it does to a job.
type keyRow struct {
	settings.Key
	// apply checks a value and stores it. It is nil where a later step reads the setting from builder.last, and for
	// the keys that make a matrix of jobs.
	apply   applyFunc
	aliases map[string]string // other spellings of the Choices
}

// keyTable declares every setting of a job, in the order of the help. A row makes a flag, a FABRICBENCH_* variable
// and a key of fabricbench.yaml.
var keyTable = []keyRow{{
	Key: settings.Key{Name: "profile", Type: settings.ProfileName, Hardware: true,
		Help: "the cluster's profile, by `NAME` (default: generic)"},
	apply: storeText(func(b *builder) *string { return &b.Profile }),
}, {
	Key: settings.Key{Name: "nodes",
		Help: "run on `N` nodes, or once for each count in a list such as 2,4,8 " +
			"(default: the profile's, or all of --nodelist)"},
	apply: storeCount(1, func(b *builder) *int { return &b.Nodes }),
}, {
	Key: settings.Key{Name: "gpus_per_node", Hardware: true,
		Help: "use `N` GPUs on each node", HardwareHelp: "each node has `N` GPUs"},
	apply: storeCount(1, func(b *builder) *int { return &b.GPUsPerNode }),
}, {
	Key: settings.Key{Name: "gpu_gres", Type: settings.Bool,
		Help: "ask Slurm for the GPUs (`BOOL`: true or false); run turns it off if Slurm has no GPU GRES"},
	apply: storeBool(func(b *builder) *bool { return &b.GPUGRES }),
}, {
	Key:   settings.Key{Name: "partition", Help: "Slurm's partition, by `NAME`"},
	apply: func(b *builder, s setting) error { b.Partition = s; return nil },
}, {
	Key:   settings.Key{Name: "nodelist", Help: "the nodes, as a host `LIST` such as node[01-04]"},
	apply: (*builder).setNodeList,
}, {
	Key: settings.Key{Name: "segment",
		Help: "keep every `N` nodes, or all, within one NVLink domain; Slurm needs topology/block"},
	apply: (*builder).setSegment,
}, {
	Key: settings.Key{Name: "hostfile", Type: settings.FilePath,
		Help: "the nodes, from a `FILE` with one at the start of each line"},
	apply: (*builder).setHostFile,
}, {
	Key:   settings.Key{Name: "time", Help: "the time `LIMIT`, in Slurm's format or as 90m"},
	apply: (*builder).setTimeLimit,
}, {
	Key: settings.Key{Name: "sbatch", Shape: settings.List,
		Help: "any other sbatch or Pyxis `OPTION`, as in --sbatch=--account=hpc"},
	apply: func(b *builder, s setting) error { b.Sbatch = append(b.Sbatch, s); return nil },
}, {
	Key: settings.Key{Name: "target", Choices: Targets,
		Help: "what starts the ranks, by `NAME`: " + textutil.Either(Targets)},
	apply: storeText(func(b *builder) *string { return &b.Target }),
}, {
	Key: settings.Key{Name: "runtime", Choices: containers.RuntimeNames(),
		Help: "the container `RUNTIME`: pyxis, apptainer, or none for programs on the host"},
}, {
	Key: settings.Key{Name: "image",
		Help: "the `IMAGE`: a name in a registry, a .sqsh or .sif file, " +
			"or the word build for the image that build.sh makes"},
	apply: (*builder).checkImage,
}, {
	Key: settings.Key{Name: "pin", Shape: settings.Map, Type: settings.ComponentPin,
		Help: "build the image with another version, as `COMPONENT=VERSION`; see: fabricbench list pins"},
	apply: func(b *builder, s setting) error { b.pins = append(b.pins, s); return nil },
}, {
	Key: settings.Key{Name: "registry",
		Help: "the `REGISTRY` that build.sh pushes to, and that clusters without Slurm pull from"},
	apply: (*builder).setRegistry,
}, {
	Key: settings.Key{Name: "build_dir", Type: settings.DirPath,
		Help: "the `DIR` for what build.sh makes (default: the working folder; on hosts ~/fabricbench)"},
	apply: (*builder).setBuildDir,
}, {
	Key:   settings.Key{Name: "env", Shape: settings.Map, Help: "a variable for every rank, as `NAME=VALUE`"},
	apply: (*builder).setVariable,
}, {
	// A matrix makes this of an empty value on a variable's axis. It has no help, and so no flag.
	Key:   settings.Key{Name: "unset", NotInFiles: true},
	apply: (*builder).unsetVariable,
}, {
	Key: settings.Key{Name: "set", Shape: settings.Map, Type: settings.ParameterValue,
		Help: "a workload's `PARAMETER=VALUE`; see: fabricbench list workloads"},
	apply: (*builder).setParameter,
}, {
	Key: settings.Key{Name: "vary", Shape: settings.Map, NotInFiles: true,
		Help: "run once with each value, as `NAME=V1,V2`: " +
			"a variable, a parameter, pin.COMPONENT, or an option such as fabric"},
}, {
	Key: settings.Key{Name: "repeat", NotInFiles: true, Help: "run every job `N` times"},
}, {
	Key:   settings.Key{Name: "label", Help: "a `TEXT` that labels the job in reports"},
	apply: storeText(func(b *builder) *string { return &b.Label }),
}, {
	Key: settings.Key{Name: "probe", Type: settings.FilePath,
		Help: "the `PATH` of fabricbench on the nodes, to check their hardware; none turns that off " +
			"(default: this program)"},
	apply: (*builder).setProbe,
}, {
	Key: settings.Key{Name: "core_count",
		Help: "with --core-dumps, keep `N` core dumps for each node and step (default: 2)"},
	apply: storeCount(0, func(b *builder) *int { return &b.cores.PerNode }),
}, {
	Key: settings.Key{Name: "core_cap",
		Help: "with --core-dumps, keep core dumps up to this `SIZE` for each step (default: 64G)"},
	apply: (*builder).setCoreCap,
}, {
	Key: settings.Key{Name: "core_scratch", Type: settings.DirPath,
		Help: "with --core-dumps, the nodes' local `DIR` that core dumps are written to first (default: $TMPDIR)"},
	apply: storeMatch(plainPath, "an absolute path of letters, digits and ._-",
		func(b *builder) *string { return &b.cores.Scratch }),
}, {
	Key:   settings.Key{Name: "gpu", Hardware: true, Help: "the GPUs' `MODEL`, such as H100"},
	apply: (*builder).setGPU,
}, {
	Key: settings.Key{Name: "fabric", Choices: Fabrics, Hardware: true,
		Help: "the network's `KIND`: infiniband, roce, efa, or tcp to run without RDMA"},
	apply: storeText(func(b *builder) *string { return &b.Fabric }),
}, {
	Key:   settings.Key{Name: "nics", Hardware: true, Help: "each node has `N` RDMA devices"},
	apply: storeCount(0, func(b *builder) *int { return &b.NICs }),
}, {
	Key:   settings.Key{Name: "nic_gbps", Hardware: true, Help: "the line `RATE` of each RDMA device, in Gb/s"},
	apply: storeCount(0, func(b *builder) *int { return &b.nicGbps }),
}, {
	Key: settings.Key{Name: "multi_node_nvlink", Type: settings.Bool, Hardware: true,
		Help: "NVLink connects the nodes, as in an NVL72 rack (`BOOL`: true or false)"},
	apply: storeBool(func(b *builder) *bool { return &b.MultiNodeNVLink }),
}, {
	Key: settings.Key{Name: "arch", Choices: []string{"amd64", "arm64"},
		Help: "the nodes' `PROCESSOR`: amd64 or arm64"},
	apply:   storeText(func(b *builder) *string { return &b.Arch }),
	aliases: map[string]string{"x86_64": "amd64", "aarch64": "arm64"},
}, {
	Key: settings.Key{Name: "driver", Help: "the `VERSION` of NVIDIA's driver, to check the pins against"},
	apply: storeMatch(driverVersion, "a driver's version such as 570.133.20",
		func(b *builder) *string { return &b.Driver }),
}, {
	Key: settings.Key{Name: "instance_type", Help: "the cloud's `TYPE` of node, for mpijob and skypilot"},
	apply: storeMatch(plainName, "an instance type such as p5.48xlarge",
		func(b *builder) *string { return &b.InstanceType }),
}, {
	Key: settings.Key{Name: "rdma_resource", Help: "Kubernetes' `NAME` for the RDMA devices, such as rdma/ib"},
	apply: storeMatch(resourceName, "a resource's name such as rdma/ib",
		func(b *builder) *string { return &b.RDMAResource }),
}, {
	Key: settings.Key{Name: "tolerate", Shape: settings.List,
		Help: "for mpijob, also run on nodes that have a taint of this `KEY`"},
	apply: (*builder).addToleration,
}, {
	Key: settings.Key{Name: "switch_label",
		Help: "for mpijob, the `KEY` of the label that names a node's leaf switch (default: a well-known one)"},
	apply: storeMatch(labelKey, "a label's key such as example.com/leaf",
		func(b *builder) *string { return &b.SwitchLabel }),
}, {
	Key: settings.Key{Name: "infra", Help: "SkyPilot's `INFRA`: k8s, or a cloud for VMs, as in nebius/eu-north1"},
	apply: storeMatch(infraName, "one of SkyPilot's infras, such as k8s or nebius/eu-north1",
		func(b *builder) *string { return &b.Infra }),
}, {
	Key: settings.Key{Name: "core_dumps", Type: settings.Switch,
		Help: "keep the core dumps of ranks that crash, and report backtraces after a crash or a hang"},
	apply: storeBool(func(b *builder) *bool { return &b.keepsCores }),
}, {
	Key: settings.Key{Name: "force", Type: settings.Switch, NotInFiles: true, NoVariable: true,
		Help: "continue although the versions or parameters are known to fail, or this host lacks the image"},
	apply: storeBool(func(b *builder) *bool { return &b.Forced }),
}}

// Keys lists the keys that have a flag, in the order of the help.
func Keys() (keys []settings.Key) {
	for _, row := range keyTable {
		if row.Help != "" {
			keys = append(keys, row.Key)
		}
	}
	return keys
}

// Schema returns the keys that a file may hold.
func Schema() settings.Schema {
	schema := settings.Schema{}
	for _, row := range keyTable {
		if !row.NotInFiles {
			schema[row.Name] = row.Shape
		}
	}
	return schema
}

// findKey returns the row of a key, and whether there is one.
func findKey(name string) (keyRow, bool) {
	for _, row := range keyTable {
		if row.Name == name {
			return row, true
		}
	}
	return keyRow{}, false
}
