package slurm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"fabricbench/collector/result"
	"fabricbench/sbatch/internal/nodes"
)

// sampleScript is the probe for a step in a running job. It also reads that job's processes, at the same time.
func sampleScript() string {
	return "{\n" + jobPartScript("processes") + "} &\n" + nodes.ProbeScript + "wait\n"
}

// jobPartScript reads one part of the job that the step belongs to.
func jobPartScript(part string) string {
	return fmt.Sprintf(`attempt %s %.0f "$fabricbench" probe --job-part %[1]s`+"\n", part, nodes.ProbeTime.Seconds())
}

// readProcesses returns the processes that sampleScript has found, or nil if it could not read them.
func readProcesses(facts map[string]string) (processes *result.JobProcesses) {
	if json.Unmarshal([]byte(facts["processes"]), &processes) != nil {
		return nil
	}
	return processes
}

// queryRAS asks NCCL's RAS service on the one selected node of a job.
func queryRAS(ctx context.Context, s Selection) *result.RASAnswer {
	answers, err := Ask(ctx, s, jobPartScript("ras"), nodes.ProbeTime+2*time.Second)
	if err != nil {
		return &result.RASAnswer{Problem: err.Error()}
	}
	var answer result.RASAnswer
	if json.Unmarshal([]byte(answers[0].Facts["ras"]), &answer) != nil {
		answer.Problem = cmp.Or(answers[0].Problem, "the query did not end in time")
	}
	return &answer
}
