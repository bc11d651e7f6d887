package yamlfile

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/autopilot/autopilot/internal/input"
)

// maxProblems is how many are looked for.
const maxProblems = 100

// Problems finds all that is wrong with a document, in the order of its lines. Those of keys and kinds come from decoding it as a T.
// For the rest, build is called again and again, each time with edits that remove the entries already found wanting. Complete is
// false if that had to stop, because what is wanting is one of the required keys or there are too many problems.
func Problems[T any](name string, text []byte, required []string, build func(...Edit) error) (problems []error, complete bool) {
	var into T
	if err := decode(decoder{file: name, problems: &problems}, text, reflect.ValueOf(&into).Elem(), nil); err != nil {
		return append(problems, err), false
	}
	var document yaml.Node
	_ = yaml.Unmarshal(text, &document) // it has just been parsed
	p := pruner{file: name, root: document.Content[0], required: required}
	complete = true
	for _, problem := range problems {
		complete = p.prune(problem) && complete
	}
	for complete && len(problems) < maxProblems {
		err, pruned := build(p.edits()...), len(p.paths)
		if err == nil {
			break
		}
		follows := p.follows(err)
		complete = p.prune(err) && len(p.paths) > pruned
		// What cannot be left out may be wanting only because its entries have been.
		if !follows && (complete || !slices.ContainsFunc(p.paths, func(path []string) bool { return slices.Contains(required, path[0]) })) {
			problems = append(problems, err)
		}
	}
	slices.SortStableFunc(problems, func(a, b error) int { return cmp.Compare(p.lineOf(a), p.lineOf(b)) })
	return problems, complete && len(problems) < maxProblems
}

// A pruner collects the entries to leave out.
type pruner struct {
	file     string
	root     *yaml.Node
	required []string
	paths    [][]string
	names    []string // of those entries, in quotes
}

func (p *pruner) lineOf(problem error) int {
	if fault, isInput := errors.AsType[*input.Error](problem); isInput && fault.Place.File == p.file {
		return fault.Place.Line
	}
	return 0
}

// follows reports whether a problem names something that was left out, and so is only an effect of that.
func (p *pruner) follows(problem error) bool {
	return slices.ContainsFunc(p.names, func(name string) bool { return strings.Contains(problem.Error(), name) })
}

// prune leaves out the outermost entry of a list that holds the problem's line, or else its key at the top.
func (p *pruner) prune(problem error) bool {
	path, node := enclosing(p.root, p.lineOf(problem))
	if node == nil && len(path) > 0 {
		if len(path) > 1 && slices.Contains(p.required, path[0]+".*") {
			path, p.names = path[:2], append(p.names, strconv.Quote(path[1]))
		} else if path = path[:1]; slices.Contains(p.required, path[0]) {
			return false
		}
	}
	if node != nil {
		name := node.Value
		for pair := range slices.Chunk(node.Content, 2) {
			if node.Kind == yaml.MappingNode && pair[0].Value == "name" {
				name = pair[1].Value
			}
		}
		if name != "" {
			p.names = append(p.names, strconv.Quote(name))
		}
	}
	if len(path) > 0 && !slices.ContainsFunc(p.paths, func(other []string) bool { return slices.Equal(path, other) }) {
		p.paths = append(p.paths, path)
	}
	return len(path) > 0
}

// enclosing leads through keys to a line, and on to the entry there if it meets a list with one entry at that line.
func enclosing(node *yaml.Node, line int) (path []string, entry *yaml.Node) {
	for node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode {
		step, at := 1, -1
		if node.Kind == yaml.MappingNode {
			step = 2
		}
		for i := 0; i < len(node.Content) && node.Content[i].Line <= line; i += step {
			at = i
		}
		switch {
		case at < 0 || at >= step && node.Content[at-step].Line == line:
			return path, nil
		case node.Kind == yaml.SequenceNode:
			return append(path, strconv.Itoa(at)), node.Content[at]
		}
		path, node = append(path, node.Content[at].Value), node.Content[at+1]
	}
	return path, nil
}

// edits remove later entries first, so that positions hold.
func (p *pruner) edits() (edits []Edit) {
	slices.SortFunc(p.paths, func(a, b []string) int {
		return slices.CompareFunc(b, a, func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) })
	})
	for _, path := range p.paths {
		edits = append(edits, Edit{Path: path, Key: true})
	}
	return edits
}
