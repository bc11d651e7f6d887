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
	lock        *flock.Flock
	token       []byte
	viewerToken []byte
}

func openStateFolder(path string) (*stateFolder, error) {
	place := input.Place{File: path}
	s := &stateFolder{lock: flock.New(filepath.Join(path, "lock"))}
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
	if err = refuseNewerFiles(path); err == nil {
		s.token, err = loadToken(filepath.Join(path, "token"))
	}
	if err == nil {
		s.viewerToken, err = loadToken(filepath.Join(path, "viewer-token"))
	}
	if err == nil && bytes.Equal(s.token, s.viewerToken) {
		err = place.Errorf("`token` and `viewer-token` are the same; delete one to have it made anew")
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func loadToken(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text() + "\n")
		err = renameio.WriteFile(path, text, 0o600)
	}
	token := bytes.TrimSpace(text)
	if err == nil && len(token) < minTokenBytes {
		return nil, input.Place{File: path}.Errorf("the token has under %d characters; lengthen it, or delete the file to have one made", minTokenBytes)
	}
	return token, err
}

// Token is that of an operator.
func (d *Daemon) Token() string { return string(d.state.token) }

func (s *stateFolder) close() { _ = s.lock.Unlock() } // ending the process unlocks it in any case
