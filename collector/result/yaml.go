package result

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
)

var yamlPrefix = regexp.MustCompile(`^(?:yaml: (?:line (\d+): )?)?`)

// YAMLError rewords a syntax error of the YAML library to name the file, the line and the fix.
func YAMLError(name string, text []byte, err error) error {
	prefix := yamlPrefix.FindStringSubmatch(err.Error())
	return fmt.Errorf("%s:%s: %s; %s", name, cmp.Or(prefix[1], "1"), err.Error()[len(prefix[0]):], yamlAdvice(text))
}

// yamlAdvice knows what comes along when YAML is copied from a web page.
func yamlAdvice(text []byte) string {
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		return "remove the ``` lines"
	case bytes.Contains(text, []byte("\u00a0")):
		return "replace its no-break spaces (U+00A0) with plain ones"
	}
	return `indent with spaces, and quote a value that holds ": " or starts with a sign`
}
