package result

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Withheld stands where a value was that may be a secret.
const Withheld = "[withheld]"

// IsSecret reports whether a variable or an option is named like one whose value must reach no log, database or report.
func IsSecret(name string) bool {
	name = "_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_"
	// These are a model's and InfiniBand's.
	for _, innocent := range []string{"TOKENS", "_PKEY", "_LKEY", "_RKEY", "_QKEY", "BYPASS"} {
		name = strings.ReplaceAll(name, innocent, "")
	}
	return name != "_PWD_" && slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) })
}

var secretWords = []string{
	"TOKEN", "SECRET", "PASSW", "PASSPHRASE", "PASS_", "_PWD_", "CREDENTIAL", "_KEY", "KEY_", "AUTHORIZATION", "_AUTH_", "_PAT_", "_JWT", "COOKIE",
}

// IsPublic reports whether a variable is a setting of a communication library. Logs and reports get
// passed around, so they show the values of no others.
func IsPublic(name string) bool {
	libraries := []string{"NCCL_", "RCCL_", "NVSHMEM_", "UCCL_", "UCX_", "FI_", "OFI_", "HSA_", "SHARP_", "OMPI_MCA_", "PMIX_MCA_"}
	return slices.ContainsFunc(libraries, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) && !IsSecret(name)
}

const quotedOrBare = `(?:'[^']*'?|"(?:[^"\\]|\\.)*"?|[^\s'"])+`

// The first group of each pattern but name is what leads up to the value.
type redaction struct{ afterName, afterOption, name, password *regexp.Regexp }

var secretPatterns = sync.OnceValue(func() redaction {
	return redaction{
		afterName:   regexp.MustCompile(`^(["']?(?:=| = | *: +| set (?:by environment )?to )(?:0x[0-9a-f]+ |(?i:bearer|basic|token) )?)` + quotedOrBare),
		afterOption: regexp.MustCompile(`^( +)` + quotedOrBare),
		name:        regexp.MustCompile(`[A-Za-z_-][\w-]*`),
		password:    regexp.MustCompile(`(://(?:[^\s/:@]*:)?)[^\s/@#]+@([^s]|s[^h])`),
	}
})

// Redact withholds the values in a line that are named like secrets, and the passwords in its addresses.
func Redact(text string) string {
	if !strings.ContainsAny(text, "=: ") {
		return text
	}
	patterns := secretPatterns()
	var kept strings.Builder
	from := 0
	for _, at := range patterns.name.FindAllStringIndex(text, -1) {
		name := text[at[0]:at[1]]
		if at[0] < from || !IsSecret(name) {
			continue
		}
		value := patterns.afterName.FindStringSubmatchIndex(text[at[1]:])
		if value == nil && strings.HasPrefix(name, "--") {
			value = patterns.afterOption.FindStringSubmatchIndex(text[at[1]:])
		}
		if value != nil && !isProse(name, text[at[1]:]) {
			kept.WriteString(text[from:at[1]+value[3]] + Withheld)
			from = at[1] + value[1]
		}
	}
	return patterns.password.ReplaceAllString(kept.String()+text[from:], "${1}"+Withheld+"@$2")
}

// isProse tells "KeyError: 'RANK'" and "invalid key: 7" from a setting.
func isProse(name, rest string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "key") && !strings.Contains(name, "_") && !strings.HasPrefix(rest, "=")
}
