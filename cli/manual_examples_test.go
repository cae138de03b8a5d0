package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestExamples runs the manual's blocks that are marked "run", as in ```sh run. Those of one section share a shell
// and an empty folder, in which bin, docs and testdata are the checkout's. A block marked "file=NAME" is added to
// that file. A command must succeed, unless its comment says "exits N". In a console block it must also print the
// lines below it, of which "..." stands for any.
func TestExamples(t *testing.T) {
	runExamples(t, "run", func(_ *testing.T, dir string) string { return withoutClusters(dir) })
}

// TestExamplesOnSlurm adds the blocks that are marked "slurm". File trees stand in for the nodes' hardware.
func TestExamplesOnSlurm(t *testing.T) {
	if standin, _ := condition("standin"); !standin || os.Getenv("FABRICBENCH_TEST_SLURM") != "1" {
		t.Skip("needs a Slurm with the Pyxis stand-in, and FABRICBENCH_TEST_SLURM=1 to allow jobs")
	}
	runExamples(t, "slurm", func(t *testing.T, dir string) string {
		cluster := clusters[path.Base(t.Name())]
		pattern, err := os.ReadFile("/proc/sys/kernel/core_pattern")
		if cluster == crashingNode && (err != nil || strings.ContainsAny(string(pattern), "|/")) {
			t.Skip("needs a core_pattern that is a file's name, for the backtrace that the section shows")
		}
		return fmt.Sprintf(`nodes=%q
			export SLURM_CONF=%q FABRICBENCH_WAIT=10m FABRICBENCH_PROBE_ROOT=$nodes/%%h
			for node in $(sinfo --noheader --Node --format=%%N); do
				testdata/make-node "$nodes/$node" && ln -sf /proc/sys/kernel/core_pattern "$nodes/$node/proc/sys/kernel"
			done
			%s`, dir, os.Getenv("SLURM_CONF"), cluster)
	})
}

// These are shell code that prepares a cluster on Slurm. The nodes' file trees are in $nodes.
const (
	crashingNode = `export FABRICBENCH_ENV=SIM_CRASH=node02`
	idleH100s    = `testdata/add-rails "$nodes"/node*
		export FABRICBENCH_GPU=H100 FABRICBENCH_FABRIC=infiniband FABRICBENCH_NICS=8 FABRICBENCH_NIC_GBPS=400
		export FABRICBENCH_RUNTIME=none
		while [[ $(squeue --noheader) ]]; do sleep 0.2; done`
	slowNIC = idleH100s + `
		export FABRICBENCH_ENV=$'SIM_SLOW=node07\nSIM_RAIL=3\nSIM_NETWORK=1'`
)

// clusters has the cluster that a section's output shows, by page and heading. A page's opening has no heading.
var clusters = map[string]string{
	"accept-a-cluster.":                      idleH100s,
	"find-a-bad-node.":                       slowNIC,
	"debug-a-crash.":                         crashingNode,
	"recipes.pplx-kernels-with-a-newer-nccl": crashingNode,
}

// TestExamplesOnHosts adds the blocks that are marked "hosts", on the first of eight hosts whose /etc is their own.
func TestExamplesOnHosts(t *testing.T) {
	needHosts(t)
	runExamples(t, "hosts", func(_ *testing.T, dir string) string {
		return withoutClusters(dir) + `
			[[ ${ON_HOSTS-} ]] || ON_HOSTS=1 exec testdata/with-hosts 8 on host1 bash "$0"
			PATH=$PWD/testdata/standins/clusters:$PATH
			mkdir -p /etc/crusoe/rccl_topo && touch /etc/rccl.conf /etc/crusoe/rccl_topo/mi300x-192gb-ib.xml`
	})
}

// withoutClusters makes the commands fail that would reach a real one.
func withoutClusters(dir string) string {
	return fmt.Sprintf(`PATH=%q:$PATH
		for name in sbatch scancel scontrol sinfo srun kubectl sky; do ln -sf /bin/false %[1]q/$name; done`, dir)
}

