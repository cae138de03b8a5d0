package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/result"
	"fabricbench/templates/internal/suggest"
)

// File is a fabricbench.yaml or a profile.
type File struct {
	Summary  string
	DB       Setting
	Plugins  []Setting
	Rules    []Setting
	Settings []Setting // the narrowest last, so that they win
	Profiles map[string]File
	Suites   map[string]Suite
	Sections []Setting // the names under "workloads", "targets" and "fabrics", as values, for the caller to check
}

// ReadConfig reads a fabricbench.yaml that lies in dir.
func ReadConfig(name, dir string, text []byte) (File, error) {
	return read(reader{name: name, dir: dir}, text, configKeys)
}

// ReadProfile reads a built-in profile.
func ReadProfile(name string, text []byte) (File, error) {
	return read(reader{name: name, builtIn: true}, text, profileKeys)
}

var (
	configKeys  = keysWith("profile", "db", "plugins", "rules", "profiles", "suites", "thresholds", "slow_below")
	profileKeys = keysWith("summary")
	sectionKeys = keysWith()
)

func keysWith(extra ...string) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(JobKeys)), func(key string) bool { return key == "profile" })
	return slices.Sorted(slices.Values(slices.Concat(keys, extra, []string{"workloads", "targets", "fabrics"})))
}

func read(r reader, text []byte, keys []string) (File, error) {
	top, err := Document(r.name, text)
	if err != nil || top == nil {
		return File{}, err
	}
	return r.section(top, keys)
}

// Document parses a YAML file of one document. That of an empty file is nil.
func Document(name string, text []byte) (top *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return top, nil
		}
		if err != nil {
			return nil, result.YAMLError(name, text, err)
		}
		if next := document.Content[0]; !isNull(next) {
			if top != nil {
				return nil, fmt.Errorf("%s:%d: a second document starts here; remove the --- above it", name, next.Line)
			}
			top = next
		}
	}
}

// reader walks YAML nodes, not decoded values: they know their lines, and keep 10:00 and 010 as typed.
type reader struct {
	name, dir string
	builtIn   bool
	scope     Scope
}

func (r reader) setting(key, value string, at *yaml.Node) Setting {
	return Setting{Key: key, Value: value, Origin: fmt.Sprintf("%s:%d", r.name, at.Line), Dir: r.dir,
		Standing: true, Only: r.scope, BuiltIn: r.builtIn}
}

func (r reader) errorAt(node *yaml.Node, err error) error { return r.setting("", "", node).Blame(err) }

func (r reader) section(node *yaml.Node, keys []string) (File, error) {
	file := File{Profiles: map[string]File{}, Suites: map[string]Suite{}}
	err := r.eachPair(node, func(key, value *yaml.Node) (err error) {
		switch {
		case !slices.Contains(keys, key.Value):
			return r.errorAt(key, suggest.Unknown("key", key.Value, keys))
		case isNull(value):
		case key.Value == "thresholds" || key.Value == "slow_below": // the collector reads them
		case key.Value == "summary":
			file.Summary, err = r.scalar(key.Value, value)
		case key.Value == "db":
			file.DB = r.setting("db", "", key)
			file.DB.Value, err = r.scalar(key.Value, value)
		case key.Value == "profiles":
			return r.eachPair(value, func(name, body *yaml.Node) (err error) {
				file.Profiles[name.Value], err = r.section(body, profileKeys)
				return err
			})
		case key.Value == "suites":
			return r.eachPair(value, func(name, body *yaml.Node) (err error) {
				file.Suites[name.Value], err = r.suite(name, body)
				return err
			})
		case key.Value == "plugins":
			file.Plugins, err = r.values(key.Value, List, value)
		case key.Value == "rules":
			file.Rules, err = r.values(key.Value, List, value)
		case key.Value == "workloads" || key.Value == "targets" || key.Value == "fabrics":
			return r.eachPair(value, func(name, body *yaml.Node) error {
				section, err := r.narrowed(key, name, body)
				file.Sections = append(append(file.Sections, r.setting(key.Value, name.Value, name)), section.Sections...)
				file.Settings = append(file.Settings, section.Settings...)
				return err
			})
		case key.Value == "target" && r.scope.Target+r.scope.Fabric != "" || key.Value == "fabric" && r.scope.Fabric != "":
			return r.errorAt(key, fmt.Errorf("%s decides which sections apply, so it cannot stand in this one; move it up", key.Value))
		default:
			var values []Setting
			values, err = r.values(key.Value, JobKeys[key.Value], value)
			file.Settings = append(file.Settings, values...)
		}
		return err
	})
	slices.SortStableFunc(file.Settings, func(a, b Setting) int { return a.Only.weight() - b.Only.weight() })
	return file, err
}

// narrowed reads the section of one workload, target or fabric.
func (r reader) narrowed(kind, name, body *yaml.Node) (File, error) {
	only := map[string]*string{"workloads": &r.scope.Workload, "targets": &r.scope.Target, "fabrics": &r.scope.Fabric}[kind.Value]
	if *only != "" {
		return File{}, r.errorAt(kind, fmt.Errorf("%s cannot stand inside %[1]s; indent it less", kind.Value))
	}
	*only = name.Value
	return r.section(body, sectionKeys)
}

func (r reader) values(key string, shape Shape, node *yaml.Node) (values []Setting, err error) {
	add := func(prefix string, at, value *yaml.Node) error {
		text, err := r.scalar(key, resolve(value))
		values = append(values, r.setting(key, prefix+text, at))
		return err
	}
	switch {
	case shape == Map && node.Kind == yaml.MappingNode:
		err = r.eachPair(node, func(name, value *yaml.Node) error {
			if key == "set" && value.Kind == yaml.SequenceNode {
				value = joinLines(value)
			}
			return add(name.Value+"=", name, value)
		})
	case shape != Scalar && node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			err = errors.Join(err, add("", item, item))
		}
	default:
		err = add("", node, node)
	}
	return values, err
}

// joinLines lets a list or words be written as a YAML list. Both take a line break between items.
func joinLines(list *yaml.Node) *yaml.Node {
	joined := &yaml.Node{Kind: yaml.ScalarNode, Line: list.Line}
	for i, item := range list.Content {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return item
		}
		if i > 0 {
			joined.Value += "\n"
		}
		joined.Value += item.Value
	}
	return joined
}

func (r reader) scalar(key string, node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", r.errorAt(node, fmt.Errorf("%s takes a single value here; quote it if it holds brackets or \": \"", key))
	}
	return node.Value, nil
}

func (r reader) eachPair(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return r.errorAt(node, errors.New(`expected lines of "key: value", with a space after the colon`))
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := resolve(pair[0])
		if line, repeated := seen[key.Value]; repeated {
			return r.errorAt(key, fmt.Errorf("%s is also set on line %d; keep one", key.Value, line))
		}
		if key.Tag == "!!merge" {
			return r.errorAt(key, errors.New("<< is not supported; put shared settings at the top of the file or in a profile"))
		}
		seen[key.Value] = key.Line
		if err := visit(key, resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }
