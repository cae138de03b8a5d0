// Package shell keeps text from becoming code in a bash script.
package shell

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"text/template/parse"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:./-]+$`)

// Quote writes a value as one argument, or a list as one argument each.
func Quote(value any) (string, error) {
	list, isList := value.([]string)
	if !isList {
		list = []string{fmt.Sprint(value)}
	}
	words := make([]string, len(list))
	for i, word := range list {
		if !plainWord.MatchString(word) {
			quoted, err := syntax.Quote(word, syntax.LangBash)
			if err != nil {
				return "", fmt.Errorf("%q: %w", word, err)
			}
			if quoted == word { // a comma is harmless, but looks like a slip in an array
				quoted = "'" + word + "'"
			}
			word = quoted
		}
		words[i] = word
	}
	return strings.Join(words, " "), nil
}

// ParseTemplate parses a template of shell text in which whatever an action prints is quoted, so
// that its author cannot forget to.
func ParseTemplate(name, text string) (*template.Template, error) {
	parsed, err := template.New(name).Option("missingkey=error").Funcs(template.FuncMap{"_quote": Quote}).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range parsed.Templates() {
		quoteActions(defined.Root)
	}
	return parsed, nil
}

func quoteActions(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				quote := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("_quote")}}
				node.Pipe.Cmds = append(node.Pipe.Cmds, quote)
			}
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		}
		quoteActions(branch.List)
		quoteActions(branch.ElseList)
	}
}

// Commands splits shell text into the arguments of its commands. It takes plain commands only:
// the target decides how they start, and may not use a shell at all.
func Commands(text string) ([][]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	var commands [][]string
	for _, statement := range file.Stmts {
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if !isCall || len(call.Assigns) > 0 || len(statement.Redirs) > 0 || statement.Background || statement.Negated {
			return nil, errors.New("only a program and its arguments may stand on a line")
		}
		args, err := expand.Fields(&expand.Config{NoUnset: true}, call.Args...)
		if err != nil {
			return nil, err
		}
		if len(args) > 0 {
			commands = append(commands, args)
		}
	}
	return commands, nil
}
