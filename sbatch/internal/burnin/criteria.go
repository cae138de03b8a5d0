package burnin

import (
	"fmt"
	"slices"
	"strconv"

	"fabricbench/collector/result"
	"fabricbench/collector/textutil"
)

// Missing returns the hosts that have missed a criterion, by their own fault or not.
func (j *Judge) Missing(code result.CriterionCode) []string {
	return hostsOf(j.nodesThat(func(n *node) bool {
		return slices.ContainsFunc(n.faults, func(f *Fault) bool { return f.Criterion == code })
	}))
}

// ProbeCriteria returns the criteria that the probes decide, and the nodes on which they could not.
func (j *Judge) ProbeCriteria() (criteria []result.Criterion, omissions []result.Omission) {
	others := []limit{bitErrorLimit, memoryLimit, throttlingLimit, xidLimit, hardwareLimit}
	for _, l := range slices.Concat(portLimits, others) {
		unmeasured := hostsOf(j.nodesThat(func(n *node) bool { return !n.measured[l.code] }))
		c := j.criterionOf(l)
		if len(unmeasured) == len(j.nodes) {
			if c.Result == result.CriterionMet {
				c.Figure, c.Result = "", result.CriterionNotTested
			}
			omissions = append(omissions, result.Omission{What: l.name, Why: l.lacking})
		} else if unmeasured != nil {
			omissions = append(omissions, result.Omission{What: l.name, Why: l.lacking, Nodes: unmeasured})
		}
		criteria = append(criteria, c)
	}
	return criteria, omissions
}

func (j *Judge) criterionOf(l limit) result.Criterion {
	c := result.Criterion{Code: l.code, Name: l.name, Limit: l.text, Result: result.CriterionMet}
	worst := j.worst[l.code]
	c.Figure = fmt.Sprintf(l.format, worst.value)
	if c.Nodes = j.Missing(l.code); c.Nodes != nil {
		c.Result = result.CriterionMissed
	} else if c.Nodes = hostsOf(j.nodesThat(func(n *node) bool { return n.warned[l.code] })); c.Nodes != nil {
		c.Result = result.CriterionWarning
	} else if worst.value > l.most && l.counters != nil {
		c.Result = result.CriterionWarning // retries that a failed partner explains
	}
	if worst.value > 0 {
		c.Figure += " on " + worst.place
	} else if c.Nodes != nil {
		c.Figure = "on " + textutil.Plural(len(c.Nodes), "node")
	}
	return c
}

// NetworkCriteria returns the criteria that the rounds of collectives decide.
func (j *Judge) NetworkCriteria() []result.Criterion {
	stability := result.Criterion{
		Code: result.CriterionStability, Name: "Crashes, hangs, wrong data", Limit: "none", Figure: "0",
	}
	stretch := result.Criterion{
		Code: result.CriterionStretch, Name: "Worst stretch of bandwidth",
		Limit: fmt.Sprintf("%g%% of peers; once, %g%%", j.options.SlowBelow, min(clearlySlow, j.options.SlowBelow)),
	}
	failures := map[result.CriterionCode]int{result.CriterionStability: j.unlisted}
	for _, f := range j.openFailures() {
		failures[f.criterion()]++
	}
	var worst measurement
	for _, n := range j.nodes {
		if percent := j.LoadOf(n.host).NetworkPercent; lowest(worst.value, percent) != worst.value {
			worst = measurement{percent, n.host}
		}
	}
	for _, c := range []*result.Criterion{&stability, &stretch} {
		c.Result, c.Nodes = result.CriterionMet, j.Missing(c.Code)
		if c.Nodes != nil || failures[c.Code] > 0 {
			c.Result = result.CriterionMissed
		}
	}
	if count := len(stability.Nodes) + failures[stability.Code]; count > 0 {
		stability.Figure = strconv.Itoa(count)
	} else if !slices.ContainsFunc(j.nodes, func(n *node) bool { return n.partners != nil && n.load.Seconds > 0 }) {
		stability.Figure, stability.Result = "", result.CriterionNotTested
	}
	if worst.value == 0 {
		stretch.Result = result.CriterionNotTested
	} else {
		stretch.Figure = fmt.Sprintf("%g%% with %s", worst.value, worst.place)
	}
	if j.dips > 0 && stretch.Result == result.CriterionMet {
		stretch.Result = result.CriterionWarning
	}
	return []result.Criterion{stability, stretch}
}
