package tail

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func split(chunks ...string) (lines []string) {
	splitter := Splitter{Receive: func(line Line) { lines = append(lines, fmt.Sprintf("%d %v %s", line.Number, line.Cut, line.Text)) }}
	for _, chunk := range chunks {
		_, _ = splitter.Write([]byte(chunk))
	}
	splitter.Flush()
	return lines
}

func TestLinesDoNotDependOnWrites(t *testing.T) {
	const text = "\ufeffone\r\n\n\x1b[1;32mtwo\x1b[0m\u00a0x\nbar 1%\rbar 2%\nlast"
	want := []string{"1 false one", "3 false two x", "4 false bar 1%", "4 false bar 2%", "5 true last"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var chunks []string
		for rest := text; rest != ""; {
			n := 1 + random.IntN(len(rest))
			chunks, rest = append(chunks, rest[:n]), rest[n:]
		}
		if got := split(chunks...); !slices.Equal(got, want) {
			t.Fatalf("%q gave %q, want %q", chunks, got, want)
		}
	}
}

func TestALongLineComesInPieces(t *testing.T) {
	lines := split(strings.Repeat("x", 2*maxLine+1) + "\nnext\n")
	if len(lines) != 4 || lines[2] != "1 false x" || lines[3] != "2 false next" {
		t.Errorf("got %d lines, ending in %.20q", len(lines), lines[len(lines)-1])
	}
}

func TestCopyNewStartsOverOnATruncatedOrReplacedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	var position Position
	var seen strings.Builder
	step := func(name, content, want string) {
		t.Helper()
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(name, path); err != nil {
			t.Fatal(err)
		}
		if _, err := position.CopyNew(path, &seen, func() { seen.WriteString("|") }); err != nil || seen.String() != want {
			t.Fatalf("read %q, %v; want %q", seen.String(), err, want)
		}
	}
	step(path, "ab", "ab")
	step(path, "abcd", "abcd")
	step(path, "x", "abcd|x")
	step(path+".new", "longer", "abcd|x|longer")
}
