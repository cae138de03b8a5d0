package burnin

import (
	"fmt"
	"slices"

	"fabricbench/collector/analyze"
	"fabricbench/collector/hardware"
	"fabricbench/collector/result"
)

// portFaults returns the faults in the counters of a node's compute ports.
func (j *Judge) portFaults(in interval) (faults []*Fault) {
	for _, was := range analyze.ComputePorts(in.was, j.options.Expected) {
		at := slices.IndexFunc(in.now.NICs, was.Is)
		if at < 0 || !was.Active() {
			continue
		}
		now := in.now.NICs[at]
		for i := range portLimits {
			l := &portLimits[i]
			in.noteMeasured(l.code, was.Errors != nil && now.Errors != nil && now.Fabric != hardware.EFA)
			for _, counter := range l.counters {
				if f := j.counterFault(l, in, was, now, counter); f != nil {
					faults = append(faults, f)
				}
			}
		}
	}
	return faults
}

// counterFault returns the fault of a counter that is over its limit, or nil.
func (j *Judge) counterFault(l *limit, in interval, was, now result.NIC, counter string) *Fault {
	port := now.Label()
	sum, isOver := j.exceeds(l, in, windowKey{port, counter}, riseOf(was.Errors, now.Errors, counter))
	if !isOver {
		return nil
	} else if l.warns {
		in.warned[l.code] = true
		return nil
	}
	text := fmt.Sprintf("%s rose from %d to %d", counter, was.Errors[counter], now.Errors[counter])
	cause := "nic-errors"
	if l.per > 0 {
		text = fmt.Sprintf("%s rose by %.0f, and the limit is %s", counter, sum, l.text)
	} else if l.code == result.CriterionLinkDrops {
		text, cause = "flapped: "+text, "ib-port-down"
	}
	f := in.fault(l.code, result.PartNIC, port, port+" "+text)
	f.Cause = cause
	f.canBeShared = true
	f.isRetries = counter == retryCounter
	return f
}
