package cli

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	readmePath = "../README.md"
	indexPath  = "../docs/reference/README.md"
)

// page is the README or a file of docs.
type page struct {
	path, text string
	prose      string // without the fenced blocks
	blocks     []block
}

func (p page) isReference() bool { return filepath.Dir(p.path) == filepath.Dir(indexPath) }

// block is fenced. Its first line names a language, and may add a mark: see TestExamples.
type block struct{ section, language, mark, text string }

func readManual(t *testing.T) (pages []page) {
	guides, _ := filepath.Glob("../docs/*.md")
	reference, _ := filepath.Glob("../docs/reference/*.md")
	paths := slices.Concat(guides, reference)
	if len(paths) == 0 {
		t.Fatal("no pages")
	}
	for _, path := range append(paths, readmePath) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, parsePage(path, string(text)))
	}
	return pages
}

func parsePage(path, text string) page {
	p := page{path: path, text: text}
	var section string
	var open *block
	for line := range strings.Lines(text) {
		info, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &block{section: section}
			open.language, open.mark, _ = strings.Cut(info, " ")
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			if title, ok := strings.CutPrefix(line, "## "); ok {
				section = anchor(title)
			}
			p.prose += line
		}
	}
	return p
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
)

// anchor is what GitHub makes of a heading.
func anchor(title string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := readManual(t)
	headings := map[string]bool{}
	for _, p := range pages {
		for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
			headings[p.path+"#"+anchor(match[1])] = true
		}
	}
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(p.prose, -1) {
			path, fragment := filepath.Join(filepath.Dir(p.path), match[1]), match[2]
			if match[1] == "" {
				path = p.path
			}
			if _, err := os.Stat(path); strings.Contains(match[1], "://") {
				continue
			} else if err != nil {
				t.Errorf("%s: %v", p.path, err)
			} else if fragment != "" && !headings[path+"#"+fragment] {
				t.Errorf("%s: %s has no heading #%s", p.path, path, fragment)
			}
		}
	}
}

// TestEveryPageIsListed wants each guide in the README, and each page of the reference in the reference's index.
func TestEveryPageIsListed(t *testing.T) {
	pages := readManual(t)
	linked := map[[2]string]bool{} // from and to
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(p.prose, -1) {
			linked[[2]string{p.path, filepath.Join(filepath.Dir(p.path), match[1])}] = true
		}
	}
	for _, p := range pages {
		index := readmePath
		if p.isReference() && p.path != indexPath {
			index = indexPath
		}
		if p.path != readmePath && !linked[[2]string{index, p.path}] {
			t.Errorf("%s does not link %s", index, p.path)
		}
	}
}

// TestTheManualIsShort counts words as wc -w does, in all Markdown but that of the reference and of the tests.
func TestTheManualIsShort(t *testing.T) {
	const limit = 12_000
	words := 0
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, _ fs.DirEntry, err error) error {
		if slices.Contains([]string{"docs/reference", "testdata", "build", "dist", ".git"}, path) {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		text, err := os.ReadFile(filepath.Join("..", path))
		words += len(bytes.Fields(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if words == 0 || words > limit {
		t.Errorf("%d words stand outside docs/reference, and the limit is %d", words, limit)
	}
}

// TestQuotedOutputComesFromAnExample lets the README or a guide repeat a slow example, which then runs only once.
func TestQuotedOutputComesFromAnExample(t *testing.T) {
	var quoted, running []command
	for _, p := range readManual(t) {
		for _, b := range p.blocks {
			if b.mark != "" {
				running = append(running, b.commands()...)
			} else if !p.isReference() && b.language == "console" {
				quoted = append(quoted, b.commands()...)
			}
		}
	}
	for _, quote := range quoted {
		isSource := func(c command) bool { return c.text == quote.text && quote.shows(c.output) }
		if !slices.ContainsFunc(running, isSource) {
			t.Errorf("no example that runs has this command and output:\n$ %s\n%s", quote.text, quote.output)
		}
	}
}

var (
	codeInProse = regexp.MustCompile("`[^`]+`|(?m)^    .*")
	ourCommand  = regexp.MustCompile("(?:^|[\\s/`])fabricbench +([a-z]+(?: [^|;&#>`\n]*)?)(?:$|[`\n])?")
)

// codeOf returns whatever a reader may type: commands in blocks, and code within the text.
func codeOf(p page) []string {
	code := codeInProse.FindAllString(p.prose, -1)
	for _, b := range p.blocks {
		for _, c := range b.commands() {
			code = append(code, strings.ReplaceAll(c.text, "\\\n", ""))
		}
	}
	return code
}

func TestEveryCommandInTheManualParses(t *testing.T) {
	// The first unknown flag is refused before anything runs. There are two, in case a flag takes one as its value.
	const stop = "end-of-the-example"
	found := 0
	for _, p := range readManual(t) {
		for _, match := range ourCommand.FindAllStringSubmatch(strings.Join(codeOf(p), "\n"), -1) {
			args := strings.Fields(match[1])
			if end := slices.Index(args, "--"); end >= 0 {
				args = args[:end]
			}
			var output bytes.Buffer
			status := Main("", append(args, "--"+stop, "--"+stop), nil, &output, &output)
			if status != 0 && !strings.Contains(output.String(), stop) {
				t.Errorf("%s: fabricbench %s\n%s", p.path, match[1], &output)
			}
			found++
		}
	}
	if found == 0 {
		t.Error("found no commands")
	}
}

func TestEveryJSONKeyIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../docs/reference/json.md")
	if err != nil {
		t.Fatal(err)
	}
	tag, keys := regexp.MustCompile("`json:\"(\\w+)"), 0
	err = fs.WalkDir(os.DirFS(".."), ".", func(path string, _ fs.DirEntry, err error) error {
		// Their JSON stays in the database.
		stored := path == "collector/internal/judge" || path == "collector/benchmark"
		isKubectls := path == "sbatch/kubernetes" // it reads this JSON
		if stored || isKubectls || slices.Contains([]string{"build", "testdata"}, path) {
			return fs.SkipDir
		}
		isNCCLs := path == "collector/internal/hang/ras.go" // it reads this JSON, and writes none
		isStored := path == "collector/fleet/evidence.go"   // its JSON stays in the database too
		if err != nil || isNCCLs || isStored ||
			filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(filepath.Join("..", path))
		for _, match := range tag.FindAllSubmatch(source, -1) {
			keys++
			if !bytes.Contains(manual, []byte("`"+string(match[1])+"`")) {
				t.Errorf("%s has the key %s, which docs/reference/json.md lacks", path, match[1])
			}
		}
		return err
	})
	if err != nil || keys == 0 {
		t.Fatalf("%d keys: %v", keys, err)
	}
}
