package job

import (
	"fmt"
	"regexp"
	"time"
)

// slurmTime is minutes, minutes:seconds or hours:minutes:seconds, or days-hours with the same tails.
var slurmTime = regexp.MustCompile(`^(?:(?:\d{1,5}-)?\d{1,7}(?::\d{1,2}){0,2}|(?i:unlimited|infinite))$`)

// parseTimeLimit takes Slurm's formats, and durations such as 90m.
func parseTimeLimit(text string) (string, error) {
	if slurmTime.MatchString(text) {
		return text, nil
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < time.Second {
		return "", fmt.Errorf("%q is not a time limit such as 30 (minutes), 01:30:00, 2-00 or 90m", text)
	}
	seconds := int(limit.Seconds())
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), nil
}
