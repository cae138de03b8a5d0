package doctor

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/containers"
	"fabricbench/sbatch/internal/nodes"
	"fabricbench/templates"
)

//go:embed node.sh
var nodeScript string

// fileCheckTime is the most that one of node.sh's file checks takes.
const fileCheckTime = 6 * time.Second

// checkNodes runs the probe and the file checks of all jobs on the nodes, and then the trials.
func (e *checker) checkNodes(ctx context.Context) error {
	fileChecks := e.fileChecks()
	limit := nodes.ProbeTime + time.Duration(len(fileChecks)+1)*fileCheckTime
	answers, err := e.allocation.Ask(ctx, nil, nodeScript+nodes.ProbeScript+strings.Join(fileChecks, ""), limit)
	if err != nil {
		return err
	}
	for _, skipped := range nodes.Silent(answers) {
		e.addForAll(skipped.Nodes, outcome{"nodes", notChecked, skipped.Reason, ""})
	}
	var answered []string
	facts := map[string]map[string]string{}
	for _, answer := range answers {
		if answer.Problem == "" {
			answered = append(answered, answer.Host)
			facts[answer.Host] = answer.Facts
		}
	}
	if e.reachedANode = answered != nil; !e.reachedANode {
		return nil
	}
	for i, job := range e.jobs {
		e.addByHost(job.Workload, answered, func(host string) []outcome {
			ofHardware := nodeOutcomes(job.Needs, facts[host], e.preflight.Advice)
			return append(e.fileOutcomes(i, facts[host]), ofHardware...)
		})
	}
	return e.runTrials(ctx, answered)
}

// fileChecks returns the lines of script whose answers fileOutcomes reads.
func (e *checker) fileChecks() (lines []string) {
	if e.scratch != "" && e.preflight.NeedsSharedFolder {
		call := nodes.Call("check_files", "output", "folder_state", e.scratch)
		lines = append(lines, strings.TrimSpace(call)+` "$node"`+"\n")
	}
	for i, job := range e.jobs {
		needs := job.Needs
		if containers.IsFile(needs.Image) && !slices.Contains(e.badImages, needs.Image) {
			size := strconv.Itoa(containers.HeadSize)
			lines = append(lines, nodes.Call("check_files", key("image", i), "image_head", size, needs.Image))
		}
		if len(needs.HostFiles) > 0 {
			call := append([]string{"check_files", key("files", i), "missing_files"}, needs.HostFiles...)
			lines = append(lines, nodes.Call(call...))
		}
		if needs.CoreDumps {
			lines = append(lines, nodes.Call("check_files", key("cores", i), "core_faults", needs.CoreScratch))
		}
		if job.Runtime == containers.Apptainer {
			lines = append(lines, nodes.Call("check_files", key("apptainer", i), "apptainer_version"))
		}
		if job.Runtime == containers.None {
			start := strings.TrimSpace(nodes.Call("check_files", key("programs", i), "program_faults", e.dir))
			rest := nodes.Call(append([]string{needs.Env["PATH"], needs.Env["LD_LIBRARY_PATH"]}, needs.Programs...)...)
			lines = append(lines, start+" "+cmp.Or(needs.HostEnv, "''")+" "+rest)
		}
		if e.preflight.NeedsMpirun {
			start := strings.TrimSpace(nodes.Call("check_files", key("mpi", i), "mpirun_version"))
			lines = append(lines, start+" "+cmp.Or(needs.HostEnv, "''")+" "+nodes.Call(needs.Env["PATH"]))
		}
	}
	return lines
}

// key names one job's fact in a node's answer.
func key(name string, job int) string { return fmt.Sprint(name, job) }

