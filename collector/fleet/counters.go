package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// watchedCounter is an error counter that a part's own wear makes rise, and neither congestion nor a peer.
type watchedCounter struct {
	code  string // of the fault
	least uint64 // the rise over several jobs from which its node is suspect
}

const (
	nicErrors    = "nic-errors"
	gpuErrors    = "gpu-errors"
	nvlinkErrors = "nvlink-errors"
)

var watchedCounters = map[string]watchedCounter{
	"link_downed":                     {nicErrors, 2},
	"carrier_down_count":              {nicErrors, 2},
	"link_error_recovery":             {nicErrors, 2},
	"local_link_integrity_errors":     {nicErrors, 2},
	"excessive_buffer_overrun_errors": {nicErrors, 2},
	"symbol_error":                    {nicErrors, 20},
	"port_rcv_errors":                 {nicErrors, 20},
	result.RemappedRows:               {gpuErrors, 2},
	result.ECCCorrected:               {gpuErrors, 100},
	result.PCIeReplays:                {gpuErrors, 100},
	"recovery":                        {nvlinkErrors, 2},
	"replay":                          {nvlinkErrors, 100},
	"crc_flit":                        {nvlinkErrors, 100},
	"crc_data":                        {nvlinkErrors, 100},
}

// steepRise is the multiple of a counter's least rise that is enough in a single step.
const steepRise = 10

// watched returns the rule of a counter, which is zero if there is none. An NVLink's counter is led by its number.
func watched(name string) watchedCounter {
	return watchedCounters[name[strings.IndexByte(name, '/')+1:]]
}

// risesBetween returns how far each counter has risen. It is nil if none has, or if the first could not be read.
func risesBetween(was, now result.Counters) (rises result.Counters) {
	for name, count := range now {
		if was != nil && count > was[name] {
			if rises == nil {
				rises = result.Counters{}
			}
			rises[name] = count - was[name]
		}
	}
	return rises
}

// trend is a counter's rise in each of the last probed jobs, without a break.
type trend struct {
	Jobs  int
	Total uint64
}

// extendTrends returns the trends after one more job. A counter that has not risen has none any more.
func extendTrends(trends map[string]trend, rises result.Counters) map[string]trend {
	if len(rises) == 0 {
		return nil
	}
	extended := map[string]trend{}
	for name, rise := range rises {
		extended[name] = trend{trends[name].Jobs + 1, trends[name].Total + rise}
	}
	return extended
}

// risingFaults returns a fault for each kind of a part's counters that keep rising, or have risen steeply.
func risingFaults(part *partRecord) (faults []Fault) {
	for _, name := range slices.Sorted(maps.Keys(part.Trends)) {
		t, rule := part.Trends[name], watched(name)
		isKnown := slices.ContainsFunc(faults, func(fault Fault) bool { return fault.Code == rule.code })
		if isKnown || t.Total < rule.least || t.Jobs == 1 && t.Total < steepRise*rule.least {
			continue
		}
		evidence := fmt.Sprintf("%s: %s rose by %d, to %d", part.Name, name, t.Total, part.Errors[name])
		if t.Jobs > 1 {
			evidence += fmt.Sprintf(", over %d jobs in a row", t.Jobs)
		}
		faults = append(faults,
			Fault{State: Suspect, Code: rule.code, Evidence: evidence, Part: part.Part, Test: Test{Probe: true}})
	}
	return faults
}
