package daemon

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/autopilot/autopilot/internal/input"
)

const minTokenBytes = 16

// A stateFolder belongs to one daemon at a time.
type stateFolder struct {
	lock      *flock.Flock
	token     []byte
	tokenPath string
}

func openStateFolder(path string) (*stateFolder, error) {
	place := input.Place{File: path}
	s := &stateFolder{lock: flock.New(filepath.Join(path, "lock")), tokenPath: filepath.Join(path, "token")}
	locked, err := false, os.MkdirAll(path, 0o700)
	if err == nil {
		locked, err = s.lock.TryLock()
	}
	if err != nil {
		return nil, place.Errorf("cannot keep state here (%v); give --state a folder that this user can write to", err)
	}
	if !locked {
		return nil, place.Errorf("another daemon is using this folder; stop it, or give --state another folder")
	}
	if err := s.loadToken(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stateFolder) loadToken() error {
	text, err := os.ReadFile(s.tokenPath)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text() + "\n")
		err = renameio.WriteFile(s.tokenPath, text, 0o600)
	}
	if s.token = bytes.TrimSpace(text); err == nil && len(s.token) < minTokenBytes {
		return input.Place{File: s.tokenPath}.Errorf("the token has under %d characters; lengthen it, or delete the file to have one made", minTokenBytes)
	}
	return err
}

func (s *stateFolder) close() { _ = s.lock.Unlock() } // ending the process unlocks it in any case
