package kubernetes

import (
	"bytes"
	"regexp"
)

// nodeNamer replaces the names of a job's pods by those of their nodes. A pod's host name is the pod's, so NCCL, MPI
// and the benchmarks print that, and it means nothing once the job is gone.
type nodeNamer struct {
	job     []byte
	pattern *regexp.Regexp
	nodeOf  map[string]string // by the pod's role and number
}

func newNodeNamer(job string, workers []pod) nodeNamer {
	n := nodeNamer{job: []byte(job), nodeOf: map[string]string{"launcher": "launcher"}}
	domain := `\.` + job + `\.[a-z0-9-]+\.svc(?:\.cluster\.local)?`
	n.pattern = regexp.MustCompile(job + `-(worker-\d+|launcher)(?:` + domain + `)?`)
	for _, worker := range workers {
		if match := n.pattern.FindStringSubmatch(worker.Metadata.Name); match != nil {
			n.nodeOf[match[1]] = worker.Spec.NodeName
		}
	}
	return n
}

// rename returns a line with the nodes' names. The launcher runs no rank, so its node is not named.
func (n nodeNamer) rename(line []byte) []byte {
	if !bytes.Contains(line, n.job) {
		return line
	}
	return n.pattern.ReplaceAllFunc(line, func(name []byte) []byte {
		if node := n.nodeOf[string(n.pattern.FindSubmatch(name)[1])]; node != "" {
			return []byte(node)
		}
		return name
	})
}
