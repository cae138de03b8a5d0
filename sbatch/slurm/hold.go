package slurm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/hostlist"
	"fabricbench/sbatch"
	"fabricbench/templates"
)

// Slurm runs nothing on a drained node, so a hold reserves the node and then resumes it. At every moment the node is
// drained or reserved, and its reason is in Slurm: as its reason, or in its comment. So the process may die anywhere.

// holdNote is what a held node's comment keeps of the time before the hold.
type holdNote struct {
	Reservation string
	Reason      string
	Comment     string // the site's own
}

// notePrefix starts a comment that is a holdNote.
const notePrefix = "fabricbench: "

// note returns the node's holdNote. That of a node without one has only its comment.
func (n nodeRecord) note() (note holdNote) {
	text, hasPrefix := strings.CutPrefix(n.Comment, notePrefix)
	if !hasPrefix || json.Unmarshal([]byte(text), &note) != nil {
		return holdNote{Comment: n.Comment}
	}
	return note
}

// hold is a reservation of resumed nodes as an sbatch.Hold.
type hold struct {
	name    string
	hosts   []string          // those that may have been resumed
	reasons map[string]string // the old ones, in case something overwrites a comment
}

// CheckHold also refuses a node that is in somebody's reservation, whose jobs could start on it.
func (s *Scheduler) CheckHold(ctx context.Context, hosts []string) (map[string]string, error) {
	if err := checkAdministrator(ctx); err != nil {
		return nil, err
	}
	if _, err := readNodes(ctx, hosts); err != nil {
		return nil, err
	}
	if err := s.endAbandonedHolds(ctx, hosts); err != nil {
		return nil, err
	}
	nodes, err := testableNodes(ctx, hosts, "")
	reasons := map[string]string{}
	for _, node := range nodes {
		if node.isDrained() {
			reasons[node.Name] = cmp.Or(node.Reason, unknownReason)
		}
	}
	return reasons, err
}

// unknownReason stands in for a reason that is lost, since Slurm drains no node without one.
const unknownReason = "fabricbench: drained before a retest, for a reason that is not known"

