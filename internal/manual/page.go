// Package manual reads the README and the pages in docs/, so that tests can run their commands and
// follow their links, and so that the program in figures/ measures just what docs/figures.md says.
package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A Page is what can be checked of one Markdown file.
type Page struct {
	Name     string    // from the top of the repository, with slashes
	Anchors  []string  // of its headings
	Links    []Passage // where they and its images lead
	Spans    []Passage // code within sentences and tables
	Commands []Command // from its indented blocks, and the spans that are commands
	Others   []Passage // the indented lines that are not commands
}

// A Passage is some text of a page.
type Passage struct {
	Text    string
	Place   string // file:line
	Section string // the title of the second-level heading above it
}

// ReadPage reads the page of that name in the repository whose top folder is root.
func ReadPage(root, name string) (Page, error) {
	source, err := os.ReadFile(filepath.Join(root, filepath.FromSlash(name)))
	if err != nil {
		return Page{}, err
	}
	return parsePage(name, source), nil
}

type pageParser struct {
	page    Page
	source  []byte
	section string
}

func parsePage(name string, source []byte) Page {
	p := pageParser{page: Page{Name: name}, source: source}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it fails only if this function does
		if entering {
			p.visit(node)
		}
		return ast.WalkContinue, nil
	})
	return p.page
}

func (p *pageParser) visit(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		title := p.textOf(node)
		p.page.Anchors = append(p.page.Anchors, Anchor(title))
		if node.Level == 2 {
			p.section = title
		}
	case *ast.Link:
		p.page.Links = append(p.page.Links, p.passage(string(node.Destination), node.Pos()))
	case *ast.Image:
		p.page.Links = append(p.page.Links, p.passage(string(node.Destination), node.Pos()))
	case *ast.CodeSpan:
		span := p.passage(p.textOf(node), node.Pos())
		p.page.Spans = append(p.page.Spans, span)
		if strings.HasPrefix(span.Text, "autopilot ") || strings.HasPrefix(span.Text, "go test ") {
			p.page.Commands = append(p.page.Commands, Command{Passage: span, Inline: true})
		}
	case *ast.Paragraph: // an indented line after a list is shown as text of its last item
		if first := node.Lines().At(0); bytes.HasSuffix(p.source[:first.Start], []byte("\n    ")) {
			p.page.Others = append(p.page.Others, p.passage(strings.TrimSpace(string(first.Value(p.source))), first.Start))
		}
	case *ast.CodeBlock:
		p.readBlock(node.Lines())
	case *ast.FencedCodeBlock:
		if _, followsCommands := node.PreviousSibling().(*ast.CodeBlock); followsCommands && string(node.Language(p.source)) == "text" && len(p.page.Commands) > 0 {
			p.page.Commands[len(p.page.Commands)-1].Shown = string(node.Lines().Value(p.source))
		}
	}
}

func (p *pageParser) readBlock(lines *text.Segments) {
	var open *Command // the command of the line before
	for _, segment := range lines.Sliced(0, lines.Len()) {
		line := p.passage(strings.TrimRight(string(segment.Value(p.source)), "\n"), segment.Start)
		switch {
		case open != nil && open.goesOnWith(line.Text):
			open.Text += "\n" + line.Text
		case isCommand(line.Text):
			p.page.Commands = append(p.page.Commands, newCommand(line))
			open = &p.page.Commands[len(p.page.Commands)-1]
		case line.Text != "":
			p.page.Others = append(p.page.Others, line)
			fallthrough
		default:
			open = nil
		}
	}
}

func (p *pageParser) passage(content string, offset int) Passage {
	line := 1 + bytes.Count(p.source[:max(offset, 0)], []byte("\n"))
	return Passage{content, fmt.Sprintf("%s:%d", p.page.Name, line), p.section}
}

func (p *pageParser) textOf(node ast.Node) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(p.source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(p.textOf(child))
	}
	return all.String()
}

// Anchor is what a link to a heading has after its #, as GitHub forms it.
func Anchor(title string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case unicode.IsLetter(r), unicode.IsDigit(r), r == '-', r == '_':
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}
