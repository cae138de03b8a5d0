package diagnose

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/internal/phrase"
	"fabricbench/collector/result"
)

// RuleFile is a site's rules, as YAML.
type RuleFile struct {
	Name string
	Text []byte
}

// written is a rule as a file has it.
type written struct {
	rule
	origin string // FILE:LINE
}

// decode checks the patterns unless they are trusted: compiling all of ours would slow every start.
func decode(file RuleFile, trusted bool) (rules []written, err error) {
	at := func(node *yaml.Node) string { return fmt.Sprintf("%s:%d", file.Name, node.Line) }
	for documents := yaml.NewDecoder(bytes.NewReader(file.Text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return rules, nil
		} else if err != nil {
			return nil, result.YAMLError(file.Name, file.Text, err)
		}
		list := document.Content[0]
		if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
			return nil, fmt.Errorf(`%s: expected a list of rules; start each with "- code: NAME"`, at(list))
		}
		for _, node := range list.Content {
			if node.Kind != yaml.MappingNode {
				return nil, fmt.Errorf(`%s: expected a rule; start it with "- code: NAME"`, at(node))
			}
			next, seen := written{origin: at(node)}, map[string]bool{}
			for pair := range slices.Chunk(node.Content, 2) {
				key := pair[0].Value
				if seen[key] {
					return nil, fmt.Errorf(`%s: this rule has %s already; start the next rule with "- "`, at(pair[0]), key)
				}
				seen[key] = true
				if err := next.set(key, pair[1], trusted); err != nil {
					return nil, fmt.Errorf("%s: %w", at(pair[0]), err)
				}
			}
			rules = append(rules, next)
		}
	}
}

func (r *rule) set(key string, node *yaml.Node, trusted bool) (err error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	lists := map[string]*[]string{"has": &r.has, "unless": &r.unless, "with": &r.with, "not_after": &r.notAfter}
	if list, isList := lists[key]; isList {
		*list, err = phrases(key, node)
		return err
	}
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" || node.Value == "" {
		return fmt.Errorf("%s takes one value; quote it if it holds brackets or \": \", or starts with #", key)
	}
	value := node.Value
	oneOf := func(valid ...string) error {
		if !slices.Contains(valid, value) {
			return fmt.Errorf("%s cannot be %q; use one of %s", key, value, strings.Join(valid, ", "))
		}
		return nil
	}
	switch key {
	case "code":
		r.code = value
		if strings.Trim(value, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return fmt.Errorf("the code %q may hold only small letters, digits and dashes", value)
		}
	case "advice":
		r.advice = strings.Join(strings.Fields(value), " ")
	case "severity":
		r.severity, err = result.Severity(value), oneOf(string(result.Error), string(result.Warning), string(result.Info), string(ignore))
	case "kind":
		r.kind, err = specific+kind(slices.Index(kindNames, value)), oneOf(kindNames...)
	case "blames":
		r.blames, err = value, oneOf(blamesPrinter, blamesPeer, blamesBoth, blamesSilent, blamesNobody)
	case "forgiven_by":
		r.forgivenBy, err = value, oneOf(forgivenByResults, forgivenBySuccess, forgivenByNothing)
	case "matches":
		r.matches = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(value) })
		if !trusted {
			if _, err := regexp.Compile(value); err != nil {
				return fmt.Errorf("%w; matches takes Go's RE2 syntax, best written in 'single quotes'", err)
			}
		}
	default:
		return fmt.Errorf("unknown key %q; use code, has, matches, unless, with, not_after, severity, kind, blames, forgiven_by or advice", key)
	}
	return err
}

func phrases(key string, node *yaml.Node) (all []string, err error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	for _, item := range items {
		text := strings.TrimRight(item.Value, "\n")
		switch {
		case item.Kind != yaml.ScalarNode || text == "" || strings.Contains(text, "\n"):
			return nil, fmt.Errorf("%s takes a phrase of one line, or a list of them; quote one that holds brackets or \": \"", key)
		case len(text) < phrase.MinLength && key != "unless":
			return nil, fmt.Errorf("the phrase %q is too short; give %d characters or more", text, phrase.MinLength)
		}
		all = append(all, text)
	}
	return all, nil
}
