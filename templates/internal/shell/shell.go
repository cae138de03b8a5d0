// Package shell keeps text from becoming code in a bash script.
package shell

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"fabricbench/containers"
)

// Item stands in a command for "$item", which is known only once the job runs. No setting can hold a NUL.
const Item = "\x00"

// Quote writes a value as one argument, or a list as one argument each.
func Quote(value any) (string, error) {
	list, isList := value.([]string)
	if !isList {
		list = []string{fmt.Sprint(value)}
	}
	words := make([]string, len(list))
	for i, word := range list {
		parts := strings.Split(word, Item)
		for j, part := range parts {
			if part == "" && len(parts) > 1 {
				continue
			}
			quoted, err := containers.Quote(part)
			if err != nil {
				return "", err
			}
			parts[j] = quoted
		}
		words[i] = strings.Join(parts, `"$item"`)
	}
	return strings.Join(words, " "), nil
}

// ParseTemplate parses a template of shell text in which whatever an action prints is quoted, so
// that its author cannot forget to.
func ParseTemplate(name, text string, funcs template.FuncMap) (*template.Template, error) {
	parsed, err := template.New(name).Option("missingkey=error").Funcs(funcs).Funcs(template.FuncMap{"_quote": Quote}).Parse(text)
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
		if branch := Branch(node); branch != nil {
			quoteActions(branch.List)
			quoteActions(branch.ElseList)
		} else if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
			quote := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("_quote")}}
			action.Pipe.Cmds = append(action.Pipe.Cmds, quote)
		}
	}
}

// Branch returns the parts of an if, a range or a with, and nil for any other node.
func Branch(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	}
	return nil
}

// LineError is a fault on a line of shell text.
type LineError struct {
	Line uint
	Text string
}

func (e LineError) Error() string { return e.Text }

func parseBash(text string) (*syntax.File, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, LineError{fault.Pos.Line(), fault.Text}
	}
	return file, err
}

// Commands splits shell text into the arguments of its commands. It takes plain commands only:
// the target decides how they start, and may not use a shell at all.
func Commands(text string) ([][]string, error) {
	file, err := parseBash(text)
	if err != nil {
		return nil, err
	}
	var commands [][]string
	for _, statement := range file.Stmts {
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if !isCall || len(call.Assigns) > 0 || len(statement.Redirs) > 0 || statement.Background || statement.Negated {
			return nil, LineError{statement.Pos().Line(), "only a program and its arguments may stand on a line; put other shell code into task.sh.tmpl"}
		}
		args, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("item=" + Item), NoUnset: true}, call.Args...)
		if err != nil {
			return nil, LineError{statement.Pos().Line(), err.Error() + "; only $item is expanded here, so put other shell code into task.sh.tmpl"}
		}
		if len(args) > 0 {
			commands = append(commands, args)
		}
	}
	return commands, nil
}

// FunctionBody checks shell text and indents it as a function's body, except where that would
// change a string. It returns "" for text that has no command.
func FunctionBody(text string) (string, error) {
	file, err := parseBash(text)
	if err != nil || len(file.Stmts) == 0 {
		return "", err
	}
	if file, err = parseBash("{\n" + strings.TrimSpace(text) + "\n}"); err != nil {
		return "", err
	}
	var block strings.Builder
	err = syntax.NewPrinter(syntax.Indent(2), syntax.SwitchCaseIndent(true)).Print(&block, file)
	return strings.TrimSuffix(strings.TrimPrefix(block.String(), "{\n"), "\n}\n"), err
}
