package cores

import (
	"fmt"
	"path"
	"strings"
)

// advise adds a piece of advice if a condition holds.
func (g *group) advise(when bool, text string) {
	if when {
		g.Advice = append(g.Advice, text)
	}
}

const setupAdvice = "`fabricbench cores setup` gives the node a pattern that keeps cores"

// locate says where cores go.
func (g *group) locate() {
	program, _, _ := strings.Cut(strings.TrimLeft(g.Pattern, "|@ "), " ")
	switch folder := path.Dir(g.Pattern); {
	case isHandler(g.Pattern) && path.Base(program) == "systemd-coredump":
		g.Destination, g.Kept = "systemd-coredump, on the node", new(g.Storage != "none")
		g.advise(*g.Kept, "To fetch a core dump by hand, run `coredumpctl dump PID -o FILE` on the node.")
		g.advise(!*g.Kept, "coredump.conf says Storage=none, which also loses the cores of --core-dumps: "+
			"set Storage=external; or "+setupAdvice+".")
	case isHandler(g.Pattern):
		g.Destination = "the program " + program
		if name := path.Base(program); name == "apport" || name == "false" || name == "true" {
			g.Kept = new(false) // apport drops the crashes of containers and of programs that no package owns
		}
		g.advise(true, setupAdvice+".")
	case g.Pattern == "" && !g.UsesPID:
		g.Destination, g.Kept = "nowhere", new(false)
		g.advise(true, "An empty pattern turns cores off; "+setupAdvice+".")
	case !strings.Contains(g.Pattern, "/"):
		g.Destination, g.Kept = "the working folder of the process", new(true)
		g.advise(true, "In your own containers, make the working folder a writable mount.")
	case strings.Contains(folder, "%") || g.Folder == "":
		g.Destination = folder + ", which could not be checked"
		g.advise(true, "The kernel creates no folder, so that one must exist and be writable for the job's user.")
	case g.Folder == "writable":
		g.Destination, g.Kept = folder, new(true)
		g.advise(true, "In your own containers, mount that folder at the same path.")
	default:
		g.Destination, g.Kept = folder+", which is "+g.Folder, new(false)
		g.advise(true, "Make that a folder which the job's user can write (mode 1777); or "+setupAdvice+".")
	}
}

// judge sets a group's destination and advice.
func (g *group) judge() {
	if g.Unreadable != "" {
		g.Destination = "unknown, since " + g.Unreadable + " cannot be read"
		return
	}
	g.locate()
	if !g.UsesGDB {
		g.advise(g.Kept != nil && *g.Kept, "A job with --core-dumps needs no setup.")
	} else {
		g.advise(true, "A job with --core-dumps runs its ranks under gdb here, which needs no root.")
		g.advise(!g.GDB,
			"There is no gdb on the node: a job without a container needs it there, and any other in its image.")
		g.advise(g.PtraceScope == "2" || g.PtraceScope == "3",
			"This ptrace scope keeps gdb from running a rank; it needs kernel.yama.ptrace_scope at 0 or 1.")
	}
	hasPID := g.UsesPID || strings.Contains(strings.ToLower(g.Pattern), "%p")
	g.advise(!isHandler(g.Pattern) && g.Pattern != "" && !hasPID,
		"The name holds no PID, so in your own jobs ranks that crash in one folder overwrite each other's cores.")
	const raise = ": set LimitCORE=infinity in slurmd's systemd unit, and restart slurmd."
	g.advise(g.HardLimit == "0", "The hard limit lets the kernel write no core"+raise)
	g.advise(g.HardLimit != "0" && g.HardLimit != "unlimited", "The hard limit cuts larger cores short"+raise)
	g.advise(g.SoftLimit != g.HardLimit,
		"--core-dumps raises the soft limit; in your own scripts, put `ulimit -c hard` before srun.")
	g.advise(g.Saved != "", fmt.Sprintf("`fabricbench cores restore` puts back %q.", g.Saved))
}

// isHandler reports whether the kernel hands cores to a program, through a pipe or a socket.
func isHandler(pattern string) bool { return strings.IndexAny(pattern, "|@") == 0 }
