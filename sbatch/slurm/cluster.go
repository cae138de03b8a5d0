package slurm

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Node is a node as a member of one partition.
type Node struct {
	Name, Partition string
	IsDefault       bool // of the partition
	GPUs            int
	GPUTypes        []string
	Features        []string
}

var (
	// gpuResource is "gpu:8", "gpu:h100:8" or "gpu:4090:no_consume:8", without the sockets that may follow in brackets.
	gpuResource = regexp.MustCompile(`^gpu:(?:([^:]*):)?(?:no_consume:)?(\d+)$`)
	brackets    = regexp.MustCompile(`\([^)]*\)`)
	migSlice    = regexp.MustCompile(`\dg\.\d+gb`) // no rank can use one
)

// listNodes lists the nodes of the partitions that the user can see.
func listNodes(ctx context.Context) ([]Node, error) {
	stdout, _, err := run(ctx, "", "sinfo", "--noheader", "--Node", "--format=%N|%P|%G|%f")
	return parseNodes(stdout), err
}

func parseNodes(text string) (nodes []Node) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 4)
		if len(fields) < 4 {
			continue
		}
		node := Node{Name: fields[0], Features: strings.Split(fields[3], ",")}
		node.Partition, node.IsDefault = strings.CutSuffix(fields[1], "*")
		node.GPUs, node.GPUTypes = countGPUs(fields[2])
		nodes = append(nodes, node)
	}
	return nodes
}

// countGPUs counts the GPUs in a list of generic resources, and returns their types.
func countGPUs(resources string) (gpus int, types []string) {
	for resource := range strings.SplitSeq(brackets.ReplaceAllString(resources, ""), ",") {
		if match := gpuResource.FindStringSubmatch(resource); match != nil && !migSlice.MatchString(match[1]) {
			count, _ := strconv.Atoi(match[2]) // digits
			gpus += count
			types = append(types, match[1])
		}
	}
	return gpus, types
}

// NodeState is a node's state as a member of one partition.
type NodeState struct {
	Name, Partition string
	IsDefault, IsUp bool   // of the partition
	State, Reason   string // as sinfo prints them, such as "idle~" or "drained"
	MemoryMB        int
}

// nodeStates lists the nodes of every partition, hidden ones too.
func nodeStates(ctx context.Context) (all []NodeState, err error) {
	stdout, _, err := run(ctx, "", "sinfo", "--all", "--noheader", "--Node", "--format=%N|%P|%a|%T|%m|%E")
	for line := range strings.Lines(stdout) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", 6); len(fields) == 6 {
			node := NodeState{Name: fields[0], IsUp: fields[2] == "up", State: fields[3], Reason: fields[5]}
			node.Partition, node.IsDefault = strings.CutSuffix(fields[1], "*")
			node.MemoryMB, _ = strconv.Atoi(fields[4]) // 0 is unknown
			if node.Reason == "none" {
				node.Reason = ""
			}
			all = append(all, node)
		}
	}
	return all, err
}

// Shown is the output of `scontrol show`.
type Shown string

// show runs `scontrol show`. If that fails, the output has no values.
func show(ctx context.Context, args ...string) Shown {
	stdout, _, _ := run(ctx, "", "scontrol", append([]string{"show"}, args...)...)
	return Shown(stdout)
}

// Value returns a key's value, or "".
func (s Shown) Value(key string) string {
	if match := regexp.MustCompile(`\b` + key + ` *= ?(\S+)`).FindStringSubmatch(string(s)); match != nil {
		return match[1]
	}
	return ""
}

var mpiType = regexp.MustCompile(`\b(pmix(_v\d+)?|pmi2)\b`)

// mpiTypes lists the ways in which srun can start MPI ranks.
func mpiTypes(ctx context.Context) []string {
	stdout, stderr, _ := run(ctx, "", "srun", "--mpi=list") // releases differ in which stream they use
	return slices.Compact(mpiType.FindAllString(stdout+stderr, -1))
}

// lacksGPUResource reports whether Slurm says that no node has GPUs as a generic resource.
func lacksGPUResource(ctx context.Context) bool {
	stdout, _, err := run(ctx, "", "sinfo", "--all", "--noheader", "--format=%G")
	return err == nil && strings.TrimSpace(stdout) != "" && !strings.Contains(stdout, "gpu")
}

// lacksPyxis reports whether srun's help, which lists the options of its plugins, has none of Pyxis's.
func lacksPyxis(ctx context.Context) bool {
	stdout, _, err := run(ctx, "", "srun", "--help")
	return err == nil && !strings.Contains(stdout, "--container-image")
}
