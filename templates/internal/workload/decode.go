package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fabricbench/templates/internal/settings"
	"fabricbench/templates/internal/suggest"
)

// read returns a file's text as if it had been saved on Unix.
func (f Folder) read(name string) (string, error) {
	text, err := fs.ReadFile(f.Files, name)
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		fault.Path = path.Join(f.Path, name)
	}
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

// decode reads a manifest over what it inherits. Parameters and variables replace the parent's by
// name, constraints add to them, and a single value replaces the parent's.
func (w *Workload) decode(folder Folder, name string, parent *Workload) error {
	text, err := folder.read(name)
	if err != nil {
		return err
	}
	file := path.Join(folder.Path, name)
	top, err := settings.Document(file, []byte(text))
	if err != nil {
		return err
	}
	parent = cmp.Or(parent, &Workload{})
	own := Workload{Name: w.Name, Vendor: parent.Vendor, Launch: parent.Launch, Env: maps.Clone(parent.Env), Image: parent.Image, scripts: parent.scripts}
	own.Image.Build = nil // or the decoder would write into the parent's
	own.places = map[string]string{}
	maps.Copy(own.places, parent.places)
	own.places[""] = file + ":1"
	if top != nil {
		if err := cmp.Or(survey(top, reflect.TypeOf(own), file, "", own.places), top.Decode(&own)); err != nil {
			return err
		}
	}
	if own.Image.Build != nil {
		own.Image.Build.Name = w.Name
	}
	own.Image.Build = cmp.Or(own.Image.Build, parent.Image.Build)
	for i := range own.Constraints {
		own.Constraints[i].place = own.places["constraints."+strconv.Itoa(i)]
	}
	own.Constraints = slices.Concat(parent.Constraints, own.Constraints)
	own.Parameters = inherit(parent.Parameters, own.Parameters, own.Extends != "")
	*w = own
	return nil
}

// inherit puts the workload's own parameters before the common ones, and after those of a workload that it extends.
func inherit(parent, own []Parameter, extends bool) []Parameter {
	all := slices.Clone(parent)
	var added []Parameter
	for _, parameter := range own {
		if i := slices.IndexFunc(all, func(p Parameter) bool { return p.Name == parameter.Name }); i >= 0 {
			all[i] = parameter
		} else {
			added = append(added, parameter)
		}
	}
	if extends {
		return append(all, added...)
	}
	return append(added, all...)
}

// survey holds a node against the type that it is for, so that a fault is told in the manifest's
// own words and not in Go's, and notes the place of every key.
func survey(node *yaml.Node, into reflect.Type, file, key string, places map[string]string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	at := func(node *yaml.Node) string { return fmt.Sprintf("%s:%d", file, node.Line) }
	mismatch := func(wanted string) error {
		return fmt.Errorf("%s: %s takes %s", at(node), cmp.Or(key, "the file"), wanted)
	}
	seen := map[string]bool{}
	descend := func(name string, where, value *yaml.Node, into reflect.Type) error {
		if seen[name] {
			return fmt.Errorf("%s: %s is there twice; keep one", at(where), name)
		}
		inner := strings.TrimPrefix(key+"."+name, ".")
		seen[name], places[inner] = true, at(where)
		return survey(value, into, file, inner, places)
	}

	switch kind := into.Kind(); {
	case node.Tag == "!!null":
	case kind == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return mismatch(`a list, as in [a, b] or lines that start with "- "`)
		}
		for i, item := range node.Content {
			var named struct{ Name string }
			_ = item.Decode(&named) // most items have no name
			if err := descend(cmp.Or(named.Name, strconv.Itoa(i)), item, item, into.Elem()); err != nil {
				return err
			}
		}
	case kind == reflect.Map || kind == reflect.Struct:
		if node.Kind != yaml.MappingNode {
			return mismatch(`lines of "key: value", with a space after the colon`)
		}
		for pair := range slices.Chunk(node.Content, 2) {
			field, err := fieldType(into, pair[0].Value)
			if err != nil {
				return fmt.Errorf("%s: %w", at(pair[0]), err)
			}
			if err := descend(pair[0].Value, pair[0], pair[1], field); err != nil {
				return err
			}
		}
	case node.Kind != yaml.ScalarNode || node.Decode(reflect.New(into).Interface()) != nil:
		return mismatch(map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Bool: "true or false",
			reflect.String: `a single value; quote one that starts with {{ or holds ": "`}[kind])
	}
	return nil
}

func fieldType(parent reflect.Type, key string) (reflect.Type, error) {
	if parent.Kind() == reflect.Map {
		return parent.Elem(), nil
	}
	var keys []string
	for field := range parent.Fields() {
		name := cmp.Or(field.Tag.Get("yaml"), strings.ToLower(field.Name))
		if !field.IsExported() || name == "-" {
			continue
		}
		if name == key {
			return field.Type, nil
		}
		keys = append(keys, name)
	}
	return nil, suggest.Unknown("key", key, keys)
}
