package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/google/renameio/v2"

	"github.com/autopilot/autopilot/internal/input"
)

// checkOutput refuses an output path that would destroy the command's input or is not a plain file.
func checkOutput(path string, inputs []string) error {
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // nothing is there to lose, and writing reports any other fault
	}
	for _, inputPath := range inputs {
		if read, err := os.Stat(inputPath); err == nil && os.SameFile(existing, read) {
			return input.Place{File: path}.Errorf("this is the command's input; give the output another name")
		}
	}
	if !existing.Mode().IsRegular() {
		return input.Place{File: path}.Errorf("this is not a plain file; give the output a file's name")
	}
	return nil
}

// writeOutput replaces a file at one stroke, so that nobody sees half of it.
func writeOutput(path string, content []byte) error {
	err := renameio.WriteFile(path, content, 0o644)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return input.Place{File: path}.Errorf("cannot write this file: %v; give a path in a folder that exists and that this user can write to", pathErr.Err)
	}
	return err
}
