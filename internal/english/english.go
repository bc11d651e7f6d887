// Package english puts numbers into messages.
package english

import (
	"strconv"
	"strings"
)

// Count writes a number and its noun, as in "1 link" and "2 switches".
func Count(number int, noun string) string {
	switch {
	case number == 1:
	case strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "sh"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(number) + " " + noun
}

// List writes "a, b and c", naming at most limit of the items.
func List(items []string, limit int) string {
	if len(items) > limit {
		items = append(items[:limit:limit], strconv.Itoa(len(items)-limit)+" more")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
