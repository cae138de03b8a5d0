// Package yamlfile reads the YAML files that users write. Its errors name the file, the line and the fix.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"fabricbench/collector/textutil"
)

// Node is a value in a file, with any alias resolved. The zero Node is one that the file does not have.
type Node struct {
	*yaml.Node
	File string
}

// Documents parses a file, and returns those of its documents that are not empty.
func Documents(file string, text []byte) (documents []Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		if top := (Node{document.Content[0], file}); !top.IsNull() {
			documents = append(documents, top)
		}
	}
}

// Document parses a file of one document. That of an empty file is the zero Node.
func Document(file string, text []byte) (Node, error) {
	documents, err := Documents(file, text)
	switch len(documents) {
	case 0:
		return Node{}, err
	case 1:
		return documents[0], nil
	}
	return Node{}, documents[1].Errorf("a second document starts here; remove the --- above it")
}

var libraryPrefix = textutil.LazyRegexp(`^(?:yaml: (?:line (\d+): )?)?`)

// syntaxError rewords an error of the library. Its advice knows what comes along when YAML is copied from a web page.
func syntaxError(file string, text []byte, err error) error {
	advice := `indent with spaces, and quote a value that holds ": " or starts with a symbol`
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		advice = "remove the ``` lines"
	} else if bytes.Contains(text, []byte("\u00a0")) {
		advice = "replace its no-break spaces (U+00A0) with plain ones"
	}
	prefix := libraryPrefix().FindStringSubmatch(err.Error())
	return fmt.Errorf("%s:%s: %s; %s", file, cmp.Or(prefix[1], "1"), err.Error()[len(prefix[0]):], advice)
}

// IsNull reports whether the node is absent or has no value.
func (n Node) IsNull() bool { return n.Node == nil || n.Tag == "!!null" }

// Place returns "FILE:LINE".
func (n Node) Place() string { return fmt.Sprintf("%s:%d", n.File, n.Line) }

// Errorf returns an error that starts with the node's place.
func (n Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.Place(), fmt.Errorf(format, args...))
}

func (n Node) child(node *yaml.Node) Node { return Node{cmp.Or(node.Alias, node), n.File} }

// Items returns those of a list.
func (n Node) Items() (items []Node) {
	for _, item := range n.Content {
		items = append(items, n.child(item))
	}
	return items
}

// EachPair visits the keys and values of a mapping in order, up to the first error. It refuses a key that repeats.
func (n Node) EachPair(visit func(key, value Node) error) error {
	if n.IsNull() {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		return n.Errorf(`expected lines of "key: value", with a space after the colon`)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Items(), 2) {
		key := pair[0]
		if line, repeated := lines[key.Value]; repeated {
			return key.Errorf("%s is also set on line %d; keep one", key.Value, line)
		}
		if key.Tag == "!!merge" {
			return key.Errorf("<< is not supported; write the keys out")
		}
		lines[key.Value] = key.Line
		if err := visit(key, pair[1]); err != nil {
			return err
		}
	}
	return nil
}
