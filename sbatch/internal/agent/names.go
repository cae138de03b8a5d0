package agent

import (
	"regexp"
	"strconv"
	"strings"

	"fabricbench/collector/marker"
)

// renamer maps the names that hosts print for themselves to those of the user's list, which may be addresses or
// aliases. Without it a report would know one host by two names.
type renamer map[string]string

// namesOf returns the names by which mpirun is to know the sessions' hosts, and what turns those and the hosts' own
// back into the user's. mpirun knows the first host by its own name, and takes any other of that name for the same.
func namesOf(sessions []*session) (mpiNames []string, names renamer) {
	count := map[string]int{}
	for _, s := range sessions {
		count[shortName(s.hostname)]++
	}
	names = renamer{}
	for i, s := range sessions {
		own := []string{s.hostname, shortName(s.hostname)}
		switch {
		case count[shortName(s.hostname)] == 1 && shortName(s.hostname) != "localhost":
		case i == 0:
			mpiNames = append(mpiNames, s.hostname)
			continue
		default:
			own = []string{"fabricbench-host-" + strconv.Itoa(i)}
		}
		mpiNames = append(mpiNames, own[0])
		for _, name := range own {
			if name != s.host.name {
				names[name] = s.host.name
			}
		}
	}
	return mpiNames, names
}

func shortName(hostname string) string {
	short, _, _ := strings.Cut(hostname, ".")
	return short
}

var (
	// word matches what may be a host's name, with the context that shows it to be one.
	word = regexp.MustCompile(`(\bon +(?:node )?)?(\w(?:[\w.-]*\w)?)(:\d)?`)
	// plainWord matches a name that could also be a word of the output, such as "test", or the 10 of 10.0.0.1.
	plainWord = regexp.MustCompile(`^([A-Za-z]+|\d+)$`)
)

// rename returns a line of output with the user's names. A marker has those already.
func (r renamer) rename(line string) string {
	if len(r) == 0 || strings.Contains(line, marker.Tag) {
		return line
	}
	var renamed strings.Builder
	end := 0
	for _, match := range word.FindAllStringSubmatchIndex(line, -1) {
		own := line[match[4]:match[5]]
		hasContext := match[2] >= 0 || match[6] >= 0
		if name := r[own]; name != "" && (hasContext || !plainWord.MatchString(own)) {
			renamed.WriteString(line[end:match[4]] + name)
			end = match[5]
		}
	}
	return renamed.String() + line[end:]
}
