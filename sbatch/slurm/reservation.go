package slurm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"fabricbench/collector/hostlist"
)

// reservation is one of Slurm's advance reservations.
type reservation struct {
	Name     string
	Hosts    []string
	IsActive bool
}

func listReservations(ctx context.Context) (all []reservation, err error) {
	stdout, _, err := run(ctx, "", "scontrol", "--oneliner", "show", "reservation")
	for line := range strings.Lines(stdout) {
		shown := Shown(line)
		if name := shown.Value("ReservationName"); name != "" {
			hosts, _ := hostlist.Expand(shown.Value("Nodes")) // one of licences has none
			all = append(all, reservation{Name: name, Hosts: hosts, IsActive: shown.Value("State") == "ACTIVE"})
		}
	}
	return all, err
}

// hasAny reports whether the reservation has one of some hosts.
func (r reservation) hasAny(hosts []string) bool {
	return slices.ContainsFunc(r.Hosts, func(host string) bool { return slices.Contains(hosts, host) })
}

// holdPrefix starts the name of a hold's reservation. The host and the id of its process follow.
const holdPrefix = "fabricbench-retest-"

func isHoldName(name string) bool { return strings.HasPrefix(name, holdPrefix) }

// localHoldPrefix starts the names of the holds that processes of this host have made.
func localHoldPrefix() string {
	host, _ := os.Hostname() // it stays empty
	return holdPrefix + host + "-"
}

// liveOwner returns the id of the process that has made a hold's reservation, if that still runs on this host.
// Otherwise it returns "".
func (r reservation) liveOwner() string {
	pid, isLocal := strings.CutPrefix(r.Name, localHoldPrefix())
	commandLine, _ := os.ReadFile("/proc/" + pid + "/cmdline") // empty once it has ended
	if isLocal && pid != strconv.Itoa(os.Getpid()) && strings.Contains(string(commandLine), "\x00retest\x00") {
		return pid
	}
	return ""
}

// reserveForHold makes a reservation for this user that does not expire. Slurm's own "infinite" is one year.
// With MAINT it may overlap later reservations, and keeps their jobs out. With FLEX its job may have other nodes too.
func reserveForHold(ctx context.Context, name string, hosts []string) error {
	_, _, err := run(ctx, "", "scontrol", "create", "reservation", "reservationname="+name,
		"starttime=now", "endtime=2099-01-01", "flags=maint,flex,ignore_jobs",
		"users="+strconv.Itoa(os.Getuid()), "nodes="+hostlist.Compress(hosts))
	return err
}

// deleteReservation cancels the jobs of a reservation, waits until they have left their nodes, and deletes it.
func deleteReservation(ctx context.Context, name string) error {
	_, _, _ = run(ctx, "", "scancel", "--reservation="+name) // if this fails, so does the deletion
	poll(ctx, func() bool {
		jobs, _, err := run(ctx, "", "squeue", "--all", "--noheader", "--reservation="+name, "--format=%i")
		return err != nil || strings.TrimSpace(jobs) == ""
	})
	if _, _, err := run(ctx, "", "scontrol", "delete", "reservationname="+name); err != nil {
		return fmt.Errorf("cannot delete the reservation %s: %w", name, err)
	}
	return nil
}

// pollLimit outlasts Slurm's default times for ending a job, and for asking a node whether it is up.
const pollLimit = 2 * time.Minute

// poll waits for up to pollLimit until a condition holds, and reports whether it does.
func poll(ctx context.Context, holds func() bool) bool {
	deadline := time.Now().Add(pollLimit)
	for wait := 100 * time.Millisecond; !holds(); wait = min(2*wait, 2*time.Second) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(wait)
	}
	return true
}
