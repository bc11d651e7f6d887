package compat

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/cli"
)

const frozen = "testdata/v1"

func eachFrozen(t *testing.T, folder string, visit func(name string, content []byte)) {
	check(t, fs.WalkDir(os.DirFS(frozen), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(name, read(t, frozen, name))
		}
		return err
	}))
}

func TestTheStoredFilesAreFrozen(t *testing.T) {
	sum := sha256.New()
	eachFrozen(t, ".", func(name string, content []byte) { _, _ = fmt.Fprintf(sum, "%s %x\n", name, sha256.Sum256(content)) })
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != "e4a5604b04f360e2" {
		t.Errorf("%s has changed, to %s. Users cannot change their files, so put it back; a new format gets a new folder", frozen, got)
	}
}

// thaw copies some of the frozen folders, and unpacks what is packed only to keep the repository small.
func thaw(t *testing.T, folders ...string) (root string) {
	root = t.TempDir()
	for _, folder := range folders {
		eachFrozen(t, folder, func(name string, content []byte) {
			name, packed := strings.CutSuffix(name, ".gz")
			if packed {
				content = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(content)))(t)))(t)
			}
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
			check(t, os.WriteFile(filepath.Join(root, name), content, 0o600))
		})
	}
	return root
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	return must(os.ReadFile(filepath.Join(path...)))(t)
}

// edit replaces some text in a thawed file.
func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	text := string(read(t, path))
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks %q", path, old)
	}
	check(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, old, replacement)), 0o600))
}

// ask runs a command that must succeed, and gives its JSON.
func ask(t *testing.T, args ...string) json.RawMessage {
	t.Helper()
	var out, complaints bytes.Buffer
	if status := cli.Main(t.Context(), append(args, "--json"), &out, &complaints); status != 0 {
		t.Fatalf("%v: status %d: %s%.2000s", args, status, &complaints, &out)
	}
	return out.Bytes()
}

// holds checks that a value, as JSON, has all that want has. It may have more keys, since later releases add some.
// An object in want picks entries of a list by their index, and "#" gives its length.
func holds[T any](t *testing.T, value T, want string) {
	t.Helper()
	if lack := lacks(t, value, want); lack != "" {
		t.Error(lack)
	}
}

func lacks[T any](t *testing.T, value T, want string) string {
	t.Helper()
	var got, wanted any
	check(t, json.Unmarshal(must(json.Marshal(value))(t), &got))
	check(t, json.Unmarshal([]byte(want), &wanted))
	return difference("", got, wanted)
}

func difference(path string, got, want any) string {
	switch want := want.(type) {
	case []any:
		return difference(path, got, indexed(want))
	case map[string]any:
		if list, isList := got.([]any); isList {
			got = indexed(list)
		}
		if members, isObject := got.(map[string]any); isObject {
			var all string
			for key := range want {
				all += difference(path+"."+key, members[key], want[key])
			}
			return all
		}
	case float64:
		if number, isNumber := got.(float64); isNumber && math.Abs(number-want) <= 1e-4*math.Abs(want) && (number == want || want != math.Trunc(want)) {
			return ""
		}
	default:
		if got == want {
			return ""
		}
	}
	return fmt.Sprintf("\n%s is %.300s, and was stored as %v", path, fmt.Sprint(got), want)
}

func indexed(list []any) map[string]any {
	members := map[string]any{"#": float64(len(list))}
	for i, entry := range list {
		members[strconv.Itoa(i)] = entry
	}
	return members
}
