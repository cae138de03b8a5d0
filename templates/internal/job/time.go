package job

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// slurmTime is minutes, minutes:seconds or hours:minutes:seconds, or days-hours with the same tails.
var slurmTime = regexp.MustCompile(`^(?:(?:(\d{1,5})-)?(\d{1,7}(?::\d{1,2}){0,2})|(?i:unlimited|infinite))$`)

// parseTimeLimit takes Slurm's formats, and durations such as 90m. It returns the limit in Slurm's
// format and in seconds, of which 0 is no limit.
func parseTimeLimit(text string) (string, int, error) {
	if match := slurmTime.FindStringSubmatch(text); match != nil {
		clock, units := strings.Split(match[2], ":"), []int{3600, 60, 1}
		if match[1] == "" && len(clock) < 3 {
			units = units[1:]
		}
		days, _ := strconv.Atoi(match[1]) // digits, or nothing for 0
		seconds := days * 24 * 3600
		for i, part := range clock {
			n, _ := strconv.Atoi(part)
			seconds += n * units[i]
		}
		return text, seconds, nil
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < time.Second {
		return "", 0, fmt.Errorf("%q is not a time limit such as 30 (minutes), 01:30:00, 2-00 or 90m", text)
	}
	seconds := int(limit.Seconds())
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), seconds, nil
}

// fitTime raises a profile's time limit to what the workload needs. Of the user's own it only warns.
func (b *builder) fitTime() {
	if b.Seconds == 0 || b.Seconds >= b.LeastSeconds {
		return
	}
	needed := (time.Duration(b.LeastSeconds) * time.Second).String()
	if limit := b.last["time"]; limit.BuiltIn {
		b.Time, b.Seconds, _ = parseTimeLimit(needed) // which is a duration
	} else {
		b.Warn("%s allows %s, and %s may need %s", limit.Origin, b.Time, b.Workload.Name, needed)
	}
}
