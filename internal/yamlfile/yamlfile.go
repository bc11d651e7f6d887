// Package yamlfile decodes YAML and JSON documents strictly, and remembers the line of everything.
//
// Structs name their keys with `yaml` tags. A field of type [input.Place] receives the
// place of its struct, and an [At] that of a single value. The library's own strict
// mode can do neither, nor suggest a key or bound the growth of aliases.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/autopilot/autopilot/internal/input"
)

// At is a value with the place where it was written.
type At[T any] struct {
	Value T
	Place input.Place
}

// Given reports whether the document had the value at all.
func (a At[T]) Given() bool { return a.Place != input.Place{} }

// Or is the value if it was given, and otherwise the fallback.
func (a At[T]) Or(fallback T) T {
	if a.Given() {
		return a.Value
	}
	return fallback
}

// IsZero makes omitempty look at the value alone.
func (a At[T]) IsZero() bool { return reflect.ValueOf(&a.Value).Elem().IsZero() }

// MarshalYAML writes the value alone.
func (a At[T]) MarshalYAML() (any, error) { return a.Value, nil }

type located interface {
	locate(input.Place) reflect.Value
}

func (a *At[T]) locate(place input.Place) reflect.Value {
	a.Place = place
	return reflect.ValueOf(&a.Value).Elem()
}

// Of wraps a value that is to be written.
func Of[T any](value T) At[T] { return At[T]{Value: value} }

// Shorthand is implemented by a struct that may also be written as the value of just one of its keys.
type Shorthand interface{ ShorthandKey() string }

// Decode decodes text, which errors call by the given name, after making the edits.
func Decode[T any](name string, text []byte, into *T, edits ...Edit) error {
	return decode(decoder{file: name}, text, reflect.ValueOf(into).Elem(), edits)
}

// DecodeForeign decodes another tool's file. It ignores unknown keys, and a list or a mapping where text is wanted.
func DecodeForeign[T any](name string, text []byte, into *T) error {
	return decode(decoder{file: name, foreign: true}, text, reflect.ValueOf(into).Elem(), nil)
}

// An Entry is a key of a mapping, with its value.
type Entry[T any] struct {
	Key   string
	Place input.Place
	Value T
}

// Ordered is a mapping in the order written.
type Ordered[T any] []Entry[T]

func (o *Ordered[T]) add(key string, place input.Place) reflect.Value {
	*o = append(*o, Entry[T]{Key: key, Place: place})
	return reflect.ValueOf(&(*o)[len(*o)-1].Value).Elem()
}

// checkSize estimates the values from what divides them, since the parser holds them all before any can be counted.
func (d *decoder) checkSize(text []byte) error {
	values, limitBytes := 0, input.MaxDocumentBytes
	if d.foreign {
		limitBytes = maxForeignBytes
	}
	for _, mark := range []string{",", ": ", ":\n", "- ", "-\n", "? ", "[", "{"} {
		values += bytes.Count(text, []byte(mark))
	}
	if values > maxValues || len(text) > limitBytes {
		return input.Place{File: d.file}.Errorf("the document has more than the limit of %d values or %d MiB; give a large topology as a table of links", maxValues, limitBytes>>20)
	}
	return nil
}

// expandedSize counts each anchor once, and so finds aliases that multiply without following them all.
func expandedSize(node *yaml.Node, anchors map[*yaml.Node]int) int {
	size := 1 + anchors[node.Alias]
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors), maxValues+1)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}

func decode(d decoder, text []byte, into reflect.Value, edits []Edit) error {
	name := d.file
	if err := d.checkSize(text); err != nil {
		return err
	}
	var document, second yaml.Node
	parser := yaml.NewDecoder(bytes.NewReader(text))
	if err := parser.Decode(&document); errors.Is(err, io.EOF) {
		return input.Place{File: name, Line: 1}.Errorf("the file is empty; begin it with `version: 1`")
	} else if err != nil {
		return syntaxError(name, err)
	}
	if err := parser.Decode(&second); err == nil && second.Content[0].ShortTag() != nullTag {
		return input.Place{File: name, Line: second.Line}.Errorf("a second document begins here; keep one in a file")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return syntaxError(name, err)
	}
	if expandedSize(&document, map[*yaml.Node]int{}) > maxValues {
		return input.Place{File: name, Line: 1}.Errorf(tooManyValues, maxValues)
	}
	d.budget, d.fields, d.origins = maxValues, map[reflect.Type]*fields{}, map[*yaml.Node]string{}
	for _, edit := range edits {
		if err := d.apply(edit, document.Content[0]); err != nil {
			return err
		}
	}
	err := d.decode(document.Content[0], into, "the file")
	if err != nil || d.problems != nil && len(*d.problems) > 0 {
		if version := versionIn(name, document.Content[0]); !d.foreign && version.Value > 1 { // whose keys are not ours to judge
			if d.problems != nil {
				*d.problems = nil
			}
			return CheckVersion(version, version.Place, "file like this")
		}
	}
	return err
}

func versionIn(name string, root *yaml.Node) (version At[int]) {
	for pair := range slices.Chunk(root.Content, 2) {
		if root.Kind == yaml.MappingNode && pair[0].Value == "version" && pair[1].Decode(&version.Value) == nil {
			version.Place = input.Place{File: name, Line: pair[1].Line}
		}
	}
	return version
}

// Outline gives the keys at the top of a document and its version, whatever else is wrong with it. It gives nothing for what is not YAML or JSON.
func Outline(text []byte) (keys []string, version int) {
	var document yaml.Node
	if new(decoder).checkSize(text) != nil || yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, 0
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		keys = append(keys, pair[0].Value)
	}
	return keys, versionIn("", document.Content[0]).Value
}

var syntaxPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func syntaxError(name string, err error) error {
	parts := syntaxPattern.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return input.Place{File: name, Line: max(line, 1)}.Errorf(
		"this is not valid YAML or JSON (%s); check the brackets, quotes and indentation near this line, and indent with spaces", parts[2])
}

// CheckVersion accepts the only version that there is of a kind of file.
func CheckVersion(version At[int], file input.Place, kind string) error {
	switch {
	case !version.Given():
		return file.Errorf("the %s has no version; begin it with `version: 1`", kind)
	case version.Value != 1:
		return version.Place.Errorf("this autopilot reads version 1 of a %s, not %d; correct the number or upgrade autopilot", kind, version.Value)
	}
	return nil
}

// Encode writes a document with one line for each innermost mapping or list.
func Encode[T any](document T) ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(document); err != nil {
		return nil, err
	}
	compact(&root)
	root.Style = 0
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&root), encoder.Close())
	return text.Bytes(), err
}

func compact(node *yaml.Node) {
	innermost := len(node.Content) > 0
	for _, child := range node.Content {
		innermost = innermost && child.Kind == yaml.ScalarNode
		compact(child)
	}
	if innermost {
		node.Style = yaml.FlowStyle
	}
}
