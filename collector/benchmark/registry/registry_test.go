package registry_test

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fabricbench/collector/benchmark/registry"
)

// toolWords returns a pattern for the names of the built-in tools, and of their packages, tests and metrics.
func toolWords(t *testing.T) *regexp.Regexp {
	t.Helper()
	var words []string
	for _, spec := range registry.BuiltIn {
		words = append(words, spec.Tools...)
		for _, test := range spec.Tests {
			words = append(words, test.Name)
		}
		for _, metric := range spec.Metrics {
			words = append(words, metric.Name)
		}
	}
	specs, err := filepath.Glob("../*/published.yaml")
	if err != nil || len(specs) == 0 {
		t.Fatalf("found no package of a tool: %v", err)
	}
	for _, path := range specs {
		words = append(words, "benchmark/"+filepath.Base(filepath.Dir(path)))
	}
	words = append(words, "busbw", "algbw", "dispatch", "combine")
	return regexp.MustCompile(`(?i)\b(?:` + strings.Join(words, "|") + `)\b`)
}

// withoutComments returns the identifiers and literals of Go source.
func withoutComments(source []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var text strings.Builder
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		text.WriteString(literal + "\n")
	}
	return text.String()
}

func TestOnlySpecsNameTools(t *testing.T) {
	words := toolWords(t)
	for _, pattern := range []string{
		"internal/judge/*.go", "internal/compare/*.go", "resulttext/*.go", "report/*.go",
		"report/html/*.*", "report/html/*/*",
	} {
		paths, err := filepath.Glob("../../" + pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			text := string(source)
			if filepath.Ext(path) == ".go" {
				text = withoutComments(source)
			}
			if found := words.FindAllString(text, -1); found != nil {
				t.Errorf("%s names %q; that belongs in the benchmark's Spec", path, found)
			}
		}
	}
}

func TestTheLegendFitsTheTools(t *testing.T) {
	for tool, want := range map[string]string{"nccl-tests": "peak", "gpu-burn": "slowest GPU"} {
		if got := registry.MainFigures(map[string]bool{tool: true}); !strings.Contains(got, want) {
			t.Errorf("%s: got %q", tool, got)
		}
	}
}
