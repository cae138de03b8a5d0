package cli

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/grade"
	"fabricbench/sbatch/sweep"
	"fabricbench/templates"
)

// sweepRequest makes a sweep's request from the flags and the settings.
func (s *invocation) sweepRequest(
	c *cli.Context, acceptance bool, standards *grade.Standards, where schedulerOptions,
) (r *sweep.Request, err error) {
	if c.IsSet("segment") {
		return nil, usagef("a sweep places its own tests in the NVLink domains; leave out --segment")
	}
	r = &sweep.Request{Acceptance: acceptance, Dir: c.String("output"), Log: s.log}
	if r.StepTimeout, err = durationFlag(c, "step-timeout", defaultStepTimeout); err != nil {
		return nil, err
	}
	if r.ImageTimeout, err = durationFlag(c, "image-timeout", defaultImageTimeout); err != nil {
		return nil, err
	}
	if r.Wait, err = durationFlag(c, "wait", defaultSweepWait); err != nil {
		return nil, err
	}
	if r.Duration, err = burnInDuration(c); err != nil {
		return nil, err
	}
	if r.Oversubscription, err = oversubscription(c); err != nil {
		return nil, err
	}
	catalog, err := s.loadCatalog(c)
	if err != nil {
		return nil, err
	}
	if r.Limit, err = sweepSize(c); err != nil {
		return nil, err
	}
	layers := withoutSize(jobSettings(c))
	if standards.HasLatencyThreshold() { // a step that lacks the threshold's size could not pass
		layers = slices.Insert(layers, 0, templates.FromSmallSizes())
	}
	if name := flagOrVariable(c, "reservation"); name != "" {
		reservation := templates.Setting{Key: "sbatch", Value: "--reservation=" + name, Origin: "--reservation"}
		layers = append(layers, []templates.Setting{reservation})
	}
	render := func(forced []templates.Setting) (_ []*templates.RenderedJob, err error) {
		if r.Scripts, err = catalog.RenderSweep(acceptance, append(layers, forced)...); err != nil {
			return nil, usageError(err)
		}
		return []*templates.RenderedJob{&r.Scripts.RenderedJob}, nil
	}
	where.wait, _ = durationFlag(c, "wait", 0) // it has been checked
	where.isDryRun = c.Bool("dry-run")
	_, r.Scheduler, err = s.renderForScheduler(c.Context, where, render)
	if err != nil {
		return nil, err
	}
	r.RuleFiles, _ = s.ruleFiles(c) // the configuration has been read
	program, err := os.Executable()
	r.Driver = []string{program, "sweep", "--drive"}
	return r, err
}

// burnInDuration reads --duration, which is 0 if it is not given. It needs a unit, since a bare number is minutes to
// Slurm and seconds to the other flags.
func burnInDuration(c *cli.Context) (time.Duration, error) {
	given := flagOrVariable(c, "duration")
	if given == "" {
		return 0, nil
	}
	duration, err := time.ParseDuration(given)
	if number, isDays := strings.CutSuffix(given, "d"); isDays {
		days, parseErr := strconv.ParseUint(number, 10, 8)
		duration, err = time.Duration(days)*24*time.Hour, parseErr
	}
	if err != nil || duration < time.Second || duration > sweep.MaxDuration {
		return 0, usagef("--duration takes a time with its unit, such as 30m, 4h or 3d, up to 14d, not %q", given)
	}
	return duration, nil
}

// oversubscription reads --oversubscription.
func oversubscription(c *cli.Context) (float64, error) {
	given := cmp.Or(flagOrVariable(c, "oversubscription"), "1")
	if ratio, err := strconv.ParseFloat(strings.TrimSuffix(given, ":1"), 64); err == nil && ratio >= 1 && ratio <= 100 {
		return ratio, nil
	}
	return 0, usagef("--oversubscription takes a ratio from 1 to 100, such as 2 or 3:1, not %q", given)
}

// drainLimit reads --drain-limit, in percent.
func drainLimit(c *cli.Context) (float64, error) {
	given := cmp.Or(flagOrVariable(c, "drain-limit"), defaultDrainLimit)
	number, isPercent := strings.CutSuffix(given, "%")
	if percent, err := strconv.ParseFloat(number, 64); err == nil && isPercent && percent > 0 && percent <= 100 {
		return percent, nil
	}
	return 0, usagef("--drain-limit takes a share of the cluster such as 10%%, not %q", given)
}
