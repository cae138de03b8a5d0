package templates

import (
	"errors"
	"fmt"
	"slices"

	"fabricbench/collector/textutil"
)

// maxJobs keeps a typing mistake from flooding the queue.
const maxJobs = 500

// Render renders the jobs of workloads and suites, in the order in which to run them. The layers of settings override
// the configuration file and the profile, and a later layer overrides an earlier one. Every error is a fault in the
// settings.
//
// id marks the jobs of a matrix, which comes of a suite, of the keys "vary" and "repeat", or of a list of node counts
// or of a parameter's values. It may be empty.
func (c *Catalog) Render(id string, names []string, layers ...[]Setting) ([]*RenderedJob, error) {
	grids, err := c.gridsOf(names, layers)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(grids, (*grid).isMatrix) {
		return plainJobs(grids)
	}

	var rounds [][]*RenderedJob
	total := 0
	for _, g := range grids {
		if g.size() > maxJobs {
			return nil, tooMany(g.size())
		}
		jobs, err := g.jobs(id)
		if err != nil {
			return nil, err
		}
		if total += len(jobs) * g.rounds; total > maxJobs {
			return nil, tooMany(total)
		}
		for round := range g.rounds {
			if round == len(rounds) {
				rounds = append(rounds, nil)
			}
			for _, job := range jobs {
				rounds[round] = append(rounds[round], new(*job))
			}
		}
	}
	jobs := slices.Concat(rounds...)
	unused := unusedAxes(grids)
	for _, job := range jobs {
		job.Warnings = slices.Concat(unused, job.Warnings)
	}
	return jobs, nil
}

func tooMany(jobs int) error {
	return fmt.Errorf("that makes at least %d jobs, and a matrix may have %d; "+
		"vary fewer values, repeat less often, or run it in parts", jobs, maxJobs)
}

func (c *Catalog) gridsOf(names []string, layers [][]Setting) (grids []*grid, err error) {
	members := func(name string) []string {
		if suite, ok := c.suites[name]; ok {
			return workloadsOf(suite)
		}
		return []string{name}
	}
	var named []string
	for _, name := range names {
		if c.IsAcceptance(name) {
			return nil, errors.New("acceptance chooses its steps while it runs, so it cannot be " +
				"rendered or combined with other workloads; use `fabricbench run acceptance` by itself")
		}
		if _, isSuite := c.suites[name]; !isSuite && c.workloads[name] == nil {
			kind := "workload"
			if len(c.suites) > 0 {
				kind += " or suite"
			}
			return nil, textutil.Unknown(kind, name, slices.Concat(sortedKeys(c.workloads), sortedKeys(c.suites)))
		}
		named = append(named, members(name)...)
	}
	for _, name := range names {
		for _, workload := range members(name) {
			g, err := c.newGrid(workload, c.suites[name], named, layers)
			if err != nil {
				return nil, err
			}
			grids = append(grids, g)
		}
	}
	return grids, nil
}

func plainJobs(grids []*grid) (jobs []*RenderedJob, err error) {
	for _, g := range grids {
		job, err := g.render(0, g.base)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// unusedAxes returns a warning for each axis that is left out of every job, since the user expects a comparison.
func unusedAxes(grids []*grid) (warnings []string) {
	for _, g := range grids {
		for _, a := range g.axes {
			warning := fmt.Sprintf("%s: every value of %s gives the same job, which runs once",
				a.Source.Origin, a.short)
			shown := slices.ContainsFunc(grids, func(g *grid) bool { return g.shown[a.String()] })
			if !shown && len(a.Values) > 1 && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
