package daemon

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// refuseNewerFiles looks at the files of a state folder whose readers forgive damage, and would go on to overwrite or ignore
// what a later release has stored. The journal and the history refuse that themselves.
func refuseNewerFiles(state string) error {
	for _, file := range []struct {
		name   string
		latest int
	}{{auditFile, auditVersion}, {savingsFile, savingsVersion}, {reservationsFile, reservationsVersion}, {knowledgeFile, 1}, {correctionFile, 1}, {"jobs.yaml", 1}} {
		path := filepath.Join(state, file.name)
		text, _ := os.ReadFile(path) // its reader says what else is wrong
		if file.name == auditFile {
			text = bytes.TrimSpace(text)
			text = text[bytes.LastIndexByte(text, '\n')+1:]
		}
		if _, version := yamlfile.Outline(text); version > file.latest {
			return input.Place{File: path}.Errorf("this file has version %d, and this autopilot reads up to %d; upgrade autopilot, or move the file away to start without it", version, file.latest)
		}
	}
	return nil
}
