package collector

import (
	"strconv"
	"strings"

	"fabricbench/collector/internal/tail"
)

// stamp changes whenever reading a source again could give another job.
type stamp struct {
	version, log, errors string
	spooledID            string // kept for the next read, since neither the log nor its name may hold it
}

func (r *Rules) stampOf(source tail.Source) stamp {
	s := stamp{version: r.orBuiltIn().version, log: statText(source.Stat), spooledID: source.SpooledID}
	if source.Errors != nil {
		s.errors = statText(source.Errors.Stat)
	}
	return s
}

func statText(stat tail.Stat) string {
	text := make([]byte, 0, 48)
	for _, n := range [...]uint64{uint64(stat.Size), uint64(stat.Modified), stat.Inode} {
		text = strconv.AppendUint(append(text, ' '), n, 16)
	}
	return string(text)
}

func (s stamp) String() string { return s.version + ";" + s.log + ";" + s.errors + ";" + s.spooledID }

func parseStamp(text string) (s stamp) {
	s.version, text, _ = strings.Cut(text, ";")
	s.log, text, _ = strings.Cut(text, ";")
	s.errors, s.spooledID, _ = strings.Cut(text, ";")
	return s
}

// needsReading compares with the stamp of the last read.
func (s stamp) needsReading(last stamp, reread bool) bool {
	if s.log == last.log && s.errors == "" && last.errors != "" {
		return false // its error file has been deleted, and the findings would go with it
	}
	return reread || s.version != last.version || s.log != last.log || s.errors != last.errors
}