// endAbandonedHolds releases the holds that have one of some hosts, and resumes none of their nodes. A hold of another
// host counts as abandoned, since nothing shows whether its process lives. If it does, it will resume nothing.
func (s *Scheduler) endAbandonedHolds(ctx context.Context, hosts []string) error {
	all, err := listReservations(ctx)
	if err != nil {
		return err
	}
	for _, r := range all {
		if !isHoldName(r.Name) || !r.hasAny(hosts) {
			continue
		}
		list := hostlist.Compress(r.Hosts)
		if pid := r.liveOwner(); pid != "" {
			return sbatch.Refusalf("the process %s is retesting %s; wait for it, or end it", pid, list)
		}
		s.Log.Infof("an earlier retest has left %s in the reservation %s; draining again, and deleting that",
			list, r.Name)
		if _, err := (&hold{name: r.Name, hosts: r.Hosts}).Release(nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// testableNodes returns the records of some nodes, or an ErrRefused if one cannot be tested now. Only the reservation
// of the given name may have them.
func testableNodes(ctx context.Context, hosts []string, ownReservation string) ([]nodeRecord, error) {
	reservations, err := listReservations(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := readNodes(ctx, hosts)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if problem := whyUntestable(node); problem != "" {
			return nil, sbatch.Refusalf("%s %s", node.Name, problem)
		}
		for _, r := range reservations {
			if r.Name != ownReservation && r.IsActive && slices.Contains(r.Hosts, node.Name) {
				return nil, sbatch.Refusalf("%s is in the reservation %s, whose jobs could start on it; "+
					"take it out of that reservation first", node.Name, r.Name)
			}
		}
	}
	return nodes, nil
}

// unreadyStates are those that resuming a node would spoil or not end.
var unreadyStates = []string{
	"POWER_DOWN", "POWERING_DOWN", "POWERED_DOWN", "POWERING_UP", "REBOOT_REQUESTED", "REBOOT_ISSUED", "INVALID_REG",
}

// whyUntestable says what keeps a node from running a test once it is resumed, or returns "". A drained node that
// responds can be tested even if it is still marked down, as after a repair with the power off.
func whyUntestable(node nodeRecord) string {
	switch {
	case node.is("ALLOCATED", "MIXED", "COMPLETING"):
		return fmt.Sprintf("still runs a job; wait until `squeue --nodelist %s` shows none", node.Name)
	case node.is("NOT_RESPONDING"):
		return "does not respond; start it and its slurmd first"
	case node.is("DOWN") && !node.isDrained():
		return fmt.Sprintf("is down (%s); once it is up, drain it with "+
			"`scontrol update nodename=%s state=drain reason=REASON`", node.Reason, node.Name)
	case node.is(unreadyStates...), !node.is("IDLE", "DOWN"):
		return "is not ready, since its state is " + strings.Join(node.State, "+")
	}
	return ""
}

// Hold reserves the nodes, resumes them, and waits until Slurm would start a job on them.
func (*Scheduler) Hold(ctx context.Context, hosts []string) (sbatch.Hold, error) {
	h := &hold{name: localHoldPrefix() + strconv.Itoa(os.Getpid()), reasons: map[string]string{}}
	if err := h.open(ctx, hosts); err != nil {
		_, releaseErr := h.Release(nil, nil)
		return nil, errors.Join(err, releaseErr)
	}
	return h, nil
}

func (h *hold) open(interruptible context.Context, hosts []string) error {
	ctx := context.WithoutCancel(interruptible) // a request that is cut off could arrive after the release
	if err := reserveForHold(ctx, h.name, hosts); err != nil {
		return fmt.Errorf("cannot reserve %s: %w", hostlist.Compress(hosts), err)
	}
	// It starts by this host's clock, which may be ahead of the controller's.
	isActive := poll(interruptible, func() bool {
		own, _ := h.reservation(ctx)
		return own != nil && own.IsActive
	})
	if !isActive {
		return stopped(interruptible, fmt.Errorf("the reservation %s has not begun; check this host's clock", h.name))
	}
	nodes, err := testableNodes(ctx, hosts, h.name)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if !node.isDrained() {
			return sbatch.Refusalf("somebody has resumed %s meanwhile; run the retest again", node.Name)
		}
		h.hosts = append(h.hosts, node.Name)
		h.reasons[node.Name] = node.Reason
		note, _ := json.Marshal(holdNote{h.name, node.Reason, node.note().Comment}) // only strings
		if err := updateNode(ctx, node.Name, "state=resume", "comment="+notePrefix+string(note)); err != nil {
			return fmt.Errorf("cannot resume %s for its test: %w", node.Name, err)
		}
	}
	// Slurm takes a resumed node for silent until it has asked it again.
	respond := poll(interruptible, func() bool {
		nodes, err := readNodes(ctx, h.hosts)
		return err == nil && !slices.ContainsFunc(nodes, func(n nodeRecord) bool { return n.is("NOT_RESPONDING") })
	})
	if !respond {
		return stopped(interruptible, fmt.Errorf("%s does not respond to Slurm", hostlist.Compress(h.hosts)))
	}
	return nil
}

// stopped returns ErrInterrupted if ctx has ended, and otherwise the given error.
func stopped(ctx context.Context, otherwise error) error {
	if ctx.Err() != nil {
		return sbatch.ErrInterrupted
	}
	return otherwise
}

// reservation returns the hold's own, or nil if there is none.
func (h *hold) reservation(ctx context.Context) (*reservation, error) {
	all, err := listReservations(ctx)
	if at := slices.IndexFunc(all, func(r reservation) bool { return r.Name == h.name }); at >= 0 {
		return &all[at], err
	}
	return nil, err
}

func (h *hold) Settings() []templates.Setting {
	return []templates.Setting{{Key: "sbatch", Value: "--reservation=" + h.name, Origin: "the retest"}}
}

// Release first drains the nodes that stay out of service. Deleting the reservation then lets jobs onto the rest.
func (h *hold) Release(resume []string, newReasons map[string]string) (resumed []string, err error) {
	if resumed, err = h.release(context.Background(), resume, newReasons); err != nil {
		err = fmt.Errorf("%w\nThe reservation %s keeps users' jobs off its nodes; run the retest again to clean up",
			err, h.name)
	}
	return resumed, err
}

func (h *hold) release(ctx context.Context, resume []string, newReasons map[string]string) ([]string, error) {
	own, err := h.reservation(ctx)
	var nodes []nodeRecord
	if err == nil && len(h.hosts) > 0 {
		nodes, err = readNodes(ctx, h.hosts)
	}
	if err != nil {
		return nil, err
	}
	if own == nil { // a later retest has taken over, or somebody has deleted it
		nodes = slices.DeleteFunc(nodes, func(node nodeRecord) bool { return node.note().Reservation != h.name })
	}
	var resumed []string
	for _, node := range nodes {
		switch {
		case node.isDrained(): // anew, or it was never resumed
		case slices.Contains(resume, node.Name) && !node.is("DOWN"):
			resumed = append(resumed, node.Name)
		default:
			err = errors.Join(err, h.drainAgain(ctx, node, newReasons[node.Name]))
		}
	}
	if err == nil && own != nil {
		err = deleteReservation(ctx, h.name)
	}
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if note := node.note(); note.Reservation == h.name {
			_ = updateNode(ctx, node.Name, "comment="+note.Comment) // a note that stays does no harm
		}
	}
	return resumed, nil
}

// drainAgain drains a held node with a new reason, or else with its old one. One that has gone down keeps that
// reason too, and is drained because Slurm may return a node to service when it comes up.
func (h *hold) drainAgain(ctx context.Context, node nodeRecord, newReason string) error {
	reason := cmp.Or(newReason, node.note().Reason, h.reasons[node.Name], unknownReason)
	if node.is("DOWN") && node.Reason != "" {
		reason = node.Reason + "; " + reason
	}
	// scontrol removes a quotation mark from each end of a reason.
	if err := updateNode(ctx, node.Name, "state=drain", `reason="`+reason+`"`); err != nil {
		return fmt.Errorf("cannot drain %s again: %w", node.Name, err)
	}
	return nil
}
