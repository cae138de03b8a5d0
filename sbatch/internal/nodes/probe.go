package nodes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"fabricbench/collector/result"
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

// TimedOut reports whether an attempt was ended because it hung.
func TimedOut(facts map[string]string, key string) bool {
	return facts[key+".status"] == "124" || facts[key+".status"] == "137"
}
