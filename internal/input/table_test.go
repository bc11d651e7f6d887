package input

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func readAll(t *testing.T, content string, limitBytes int) (string, error) {
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := Read(path, Place{}, limitBytes)
	if err != nil {
		return "", err
	}
	table, ok := NewTable("table.csv", text, WithColumns("name", "load_mbps"))
	if !ok {
		return "no header", nil
	}
	var rows strings.Builder
	for name, load := table.Column("name"), table.Column("load_mbps"); table.Next(); {
		fmt.Fprintf(&rows, "%s=%v ", table.Text(name), table.Number(load))
	}
	return rows.String(), table.Err()
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func TestOrdinaryVariationsReadTheSame(t *testing.T) {
	const clean = "name,load_mbps\nZürich,1234.5\nb,0.25\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean": clean, "gzip": gzipped(clean), "UTF-16": utf16, "byte-order mark": "\ufeff" + clean,
		"Windows-1252":   strings.Replace(clean, "ü", "\xfc", 1),
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"tabs":           strings.ReplaceAll(clean, ",", "\t"),
		"decimal commas": "name;load_mbps\nZürich;1.234,5\nb;0,25",
		"thousands":      "name,load_mbps\nZürich,\"1,234.5\"\nb,0.25",
		"title and gaps": "Loads, March\n\n# measured\nname,load_mbps,,\n\nZürich,1234.5,,\n,,,\n# note\n b , 0.25\n",
		"other headings": "Load Mbps,NAME\n1234.5,Zürich\n2.5e-1,b\n",
	} {
		if got, err := readAll(t, content, 1000); got != "Zürich=1234.5 b=0.25 " || err != nil {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
	}
}

func TestFaultsAreNamedWithTheirLine(t *testing.T) {
	for content, want := range map[string]string{
		"name,load_mbps\na,1\nb,\n":          "table.csv:3: load_mbps is missing",
		"title\nname,load_mbps\na,-1\n":      "table.csv:3: load_mbps is -1",
		"name,load_mbps\na,1\n#REF!,2\n":     "table.csv:3: the row begins with a spreadsheet's error",
		"name,load_mbps\na,NaN\n":            "table.csv:2: load_mbps is \"NaN\"",
		"name,load_mbps\na,1,234\n":          "table.csv:2: the row has 3 cells",
		"name,load_mbps\n\"a,1\nb,2\n":       "table.csv:2: ",
		"name;load_mbps\na;1,234\nb;7\n":     "table.csv:2: load_mbps is 1,234, which may",
		"name;load_mbps\na;1.234\nb;7,5\n":   "table.csv:2: load_mbps is 1.234, which may",
		"name,load_mbps,name\na,1,b\n":       "table.csv:1: two columns",
		gzipped(strings.Repeat("a", 100000)): "more than the limit",
		gzipped("name,load_mbps\n")[:20]:     "damaged",
	} {
		if _, err := readAll(t, content, 1000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", content, err, want)
		}
	}
}
