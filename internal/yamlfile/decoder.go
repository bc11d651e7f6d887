package yamlfile

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/autopilot/autopilot/internal/input"
)

const (
	// maxValues bounds a document once its aliases are expanded.
	maxValues       = 3_000_000
	maxForeignBytes = 64 << 20
	// maxMergeDepth stops a mapping that merges itself.
	maxMergeDepth = 32

	tooManyValues = "the document expands to more than %d values; use fewer aliases, or a generator"

	nullTag  = "!!null"
	mergeTag = "!!merge"
)

type decoder struct {
	file     string
	foreign  bool
	problems *[]error // unless it is nil, it takes the faults, and decoding goes on
	budget   int
	fields   map[reflect.Type]*fields
	origins  map[*yaml.Node]string // of the nodes that edits made
}

// fields are the keys of a struct type.
type fields struct {
	keys  []string
	index [][]int // by key
	place []int   // the field that receives the struct's place, if any
}

func (d *decoder) fieldsOf(t reflect.Type) *fields {
	if d.fields[t] == nil {
		f := &fields{}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.Type == reflect.TypeFor[input.Place]() {
				f.place = field.Index
			} else if key != "" && key != "-" {
				f.keys, f.index = append(f.keys, key), append(f.index, field.Index)
			}
		}
		d.fields[t] = f
	}
	return d.fields[t]
}

func (d *decoder) placeOf(node *yaml.Node) input.Place {
	if origin, edited := d.origins[node]; edited {
		return input.Flag(origin)
	}
	return input.Place{File: d.file, Line: node.Line}
}

// visit counts a value against the budget and looks through an alias.
func (d *decoder) visit(node *yaml.Node) (*yaml.Node, error) {
	if d.budget--; d.budget < 0 {
		return nil, d.placeOf(node).Errorf(tooManyValues, maxValues)
	}
	if node.Kind == yaml.AliasNode {
		return node.Alias, nil
	}
	return node, nil
}

// note gives a fault back, unless it is collected.
func (d *decoder) note(fault error) error {
	if fault == nil || d.problems == nil || d.budget < 0 || len(*d.problems) >= maxProblems-1 {
		return fault
	}
	*d.problems = append(*d.problems, fault)
	return nil
}

// decode fills value from node. key is what messages call it.
func (d *decoder) decode(node *yaml.Node, value reflect.Value, key string) error {
	return d.note(d.decodeValue(node, value, key))
}

func (d *decoder) decodeValue(node *yaml.Node, value reflect.Value, key string) error {
	node, err := d.visit(node)
	if err != nil || node.ShortTag() == nullTag {
		return err
	}
	place := d.placeOf(node)
	if at, ok := value.Addr().Interface().(located); ok {
		value = at.locate(place)
	}
	if value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem()))
		value = value.Elem()
	}
	text, isText := value.Addr().Interface().(encoding.TextUnmarshaler)
	entries, isOrdered := value.Addr().Interface().(ordered)
	switch {
	case isOrdered:
		return d.decodeEntries(node, key, entries.add)
	case !isText && value.Kind() == reflect.Struct:
		return d.decodeStruct(node, value, key)
	case !isText && value.Kind() == reflect.Slice:
		return d.decodeList(node, value, key)
	case !isText && value.Kind() == reflect.Map:
		return d.decodeMap(node, value, key)
	case node.Kind != yaml.ScalarNode && d.foreign:
		return nil
	case node.Kind != yaml.ScalarNode:
		return place.Errorf("%s takes a single value, not a list or a mapping; remove the brackets or the indentation", key)
	case isText:
		if err := text.UnmarshalText([]byte(node.Value)); err != nil {
			return place.Errorf("%s: %w", key, err)
		}
		return nil
	}
	if wanted := decodeScalar(node, value); wanted != "" {
		return place.Errorf("%s is %.40q; give %s", key, node.Value, wanted)
	}
	return nil
}

// decodeScalar returns what was wanted if the node is something else.
func decodeScalar(node *yaml.Node, value reflect.Value) (wanted string) {
	switch value.Kind() {
	case reflect.Bool:
		var flag bool
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}).Decode(&flag) != nil {
			return "true or false"
		}
		value.SetBool(flag)
	case reflect.Int:
		number, err := strconv.ParseFloat(node.Value, 64) // JSON writers may turn 4 into 4.0
		if err != nil || number != math.Trunc(number) || number < 0 || number > math.MaxInt32 {
			return "a whole number from 0 to 2147483647"
		}
		value.SetInt(int64(number))
	case reflect.Float64:
		digits, percent := strings.CutSuffix(node.Value, "%")
		number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil || !(number >= 0) || math.IsInf(number, 0) {
			return "a number of zero or more"
		}
		if percent {
			number /= 100
		}
		value.SetFloat(number)
	default:
		value.SetString(node.Value)
	}
	return ""
}

