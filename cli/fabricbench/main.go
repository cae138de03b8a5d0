// Fabricbench runs GPU communication benchmarks on a cluster, collects their logs and reports them.
package main

import (
	"os"

	"fabricbench/cli"
)

// version is set by the Makefile.
var version = "unknown"

func main() {
	os.Exit(cli.Main(version, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
