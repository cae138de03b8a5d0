package settings

import (
	"errors"
	"slices"

	"fabricbench/collector/textutil"
	"fabricbench/collector/yamlfile"

	"go.yaml.in/yaml/v3"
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

	Thresholds, SlowBelow yamlfile.Node // for the collector to read
}

// ReadConfig reads a fabricbench.yaml that lies in dir.
func (s Schema) ReadConfig(name, dir string, text []byte) (File, error) {
	keys := s.sectionKeys("profile", "db", "plugins", "rules", "profiles", "suites", "thresholds", "slow_below")
	return read(reader{schema: s, name: name, dir: dir}, text, keys)
}

// ReadProfile reads a built-in profile.
func (s Schema) ReadProfile(name string, text []byte) (File, error) {
	return read(reader{schema: s, name: name, builtIn: true}, text, s.sectionKeys("summary"))
}

func read(r reader, text []byte, keys []string) (File, error) {
	top, err := yamlfile.Document(r.name, text)
	if err != nil {
		return File{}, err
	}
	return r.section(top, keys)
}

// reader reads one file. It walks YAML nodes, which know their lines, and keep 10:00 and 010 as they were typed.
type reader struct {
	schema    Schema
	name, dir string
	builtIn   bool
	scope     Scope
}

func (r reader) setting(key, value string, at yamlfile.Node) Setting {
	return Setting{Key: key, Value: value, Origin: at.Place(), Dir: r.dir,
		IsDefault: true, Scope: r.scope, BuiltIn: r.builtIn}
}

// section reads a mapping that may hold the given keys: the whole file, a profile, a suite, or a scoped section.
func (r reader) section(node yamlfile.Node, keys []string) (File, error) {
	file := File{Profiles: map[string]File{}, Suites: map[string]Suite{}}
	err := node.EachPair(func(key, value yamlfile.Node) error {
		switch {
		case !slices.Contains(keys, key.Value):
			return key.Errorf("%w", textutil.Unknown("key", key.Value, keys))
		case value.IsNull():
			return nil
		case r.choosesOwnScope(key.Value):
			return key.Errorf("%s decides which sections apply, so it cannot be in this one; move it up", key.Value)
		}
		return r.entry(&file, key, value)
	})
	slices.SortStableFunc(file.Settings, func(a, b Setting) int { return a.Scope.priority() - b.Scope.priority() })
	return file, err
}

// choosesOwnScope reports whether a key would decide if the section that it stands in applies.
func (r reader) choosesOwnScope(key string) bool {
	inTarget, inFabric := r.scope.Target != "", r.scope.Fabric != ""
	return key == "target" && (inTarget || inFabric) || key == "fabric" && inFabric
}

// entry reads one key of a section into file.
func (r reader) entry(file *File, key, value yamlfile.Node) (err error) {
	switch key.Value {
	case "thresholds":
		file.Thresholds = value
	case "slow_below":
		file.SlowBelow = value
	case "summary":
		file.Summary, err = r.scalar(key.Value, value)
	case "db":
		file.DB = r.setting("db", "", key)
		file.DB.Value, err = r.scalar(key.Value, value)
	case "plugins":
		file.Plugins, err = r.values(key.Value, List, value)
	case "rules":
		file.Rules, err = r.values(key.Value, List, value)
	case "profiles":
		return value.EachPair(func(name, body yamlfile.Node) (err error) {
			file.Profiles[name.Value], err = r.section(body, r.schema.sectionKeys("summary"))
			return err
		})
	case "suites":
		return value.EachPair(func(name, body yamlfile.Node) (err error) {
			file.Suites[name.Value], err = r.suite(name, body)
			return err
		})
	case "workloads", "targets", "fabrics":
		return value.EachPair(func(name, body yamlfile.Node) error {
			section, err := r.scopedSection(key, name, body)
			file.Sections = append(file.Sections, r.setting(key.Value, name.Value, name))
			file.Sections = append(file.Sections, section.Sections...)
			file.Settings = append(file.Settings, section.Settings...)
			return err
		})
	default:
		values, err := r.values(key.Value, r.schema[key.Value], value)
		file.Settings = append(file.Settings, values...)
		return err
	}
	return err
}

// scopedSection reads the section of one workload, target or fabric.
func (r reader) scopedSection(kind, name, body yamlfile.Node) (File, error) {
	field := map[string]*string{
		"workloads": &r.scope.Workload,
		"targets":   &r.scope.Target,
		"fabrics":   &r.scope.Fabric,
	}[kind.Value]
	if *field != "" {
		return File{}, kind.Errorf("%s cannot be inside %[1]s; indent it less", kind.Value)
	}
	*field = name.Value
	return r.section(body, r.schema.sectionKeys())
}

// values reads a key's value as settings: one for a scalar, and one for each item of a list or a map.
func (r reader) values(key string, shape Shape, node yamlfile.Node) (values []Setting, err error) {
	add := func(prefix string, at, value yamlfile.Node) error {
		text, err := r.scalar(key, value)
		values = append(values, r.setting(key, prefix+text, at))
		return err
	}
	switch {
	case shape == Map && node.Kind == yaml.MappingNode:
		err = node.EachPair(func(name, value yamlfile.Node) error {
			if key == "set" && value.Kind == yaml.SequenceNode {
				value = joinLines(value)
			}
			return add(name.Value+"=", name, value)
		})
	case shape != Scalar && node.Kind == yaml.SequenceNode:
		for _, item := range node.Items() {
			err = errors.Join(err, add("", item, item))
		}
	default:
		err = add("", node, node)
	}
	return values, err
}

// joinLines lets a list or words be written as a YAML list. Both take a line break between items.
func joinLines(list yamlfile.Node) yamlfile.Node {
	joined := yamlfile.Node{Node: &yaml.Node{Kind: yaml.ScalarNode, Line: list.Line}, File: list.File}
	for i, item := range list.Items() {
		if item.Kind != yaml.ScalarNode {
			return item
		}
		if i > 0 {
			joined.Value += "\n"
		}
		joined.Value += item.Value
	}
	return joined
}

func (r reader) scalar(key string, node yamlfile.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", node.Errorf("%s takes a single value here; quote it if it holds brackets or \": \"", key)
	}
	return node.Value, nil
}
