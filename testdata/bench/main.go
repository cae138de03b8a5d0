// Command bench measures the collector against grep and against itself, in one run, and exits 1 if a target is missed.
//
//	bench FABRICBENCH MAKE-LOGS DIR [CASE...]
//
// The cases are large, errors, small, follow, scale and nodes. With none it runs them all. It prints Markdown tables,
// for docs/reference/performance.md.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
)

// bench is one run of the cases.
type bench struct {
	binary string
	inputs
	results
}

type benchCase struct {
	name string
	run  func(*bench)
}

var cases = []benchCase{
	{"large", (*bench).largeLogs},
	{"errors", (*bench).repeatedErrors},
	{"small", (*bench).smallLogs},
	{"follow", (*bench).following},
	{"scale", (*bench).scale},
	{"nodes", (*bench).nodes},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: bench FABRICBENCH MAKE-LOGS DIR [CASE...]")
	}
	b := &bench{binary: os.Args[1], inputs: inputs{makeLogs: os.Args[2], dir: os.Args[3]}}
	chosen := os.Args[4:]
	for _, name := range chosen {
		if !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			log.Fatalf("there is no case %q; use large, errors, small, follow, scale or nodes", name)
		}
	}
	for _, c := range cases {
		if len(chosen) == 0 || slices.Contains(chosen, c.name) {
			log.Printf("measuring %s", c.name)
			c.run(b)
		}
	}
	fmt.Printf("Synthetic logs in the page cache, %d cores, the median of %d runs.\n", runtime.NumCPU(), repeats)
	b.print()
	if b.missed {
		os.Exit(1)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