// runExamples runs each section that has a block of the mark. prepare returns shell code, and may use a spare folder.
func runExamples(t *testing.T, mark string, prepare func(t *testing.T, dir string) string) {
	sections := map[string][]block{}
	for _, p := range readManual(t) {
		for _, b := range p.blocks {
			name := strings.TrimSuffix(filepath.Base(p.path), "md") + b.section
			switch {
			case b.mark == mark || b.mark == "run" || strings.HasPrefix(b.mark, "file="):
				sections[name] = append(sections[name], b)
			case !slices.Contains([]string{"", "slurm", "hosts", "kubernetes"}, b.mark):
				t.Errorf("%s: unknown mark %q", name, b.mark)
			}
		}
	}
	sim, found := buildSimulatedPrograms(t), false
	for name, blocks := range sections {
		if slices.ContainsFunc(blocks, func(b block) bool { return b.mark == mark }) {
			found = true
			t.Run(name, func(t *testing.T) {
				// A sweep leaves busy nodes out, so no other section may have a job meanwhile.
				if !strings.HasPrefix(clusters[name], idleH100s) {
					t.Parallel()
				}
				runSection(t, blocks, sim, prepare)
			})
		}
	}
	if !found {
		t.Errorf("no block is marked %q", mark)
	}
}

func runSection(t *testing.T, blocks []block, sim string, prepare func(*testing.T, string) string) {
	work, spare := t.TempDir(), t.TempDir()
	program, err := exec.LookPath("fabricbench") // TestMain's
	root, rootErr := filepath.Abs("..")
	err = cmp.Or(err, rootErr, os.Symlink(filepath.Dir(program), work+"/bin"),
		os.Symlink(root+"/docs", work+"/docs"), os.Symlink(root+"/testdata", work+"/testdata"))
	if err != nil {
		t.Fatal(err)
	}
	script := "set -o pipefail\n" + prepare(t, spare) + "\n"
	var commands []command
	for _, b := range blocks {
		if name, ok := strings.CutPrefix(b.mark, "file="); ok {
			script += fmt.Sprintf("cat >>%q <<'END OF FILE'\n%sEND OF FILE\n", name, b.text)
			continue
		}
		for _, c := range b.commands() {
			script += fmt.Sprintf("{ %s\n} &>%q/%d; echo \"$?\" >%[2]q/%[3]d.status\n", c.text, spare, len(commands))
			commands = append(commands, c)
		}
	}
	if err := os.WriteFile(spare+"/script", []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", spare+"/script")
	shell.Dir, shell.WaitDelay = work, time.Second
	shell.Env = []string{
		"PATH=" + root + "/testdata/standins:" + os.Getenv("PATH"), "HOME=" + spare, "TZ=UTC",
		"GORACE=atexit_sleep_ms=0", "FABRICBENCH_SET=bin_dir=" + sim,
	}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for i, c := range commands {
		output, _ := os.ReadFile(fmt.Sprint(spare, "/", i)) // without it there is no status either
		status, _ := os.ReadFile(fmt.Sprint(spare, "/", i, ".status"))
		if got := strings.TrimSpace(string(status)); got != c.status || !c.shows(string(output)) {
			t.Fatalf("$ %s\nexits %s, and prints:\n%s\nThe manual has the status %s, and:\n%s",
				c.text, got, output, c.status, c.output)
		}
	}
}

// command is one of a block's. It has an output only in a console block.
type command struct{ text, status, output string }

var (
	shellCommand   = regexp.MustCompile(`(?m)^([^\s#].*(?:\n(?: .*|done.*))*)()`)
	consoleCommand = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$\n].*\n|\n)*)`)
	expectedStatus = regexp.MustCompile(`#.*\bexits (\d)`)
	// These differ from run to run, or move with the simulator's source. The last is TestMain's.
	varying = regexp.MustCompile(`job \d+|\.go:\d+|\d{14}|\d{4}-\d\d-\d\d(?: \d\d:\d\d)?|\[exit \d\]\n`)
	// Where a table's last column wraps depends on the length of a job's id.
	wrapped = regexp.MustCompile(`\n {30,}`)
)

func (b block) commands() (commands []command) {
	patterns := map[string]*regexp.Regexp{"sh": shellCommand, "crontab": shellCommand, "console": consoleCommand}
	pattern := patterns[b.language]
	if pattern == nil {
		return nil
	}
	for _, match := range pattern.FindAllStringSubmatch(b.text, -1) {
		c := command{text: match[1], status: "0", output: match[2]}
		if status := expectedStatus.FindStringSubmatch(c.text); status != nil {
			c.status = status[1]
		}
		commands = append(commands, c)
	}
	return commands
}

func (c command) shows(output string) bool {
	if c.output == "" {
		return true
	}
	steady := func(text string) string {
		return strings.TrimSpace(varying.ReplaceAllString(wrapped.ReplaceAllString(text, " "), "")) + "\n"
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(c.output)), `\.\.\.`+"\n", `(?:.*\n)*`)
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(steady(output))
}
