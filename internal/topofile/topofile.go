// Package topofile reads topologies in other tools' formats, which it tells apart by content.
package topofile

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
)

// Read reads the topology at path, which was asked for at namedAt.
func Read(path string, namedAt input.Place) (*fabric.Topology, error) {
	text, err := input.Read(path, namedAt, input.MaxTableBytes)
	if err != nil {
		return nil, err
	}
	if table, ok := input.NewTable(path, text, input.WithColumns("src", "dst", "capacity")); ok {
		return readLinkTable(table)
	}
	if lines := splitLines(path, text); isHPCC(lines) {
		return readHPCC(lines)
	}
	return nil, input.Place{File: path, Line: 1}.Errorf("this is not a topology that autopilot reads; give an HPCC file, " +
		"which begins with its counts of nodes, switches and links, or a table with the columns src, dst and capacity")
}
