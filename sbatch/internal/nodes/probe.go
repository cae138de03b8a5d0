package nodes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fabricbench/collector/marker"
	"fabricbench/collector/result"
	"fabricbench/sbatch"
)

// ProbeTime is how long a probe may take. It is more than the probe itself waits for a driver that hangs.
const ProbeTime = 30 * time.Second

// ProbeScript is the body of a script that runs the probe.
var ProbeScript = fmt.Sprintf(`tell binary "$fabricbench"
attempt probe %.0f "$fabricbench" probe --format json
`, ProbeTime.Seconds())

// ReadProbe returns what came of ProbeScript: a topology, or why there is none.
func ReadProbe(facts map[string]string) (topology *result.Topology, problem string) {
	switch status, message := facts["probe.status"], LastLine(facts["probe.errors"]); {
	case status == "127" && facts["binary"] == "fabricbench":
		return nil, "this machine's fabricbench does not run there; put one that does on its PATH, or give --probe PATH"
	case status == "126" || status == "127":
		return nil, fmt.Sprintf("cannot run %s; put fabricbench in a folder that the nodes share", facts["binary"])
	case TimedOut(facts, "probe"):
		return nil, fmt.Sprintf("the probe hung for %s", ProbeTime)
	case status != "0":
		return nil, "the probe failed: " + cmp.Or(message, "status "+status)
	}
	if err := json.Unmarshal([]byte(facts["probe"]), &topology); err != nil || topology == nil || topology.Schema != 1 {
		return nil, "the probe's answer is unreadable; is " + facts["binary"] + " of another release there?"
	}
	return topology, ""
}

// SaveProbes adds a line to each node's file in dir, as a rendered job does, and writes the markers that tell of them
// to log. It takes the answers to ProbeScript, and gives a Problem to each that has no topology.
func SaveProbes(dir string, answers []sbatch.Answer, log io.Writer) (map[string]*result.Topology, error) {
	probes := map[string]*result.Topology{}
	err := os.MkdirAll(dir, 0o777)
	for i, answer := range answers {
		if answer.Problem == "" {
			probes[answer.Host], answers[i].Problem = ReadProbe(answer.Facts)
		}
		line := ""
		if probes[answer.Host] != nil {
			line = strings.TrimSpace(answer.Facts["probe"])
		}
		err = cmp.Or(err, appendLine(filepath.Join(dir, answer.Host+".json"), line))
	}
	var markers strings.Builder
	for _, skipped := range Silent(answers) {
		markers.WriteString(marker.Warning("no probe of "+strings.Join(skipped.Nodes, ",")) + "\n")
	}
	_, logErr := fmt.Fprintln(log, markers.String()+marker.Probes.Line(marker.ExactPair("dir", dir)))
	return probes, cmp.Or(err, logErr)
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// TimedOut reports whether an attempt was ended because it hung.
func TimedOut(facts map[string]string, key string) bool {
	return facts[key+".status"] == "124" || facts[key+".status"] == "137"
}
