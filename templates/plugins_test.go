package templates

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABrokenPluginIsReportedByFileAndLine(t *testing.T) {
	const parameter = "summary: s\nparameters:\n  - name: n\n    type: int\n    default: 1\n"
	const build = "image:\n  sets: [perftest-efa]\n  build:\n"
	for _, c := range []struct{ file, text, want string }{
		{"workload.yaml", "summary: s\n\tenv: {}", "workload.yaml:2: .. indent with spaces"},
		{"workload.yaml", "```yaml\nsummary: s\n```", "workload.yaml:1: .. remove the ``` lines"},
		{"workload.yaml", "summary:\u00a0s\nenv: {}", "workload.yaml:2: .. no-break spaces"},
		{"workload.yaml", "summary: s\nparameter: []",
			`workload.yaml:2: unknown key "parameter"; did you mean "parameters"`},
		{"workload.yaml", "summary: s\nsummary: t", "workload.yaml:2: summary is also set on line 1"},
		{"workload.yaml", parameter + "    min: few", "workload.yaml:6: parameters.n.min takes a whole number"},
		{"workload.yaml", parameter + "  - {name: n, type: int}", "workload.yaml:6: n is there twice"},
		{"workload.yaml", strings.Replace(parameter, "int", "integer", 1),
			`workload.yaml:4: unknown type "integer"; did you mean "int"`},
		{"workload.yaml", strings.Replace(parameter, "1", "one", 1),
			`workload.yaml:5: the default of n: "one" is not a whole number`},
		{"workload.yaml", strings.Replace(parameter, "name: n", "name: nodes", 1),
			"workload.yaml:3: templates know nodes already"},
		{"workload.yaml", strings.Replace(parameter, "int", "choice", 1), "workload.yaml:3: a choice needs choices"},
		{"workload.yaml", parameter + "constraints:\n  - {require: gt .m 1, message: m}",
			`workload.yaml:7: .. there is no parameter "m"`},
		{"workload.yaml", parameter + "constraints:\n  - {require: bigger .n 1, message: m}",
			`workload.yaml:7: function "bigger" not defined`},
		{"workload.yaml", parameter + "constraints:\n  - {message: m}", "workload.yaml:7: a constraint needs both"},
		{"workload.yaml", "launch:\n  rank_per: core", `workload.yaml:2: rank_per must give gpu or node, not "core"`},
		{"workload.yaml", "launch:\n  rank_per: {{.x}}",
			"workload.yaml:2: launch.rank_per takes a single value; quote one"},
		{"workload.yaml", "launch:\n  needs: root", `workload.yaml:2: unknown need "root"`},
		{"workload.yaml", "env:\n  A: a\n  B-C: b", `workload.yaml:3: "B-C" is not a variable's name`},
		{"workload.yaml", "summary: s\nextends: nccl",
			`workload.yaml:2: unknown workload "nccl"; did you mean "nccl-tests"`},
		{"workload.yaml", "image:\n  sets: [perftest-ib]", `workload.yaml:2: unknown pin set "perftest-ib"`},
		{"workload.yaml", build + "    run: ['make # it']", "workload.yaml:4: .. must be one command"},
		{"workload.yaml", build + "    run: ['if true']", "workload.yaml:4: .. must be one command"},
		{"workload.yaml", build + "    git: https://git.example/x", "workload.yaml:4: git needs a pin named mine"},
		{"commands.tmpl", "# first\nprogram {{.absent}}", `commands.tmpl:2: .. there is no parameter "absent"`},
		{"commands.tmpl", "program\n{{if}}", "commands.tmpl:2: missing value for if"},
		{"commands.tmpl", "{{if false}}\na\nb\n{{end}}\nprogram {{.nodes}} | tee log",
			"commands.tmpl:5: only a program and its arguments"},
		{"commands.tmpl", "program\nprogram $HOME", "commands.tmpl:2: only $item is expanded"},
		{"commands.tmpl", "program <(true)", "commands.tmpl:1: only $item is expanded"},
		{"commands.tmpl", "program ${N:-3}", "commands.tmpl:1: only $item is expanded"},
		{"commands.tmpl", "program $((1 + RANK))", "commands.tmpl:1: only $item is expanded"},
		{"commands.tmpl", "program ${item%:*}", "commands.tmpl:1: only $item is expanded"},
		{"commands.tmpl", "program\nprogram '--in={{.bin_dir}}'",
			"commands.tmpl:2: an action's text is quoted for you"},
		{"task.sh.tmpl", "echo \"{{.nodes}} $(echo {{.gpu}})\"\necho \"in {{.bin_dir}}\"",
			"task.sh.tmpl:2: an action's text is quoted for you"},
		{"task.sh.tmpl", "cat <<TEXT\n{{.gpu}}\nTEXT", "task.sh.tmpl:2: an action's text is quoted for you"},
		{"workload.yaml", "launch:\n  writes: /a /b", `workload.yaml:1: "/a /b" cannot be mounted`},
		{"commands.tmpl", "# nothing", "commands.tmpl:1: it gives no command"},
		{"commands.tmpl", `program "$item"`, "commands.tmpl:1: $item needs an items.sh.tmpl"},
		{"task.sh.tmpl", "true\nif true; then\n  true", "task.sh.tmpl:2: .. must end with"},
	} {
		dir := filepath.Join(t.TempDir(), "mine")
		for name, text := range map[string]string{"workload.yaml": "summary: s", "commands.tmpl": "program"} {
			writeProgram(t, filepath.Join(dir, name), text)
		}
		writeProgram(t, filepath.Join(dir, c.file), c.text)
		_, err := Load(Config{}, dir)
		start, rest, _ := strings.Cut(c.want, " .. ")
		if err == nil || !strings.HasPrefix(err.Error(), dir+"/"+start) || !strings.Contains(err.Error(), rest) {
			t.Errorf("%q:\ngot  %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestTheManualShowsThePluginThatIsTested(t *testing.T) {
	manual, err := os.ReadFile("../docs/reference/configuration.md")
	for _, name := range []string{"workload.yaml", "commands.tmpl"} {
		text, _ := os.ReadFile("../docs/plugins/osu/" + name)
		if err != nil || len(text) == 0 || !strings.Contains(string(manual), string(text)) {
			t.Errorf("docs/reference/configuration.md does not show %s: %v", name, err)
		}
	}
}
