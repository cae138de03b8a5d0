package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

func (c *class) judge(s *sample, slowBelow float64, withCurves bool) result.Judgement {
	j := result.Judgement{Verdict: result.Unjudged, Shape: c.Shape, Exercised: c.exercised, FellBack: c.fellBack()}
	if c.Ranks == 1 || len(s.points) == 0 {
		j.Reason = "the run has no figure that measures a link"
		if strings.HasSuffix(c.Benchmark, "_lat") {
			j.Reason = "it prints no typical latency; run it for a number of iterations (-n), not for a duration (-D)"
		}
		return j
	}
	main := s.points[0]
	if main.Figure == result.BusBW {
		main = s.points[len(s.points)-1]
	}
	j.Figure, j.SizeBytes, j.Value = main.Figure, main.SizeBytes, main.Value
	j.NotApplied = c.notApplied
	var missed *Reference
	for _, reference := range c.own {
		n := len(j.Checks)
		j.Checks = reference.check(j.Checks, s.points, slowBelow, withCurves)
		if len(j.Checks) == n && reference.Basis == result.Threshold {
			missed = reference
		}
	}
	// Only these can let a run pass. A cluster that has always been slow agrees with its own history and curve.
	hasReference := len(j.Checks) > 0
	if !hasReference {
		j.Checks, j.Reason = c.checkOutside(s.points, slowBelow, withCurves)
		if hasReference = len(j.Checks) > 0; hasReference {
			j.Assumed = c.assumed
		}
		j.Checks = c.history.check(j.Checks, s.points, slowBelow, withCurves)
	}
	if len(s.collapse) == 2 && !c.siteSpeaksOf(main.Figure, s.collapse[1].SizeBytes) {
		from, to := s.collapse[0], s.collapse[1]
		fall := checkOf(Point{main.Figure, to.SizeBytes, to.Value}, from.Value, 100*collapseShare)
		fall.Basis, fall.Name = result.OwnCurve, "what the run reached at "+Size(from.SizeBytes)
		j.Checks = append(j.Checks, fall)
	}
	if missed != nil {
		j.Reason = whyNotCovered(missed)
	}
	slices.SortStableFunc(j.Checks, decidesFirst)

	_, isKnownGPU := models[c.GPU]
	switch {
	case c.fellBack() && (isKnownGPU || c.Fabric != ""):
		j.Verdict, j.Reason = result.Slow, "NCCL fell back to TCP sockets"
	case len(j.Checks) > 0 && j.Checks[0].IsSlow():
		j.Verdict, j.Reason = result.Slow, ""
	case j.Reason != "":
	case hasReference:
		j.Verdict = result.Pass
	case !isJudgedSize(main):
		j.Reason = "its sizes are too small to show the bandwidth"
	case c.notApplied != nil:
		j.Reason = "the site's thresholds are for other shapes, and " + whyNoReference(c.Shape)
	default:
		j.Reason = whyNoReference(c.Shape)
	}
	return j
}

// siteSpeaksOf reports whether a collective is held against one of the site's references at a size, its largest or not.
func (c *class) siteSpeaksOf(figure string, size int64) bool {
	return figure == result.BusBW && slices.ContainsFunc(c.own, func(r *Reference) bool {
		_, covered := r.at(figure, size)
		return covered && !r.lastOnly && (size >= plateauSize || r.Basis == result.Threshold)
	})
}

// checkOutside also says why a reference that exists for the shape could not be used.
func (c *class) checkOutside(points []Point, slowBelow float64, withCurves bool) (checks []result.Check, obstacle string) {
	for i, references := range c.outside {
		var found []result.Check
		var missed *Reference
		for _, reference := range references {
			if reference.levelOnly && !isLevel(points) {
				continue
			}
			found = reference.check(nil, points, slowBelow, withCurves)
			if found != nil && (!reference.loose || found[0].IsSlow()) {
				break
			}
			found = nil
			if !reference.loose {
				missed = reference
			}
		}
		switch {
		case i > 0 && c.Fabric == nvlink && slices.ContainsFunc(checks, result.Check.IsSlow) && !slices.ContainsFunc(found, result.Check.IsSlow):
			return nil, "the verdict depends on whether NVLink joins all the nodes; give --profile or --multi-node-nvlink"
		case i > 0 && c.Fabric != nvlink && ((found == nil) != (checks == nil) || slices.ContainsFunc(found, result.Check.IsSlow) != slices.ContainsFunc(checks, result.Check.IsSlow)):
			return nil, "the verdict depends on the fabric, which the log does not name; give --profile or --fabric"
		case i > 0:
		case found == nil && missed != nil:
			obstacle = whyNotCovered(missed)
		case found != nil && isPastBelief(found[0]):
			checks, obstacle = found, "that is more than this hardware can do, so the profile or the shape is not this run's"
		default:
			checks = found
		}
	}
	return checks, obstacle
}

// isLevel reports whether a collective has reached its plateau: its last size added less than a tenth.
func isLevel(points []Point) bool {
	n := len(points)
	return n >= 2 && points[n-1].SizeBytes >= 2*points[n-2].SizeBytes && points[n-1].Value < 1.1*points[n-2].Value
}

// isPastBelief leaves a collective room for switches that reduce, which doubles its busbw.
func isPastBelief(check result.Check) bool {
	return check.Figure == result.BusBW && check.Percent > 250 || check.Figure == result.PeakBW && check.Percent > 120
}

func whyNotCovered(r *Reference) string {
	if size := r.Points[0].SizeBytes; size > 0 {
		return fmt.Sprintf("its sizes end below %s, from where %s holds", Size(size), r.Name)
	}
	return fmt.Sprintf("it lacks %s, the figure of %s", r.Points[0].Figure, r.Name)
}

var bases = []result.Basis{result.Threshold, result.Blessed, result.Published, result.Ceiling, result.History, result.OwnCurve}

func decidesFirst(a, b result.Check) int {
	if a.IsSlow() != b.IsSlow() {
		return cmp.Compare(a.Percent-a.SlowBelow, b.Percent-b.SlowBelow)
	}
	return cmp.Or(slices.Index(bases, a.Basis)-slices.Index(bases, b.Basis), cmp.Compare(a.Percent, b.Percent))
}