func (d *decoder) decodeList(node *yaml.Node, value reflect.Value, key string) error {
	if node.Kind != yaml.SequenceNode {
		return d.placeOf(node).Errorf("%s takes a list; write [a, b], or begin each entry with a dash", key)
	}
	value.Set(reflect.MakeSlice(value.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if item.ShortTag() == nullTag {
			return d.placeOf(item).Errorf("%s has an empty entry; fill it in or remove it", key)
		}
		if err := d.decode(item, value.Index(i), key); err != nil {
			return err
		}
	}
	return nil
}

type ordered interface {
	add(key string, place input.Place) reflect.Value
}

// decodeEntries fills the value that add gives for each key of a mapping.
func (d *decoder) decodeEntries(node *yaml.Node, parent string, add func(string, input.Place) reflect.Value) error {
	if node.Kind != yaml.MappingNode {
		return d.placeOf(node).Errorf("%s takes names and values; write {name: value}", parent)
	}
	seen := make(map[string]bool, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if seen[key.Value] {
			return d.placeOf(key).Errorf("%s is given twice; remove one", key.Value)
		}
		seen[key.Value] = true
		if err := d.decode(pair[1], add(key.Value, d.placeOf(key)), key.Value); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMap(node *yaml.Node, value reflect.Value, parent string) error {
	var keys, entries []reflect.Value
	err := d.decodeEntries(node, parent, func(key string, _ input.Place) reflect.Value {
		keys, entries = append(keys, reflect.ValueOf(key)), append(entries, reflect.New(value.Type().Elem()).Elem())
		return entries[len(entries)-1]
	})
	value.Set(reflect.MakeMap(value.Type()))
	for i, key := range keys {
		value.SetMapIndex(key, entries[i])
	}
	return err
}

func (d *decoder) decodeStruct(node *yaml.Node, value reflect.Value, key string) error {
	f := d.fieldsOf(value.Type())
	if f.place != nil {
		value.FieldByIndex(f.place).Set(reflect.ValueOf(d.placeOf(node)))
	}
	if short, ok := value.Addr().Interface().(Shorthand); ok && node.Kind == yaml.ScalarNode {
		return d.decode(node, value.FieldByIndex(f.index[slices.Index(f.keys, short.ShorthandKey())]), key)
	}
	return d.decodeKeys(node, value, key, make([]bool, len(f.keys)), 0)
}

func (d *decoder) decodeKeys(node *yaml.Node, value reflect.Value, parent string, taken []bool, depth int) error {
	f := d.fieldsOf(value.Type())
	node, err := d.visit(node)
	if err != nil {
		return err
	}
	if node.Kind != yaml.MappingNode || depth > maxMergeDepth {
		return d.placeOf(node).Errorf("%s takes keys and values; its keys are %s", parent, strings.Join(f.keys, ", "))
	}
	seen := make([]bool, len(f.keys))
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		switch at := slices.Index(f.keys, key.Value); {
		case key.ShortTag() == mergeTag:
		case at < 0 && d.foreign:
			_, err = d.visit(key)
		case at < 0:
			err = d.note(d.placeOf(key).Errorf("unknown key %.60q in %s; did you mean %q? The keys here are %s",
				key.Value, parent, input.Nearest(key.Value, f.keys), strings.Join(f.keys, ", ")))
		case seen[at]:
			err = d.note(d.placeOf(key).Errorf("%s is given twice; remove one", key.Value))
		case taken[at]:
			seen[at] = true
		default:
			seen[at], taken[at] = true, true
			err = d.decode(node.Content[i+1], value.FieldByIndex(f.index[at]), key.Value)
		}
		if err != nil {
			return err
		}
	}
	return d.decodeMerges(node, value, parent, taken, depth)
}

// decodeMerges applies `<<` keys to the fields that are not yet taken. The first value wins whole, even an empty one.
func (d *decoder) decodeMerges(node *yaml.Node, value reflect.Value, parent string, taken []bool, depth int) error {
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].ShortTag() != mergeTag {
			continue
		}
		sources := node.Content[i+1 : i+2]
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		for _, source := range sources {
			if err := d.decodeKeys(source, value, parent, taken, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
