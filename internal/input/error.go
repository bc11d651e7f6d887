// Package input reads the files that people give us, however their tools saved
// them, and reports what is wrong with them by file and line.
package input

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Place is a line of a file. Line zero means the file as a whole.
type Place struct {
	File string
	Line int
}

// Flag is the place of something that was given on the command line.
func Flag(text string) Place { return Place{File: text, Line: -1} }

func (p Place) String() string {
	if p.Line <= 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// An Error is a fault in the user's input, as opposed to a failure of ours.
type Error struct {
	Place Place
	Err   error
}

func (e *Error) Error() string {
	if e.Place.File == "" {
		return e.Err.Error()
	}
	return e.Place.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf reports a fault at this place. By convention the text is "problem; remedy".
func (p Place) Errorf(format string, args ...any) error {
	return &Error{p, fmt.Errorf(format, args...)}
}

// Wrap blames err, if there is one, on this place.
func (p Place) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return &Error{p, err}
}

// Nearest returns the known word that is most like the given one.
func Nearest(word string, known []string) string {
	const longest = 64 // the distance takes quadratic time
	word = strings.ToLower(word[:min(len(word), longest)])
	best, least := "", 0
	for i, candidate := range known {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); i == 0 || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
