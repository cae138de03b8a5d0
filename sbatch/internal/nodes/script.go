// Package nodes makes the bash scripts that ask nodes for facts, and reads their answers. A scheduler takes them
// there and back. The nodes need nothing but bash and coreutils.
package nodes

import (
	_ "embed"
	"encoding/base64"
	"os"
	"slices"
	"strings"

	"fabricbench/collector/marker"
	"fabricbench/collector/shellquote"
	"fabricbench/collector/textutil"
	"fabricbench/sbatch"
)

//go:embed prelude.sh
var prelude string

// RootVariable names a folder that stands in for a node's "/", with %h for the node's name.
const RootVariable = "FABRICBENCH_PROBE_ROOT"

// Call writes a command with its arguments as a line of a script.
func Call(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = shellquote.Word(word) // fails only on NUL, which no path or argument holds
	}
	return strings.Join(quoted, " ") + "\n"
}

// Script returns the whole script that a node runs for a body. The body has the functions of prelude.sh, the node's
// name in $node, its files under $root, and in $fabricbench the path of this program there.
func Script(body, program string) string {
	// The root is part of the text, so that no site's rule about exported variables can lose it.
	// A step that fails would show in the accounting of the job that it joins.
	return prelude +
		Call("export", RootVariable+"="+os.Getenv(RootVariable)) +
		"root=${" + RootVariable + "//%h/$node}\n" +
		"fabricbench=" + Call(program) +
		"(\n" + body + ")\n" +
		"tell finished yes\nexit 0\n"
}

// ReadFacts joins the pieces of each node's facts. It skips other lines, such as those of a site's task prolog.
func ReadFacts(output string) map[string]map[string]string {
	byHost := map[string]map[string]string{}
	for line := range strings.Lines(output) {
		fact, isMarker := marker.Parse(line)
		piece, err := base64.StdEncoding.DecodeString(fact.Values["base64"])
		if !isMarker || fact.Kind != marker.Fact || err != nil {
			continue
		}
		host := fact.Values["node"]
		if byHost[host] == nil {
			byHost[host] = map[string]string{}
		}
		byHost[host][fact.Values["key"]] += string(piece)
	}
	return byHost
}

// AnswerOf returns the facts of a node whose script has finished, and otherwise the problem.
func AnswerOf(host string, facts map[string]string, problem string) sbatch.Answer {
	if facts["finished"] == "" {
		return sbatch.Answer{Host: host, Problem: problem}
	}
	return sbatch.Answer{Host: host, Facts: facts}
}

// Sort puts answers into the order of their hosts' names.
func Sort(answers []sbatch.Answer) {
	slices.SortFunc(answers, func(a, b sbatch.Answer) int { return textutil.CompareNaturally(a.Host, b.Host) })
}

// LastLine returns the last line that has any text.
func LastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// OneLine returns an error's message on one line.
func OneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