// fileOutcomes judges one node's answers to the file checks of the i-th job.
func (e *checker) fileOutcomes(i int, facts map[string]string) (outcomes []outcome) {
	judge := func(name, key string, read func(answer, failure string) outcome) {
		if _, wasChecked := facts[key+".status"]; !wasChecked {
			return
		}
		o := outcome{Status: failed, Reason: "the file system did not answer in 5s", Fix: "see the node's mounts"}
		if !nodes.TimedOut(facts, key) {
			failure := nodes.LastLine(facts[key+".errors"])
			o = read(strings.TrimSpace(facts[key]), strings.TrimSpace(failure[strings.LastIndexByte(failure, ':')+1:]))
		}
		o.Name = name
		outcomes = append(outcomes, o)
	}
	needs, runtime := e.jobs[i].Needs, e.jobs[i].Runtime
	judge("output", "output", func(state, failure string) outcome {
		const fix = "give -o a folder on a file system that the nodes share and can write; else the job leaves no log"
		switch state {
		case "writable":
			return outcome{Status: ok, Reason: e.dir + " is shared and writable"}
		case "missing":
			return outcome{Status: failed, Reason: e.dir + " is not shared with this host", Fix: fix}
		}
		return outcome{Status: failed, Reason: "cannot write in " + e.dir + ": " + failure, Fix: fix}
	})
	judge("image", key("image", i), func(_, failure string) outcome {
		if failure != "" {
			return outcome{Status: failed, Reason: "cannot read " + needs.Image + ": " + failure,
				Fix: "put it in a folder that the nodes share, and name it with --image or --build-dir"}
		}
		if o := judgeImage(runtime, needs.Image, facts[key("image", i)]); o.Status != ok {
			return o
		}
		return outcome{Status: ok, Reason: "can read " + needs.Image}
	})
	judge("apptainer", key("apptainer", i), func(version, _ string) outcome {
		if version == "" {
			return outcome{Status: failed, Reason: "neither apptainer nor singularity runs",
				Fix: "load its module in this shell, or install it on the nodes"}
		}
		return outcome{Status: ok, Reason: version}
	})
	judge("mpi", key("mpi", i), func(version, _ string) outcome {
		if !strings.Contains(version, "(Open") { // "(Open MPI)", or "(OpenRTE)" under another name
			return outcome{Status: failed, Reason: "there is no mpirun of Open MPI",
				Fix: "install it at one path on all hosts; if `ssh HOST mpirun` does not find it, give --env PATH=DIRS"}
		}
		return outcome{Status: ok, Reason: version}
	})
	judge("host-files", key("files", i), func(missing, _ string) outcome {
		if missing != "" {
			return outcome{Status: failed, Reason: "there is no " + strings.ReplaceAll(missing, "\n", ", "),
				Fix: "install it on the node, or choose another --profile"}
		}
		return outcome{Status: ok, Reason: "has " + strings.Join(needs.HostFiles, ", ")}
	})
	judge("core-dumps", key("cores", i), func(fault, _ string) outcome {
		if folder, isScratch := strings.CutPrefix(fault, "scratch "); isScratch {
			return outcome{Status: failed, Reason: "cannot write in " + folder,
				Fix: "name a local folder with --core-scratch"}
		}
		if fault == "gdb" && needs.Image == "" {
			return outcome{Status: warning, Reason: "there is no gdb, so a crash gives no backtrace",
				Fix: "install gdb on the nodes"}
		}
		return outcome{Status: ok, Reason: "has a folder for cores"}
	})
	judge("programs", key("programs", i), func(faults, _ string) outcome { return judgePrograms(needs, faults) })
	return outcomes
}

// judgePrograms judges the output of node.sh's program_faults.
func judgePrograms(needs templates.Needs, faults string) outcome {
	missing := map[string][]string{}
	for line := range strings.Lines(faults) {
		if kind, name, _ := strings.Cut(strings.TrimSpace(line), " "); !slices.Contains(missing[kind], name) {
			missing[kind] = append(missing[kind], name)
		}
	}
	switch {
	case missing["program"] != nil:
		return outcome{Status: failed, Reason: "cannot find " + strings.Join(missing["program"], ", "),
			Fix: "give --set bin_dir=DIR with a folder that the nodes have, " +
				"or build with the build.sh of `fabricbench render -o DIR`"}
	case missing["library"] != nil: // a workload's own script may still add their folder
		return outcome{Status: warning, Reason: "the loader does not find " + strings.Join(missing["library"], ", "),
			Fix: "load their module first, or give --env LD_LIBRARY_PATH=DIR"}
	}
	return outcome{Status: ok, Reason: "has " + strings.Join(needs.Programs, ", ")}
}
