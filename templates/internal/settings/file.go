package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"fabricbench/templates/internal/suggest"
)

// File is a fabricbench.yaml or a profile.
type File struct {
	Summary  string
	DB       Setting
	Settings []Setting // those for one workload last, so that they win
	Profiles map[string]File
	Sections []Setting // the names under "workloads", as values, for the caller to check
}

// ReadConfig reads a fabricbench.yaml that lies in dir.
func ReadConfig(name, dir string, text []byte) (File, error) {
	return read(reader{name: name, dir: dir}, text, configKeys)
}

// ReadProfile reads a built-in profile.
func ReadProfile(name string, text []byte) (File, error) {
	return read(reader{name: name}, text, profileKeys)
}

var (
	configKeys   = keysWith("profile", "db", "profiles", "workloads")
	profileKeys  = keysWith("summary", "workloads")
	workloadKeys = keysWith()
	yamlError    = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

func keysWith(extra ...string) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(JobKeys)), func(key string) bool { return key == "profile" })
	return slices.Sorted(slices.Values(append(keys, extra...)))
}

func read(r reader, text []byte, keys []string) (File, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var file File
	for found := false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return file, nil
		}
		if err != nil {
			line := "1"
			if match := yamlError.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
				line = match[1]
			}
			return File{}, fmt.Errorf("%s:%s: %s; indent with spaces, and quote a value that holds \": \" or starts with a sign",
				r.name, line, yamlError.ReplaceAllString(err.Error(), ""))
		}
		if top := document.Content[0]; !isNull(top) {
			if found {
				return File{}, r.errorAt(top, errors.New("a second document starts here; remove the --- above it"))
			}
			found = true
			if file, err = r.section(top, keys); err != nil {
				return File{}, err
			}
		}
	}
}

// reader walks YAML nodes, not decoded values: they know their lines, and keep 10:00 and 010 as typed.
type reader struct {
	name, dir string
	workload  string
}

func (r reader) setting(key, value string, at *yaml.Node) Setting {
	return Setting{Key: key, Value: value, Origin: fmt.Sprintf("%s:%d", r.name, at.Line), Dir: r.dir, Workload: r.workload}
}

func (r reader) errorAt(node *yaml.Node, err error) error { return r.setting("", "", node).Blame(err) }

func (r reader) section(node *yaml.Node, keys []string) (File, error) {
	file := File{Profiles: map[string]File{}}
	var forWorkloads []Setting
	err := r.eachPair(node, func(key, value *yaml.Node) (err error) {
		switch {
		case !slices.Contains(keys, key.Value):
			return r.errorAt(key, suggest.Unknown("key", key.Value, keys))
		case isNull(value):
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
		case key.Value == "workloads":
			return r.eachPair(value, func(name, body *yaml.Node) error {
				inner := r
				inner.workload = name.Value
				section, err := inner.section(body, workloadKeys)
				file.Sections = append(file.Sections, r.setting(key.Value, name.Value, name))
				forWorkloads = append(forWorkloads, section.Settings...)
				return err
			})
		default:
			var values []Setting
			values, err = r.values(key.Value, value)
			file.Settings = append(file.Settings, values...)
		}
		return err
	})
	file.Settings = append(file.Settings, forWorkloads...)
	return file, err
}

func (r reader) values(key string, node *yaml.Node) (values []Setting, err error) {
	add := func(prefix string, at, value *yaml.Node) error {
		text, err := r.scalar(key, resolve(value))
		values = append(values, r.setting(key, prefix+text, at))
		return err
	}
	switch shape := JobKeys[key]; {
	case shape == Map && node.Kind == yaml.MappingNode:
		err = r.eachPair(node, func(name, value *yaml.Node) error {
			if key == "set" && value.Kind == yaml.SequenceNode {
				value = joinWithCommas(value)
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

// joinWithCommas lets a list parameter be written as a YAML list.
func joinWithCommas(list *yaml.Node) *yaml.Node {
	joined := &yaml.Node{Kind: yaml.ScalarNode, Line: list.Line}
	for i, item := range list.Content {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return item
		}
		if i > 0 {
			joined.Value += ","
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
