package topofile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
)

// A line is the words of one line that has any outside a comment.
type line struct {
	place input.Place
	words []string
}

func splitLines(file string, text []byte) []line {
	var lines []line
	number := 0
	for content := range strings.Lines(string(text)) {
		number++
		content, _, _ = strings.Cut(content, "#")
		if words := strings.Fields(content); len(words) > 0 {
			lines = append(lines, line{input.Place{File: file, Line: number}, words})
		}
	}
	return lines
}

func count(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		return -1
	}
	return n
}

func isHPCC(lines []line) bool {
	return len(lines) > 0 && len(lines[0].words) == 3 && !slices.ContainsFunc(lines[0].words, func(w string) bool { return count(w) < 0 })
}

// readHPCC reads the format of the HPCC simulator: the counts of nodes, switches and
// links; the switches' numbers; then `a b rate delay error_rate` for each link. Node n
// is named hn if it is a host and sn if it is a switch. Like the simulator, it stops
// after the stated number of links, because the stock files end in prose.
func readHPCC(lines []line) (*fabric.Topology, error) {
	header, lines := lines[0], lines[1:]
	nodes, switches, links := count(header.words[0]), count(header.words[1]), count(header.words[2])
	isSwitch := map[int]bool{}
	for ; len(isSwitch) < switches && len(lines) > 0; lines = lines[1:] {
		for _, word := range lines[0].words {
			n := count(word)
			if n < 0 || n >= nodes || isSwitch[n] || len(isSwitch) == switches {
				return nil, lines[0].place.Errorf("%.40q cannot be one of the %d switches; list that many different numbers from 0 to %d", word, switches, nodes-1)
			}
			isSwitch[n] = true
		}
	}
	if len(isSwitch) < switches || len(lines) < links {
		return nil, header.place.Errorf("the header promises %d switches and %d links, but the file has %d and %d; correct it, or copy the whole file",
			switches, links, len(isSwitch), len(lines))
	}
	topology := &fabric.Topology{}
	for n := range nodes {
		var err error
		if isSwitch[n] {
			_, err = topology.AddSwitch("s" + strconv.Itoa(n))
		} else {
			_, err = topology.AddHost("h"+strconv.Itoa(n), 1, 1)
		}
		if err != nil {
			return nil, header.place.Wrap(err)
		}
	}
	for _, l := range lines[:links] {
		if err := addHPCCLink(topology, l); err != nil {
			return nil, err
		}
	}
	return topology, nil
}

func addHPCCLink(topology *fabric.Topology, l line) error {
	if len(l.words) < 4 || len(l.words) > 5 {
		return l.place.Errorf("a link has %d fields; write it like `0 320 100Gbps 1000ns 0`", len(l.words))
	}
	for _, end := range l.words[:2] {
		if count(end) < 0 || count(end) >= len(topology.Nodes) {
			return l.place.Errorf("there is no node %.40q; use a number from 0 to %d", end, len(topology.Nodes)-1)
		}
	}
	link := fabric.Link{From: fabric.NodeID(count(l.words[0])), To: fabric.NodeID(count(l.words[1]))}
	if err := link.Rate.UnmarshalText([]byte(l.words[2])); err != nil {
		return l.place.Wrap(err)
	}
	if err := link.Delay.UnmarshalText([]byte(l.words[3])); err != nil {
		return l.place.Wrap(err)
	}
	_, err := topology.Connect(link, fabric.Link{})
	return l.place.Wrap(err)
}
