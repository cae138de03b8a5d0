package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/hostlist"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

// nearPartners is how many partners a retested node gets from its own leaf, if it can. Two of them then show what a
// good pair reaches, and a third can decide on a rail that fails.
const nearPartners = 3

// surveyPartners returns the idle nodes to test the retested ones with, in their partition. The others are all the
// nodes that cannot be partners.
func (t *Retest) surveyPartners(ctx context.Context, selection sbatch.Selection) (sbatch.Survey, error) {
	selection.Job, selection.Hosts = t.unheld, t.hosts
	own, err := t.request.Scheduler.Survey(ctx, selection)
	if err != nil {
		return own, err
	}
	selection.Hosts = t.pool
	idle, err := t.request.Scheduler.Survey(ctx, inPartition(selection, own.Partition))
	if err != nil {
		return idle, err
	}
	idle.Hosts = t.choosePartners(&idle, own)
	return idle, nil
}

// choosePartners returns partners among the idle nodes, and moves the bad and suspect ones to the others. It prefers
// those near a retested node, and then those that the database knows to be good. Any partner must pass the retest's
// own steps before it counts as good.
func (t *Retest) choosePartners(idle *sbatch.Survey, own sbatch.Survey) (partners []string) {
	var fit, unfit []string
	for _, host := range idle.Hosts {
		switch node := t.known.get(host); {
		case slices.Contains(t.hosts, host):
		case node.State == fleet.Bad || node.State == fleet.Suspect:
			unfit = append(unfit, host)
		default:
			fit = append(fit, host)
		}
	}
	if unfit != nil {
		idle.Others = append(idle.Others, skipped(unfit, "not known to be good; `fabricbench nodes` says why"))
	}
	slices.SortStableFunc(fit, func(a, b string) int {
		first, second := t.known.get(a), t.known.get(b)
		return cmp.Or(
			sbatch.TrueFirst(first.State == fleet.Healthy, second.State == fleet.Healthy),
			sbatch.TrueFirst(first.State == fleet.Stale, second.State == fleet.Stale),
			sbatch.TrueFirst(len(first.Faults) == 0, len(second.Faults) == 0),
		)
	})
	fill := func(wanted int, suits func(host string) bool) {
		for _, host := range partners {
			if suits(host) {
				wanted--
			}
		}
		for _, host := range fit {
			if wanted > 0 && suits(host) && !slices.Contains(partners, host) {
				partners = append(partners, host)
				wanted--
			}
		}
	}
	for _, host := range t.hosts {
		place := t.known.get(host).Place
		if domain := cmp.Or(own.Domains[host], place.Rack); domain != "" {
			fill(max(nearPartners, t.leastInDomain-1), func(other string) bool {
				return cmp.Or(idle.Domains[other], t.known.get(other).Rack) == domain
			})
		}
		if leaf := cmp.Or(own.Leaves[host], place.Switch); leaf != "" {
			fill(nearPartners, func(other string) bool {
				return cmp.Or(idle.Leaves[other], t.known.get(other).Switch) == leaf
			})
		}
	}
	fill(max(nearPartners, len(t.hosts)+1, t.leastInRun-1), func(string) bool { return true })
	return partners
}

// awaitPartners waits until there are two partners, or one if no other can become idle in time.
func (t *Retest) awaitPartners(ctx context.Context) error {
	r := t.request
	deadline := time.Now().Add(r.Wait)
	for logged := false; ; logged = true {
		idle, err := t.surveyPartners(ctx, r.selection())
		cannotImprove := !idle.Busy || time.Now().After(deadline)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%w: nothing was changed", sbatch.ErrInterrupted)
		case err != nil, len(idle.Hosts) > 1, len(idle.Hosts) == 1 && cannotImprove:
			return err
		case cannotImprove:
			return t.noPartner(idle)
		case !logged:
			r.Log.Infof("waiting up to %s for good partners to be idle", r.Wait)
		}
		sbatch.Pause(ctx, queuePause)
	}
}

// noPartner returns the error that says why each node cannot be a partner.
func (t *Retest) noPartner(idle sbatch.Survey) error {
	var lines strings.Builder
	for _, others := range idle.Others {
		if hosts := slices.DeleteFunc(slices.Clone(others.Nodes), t.isNamed); len(hosts) > 0 {
			lines.WriteString("\n  " + skipped(hosts, others.Reason).String())
		}
	}
	return fmt.Errorf("%w, since no good partner is free for %s%s",
		ErrNoNodes, hostlist.Compress(t.hosts), lines.String())
}

// survey returns the retested nodes with their partners.
func (t *Retest) survey(ctx context.Context, selection sbatch.Selection) (sbatch.Survey, error) {
	partners, err := t.surveyPartners(ctx, selection)
	if err != nil {
		return partners, err
	} else if partners.Hosts == nil {
		return sbatch.Survey{}, t.noPartner(partners)
	}
	selection.Hosts = slices.Concat(t.hosts, partners.Hosts)
	slices.SortFunc(selection.Hosts, textutil.CompareNaturally)
	if selection.DryRun { // nothing holds the drained nodes, so they would not count as idle
		partners.Hosts, partners.Others = selection.Hosts, nil
		return partners, nil
	}
	all, err := t.request.Scheduler.Survey(ctx, inPartition(selection, partners.Partition))
	if err == nil && !slices.ContainsFunc(all.Hosts, t.isNamed) {
		return sbatch.Survey{}, noneIdle(all)
	}
	return all, err
}
