package slurm

import (
	"os"
	"strings"
)

// Option is an sbatch option that takes a value, with all the ways in which it can be given.
type Option struct {
	Long, Shortest string // sbatch takes any abbreviation between the two
	Letter         string
	Variable       string // may be empty
}

// Value returns what sbatch would take for the option, given these arguments of one word each. It is empty if not set.
func (o Option) Value(arguments []string) string {
	value := os.Getenv(o.Variable)
	for _, argument := range arguments {
		name, given, _ := strings.Cut(argument, "=")
		if strings.HasPrefix(o.Long, name) && strings.HasPrefix(name, o.Shortest) {
			value = given
		} else if given, found := strings.CutPrefix(argument, o.Letter); found {
			value = given
		}
	}
	return value
}
