package cli

import (
	"cmp"
	"database/sql"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"fabricbench/collector/analyze"
	"fabricbench/collector/store"
	"fabricbench/templates"
)

// tableMaker returns a generated table's rows, the head first. It gets the page's present table.
type tableMaker func(t *testing.T, old string) [][]string

// generatedTables returns the maker of each table that the manual must have, by the table's name.
func generatedTables() map[string]tableMaker {
	tables := map[string]tableMaker{
		"commands": commandRows, "settings": settingRows, "parameters": parameterRows, "profiles": profileRows,
		"pins": pinRows, "causes": causeRows, "views": viewRows,
	}
	for _, command := range new(invocation).commands() {
		tables[command.Name+"_flags"] = func(*testing.T, string) [][]string { return flagRows(command) }
	}
	return tables
}

var generated = regexp.MustCompile(`(?m)^<!-- generated: (\w+) -->\n(?:\n(?:\|.*\n)+)?`)

// TestTablesFollowTheCode checks the table below each <!-- generated: NAME -->, and with -update rewrites it.
func TestTablesFollowTheCode(t *testing.T) {
	tables := generatedTables()
	shown := map[string]bool{}
	for _, p := range readManual(t) {
		fresh := generated.ReplaceAllStringFunc(p.text, func(old string) string {
			name := generated.FindStringSubmatch(old)[1]
			if shown[name] = true; tables[name] == nil {
				t.Fatalf("%s: there is no table %q", p.path, name)
			}
			return "<!-- generated: " + name + " -->\n\n" + markdownTable(tables[name](t, old))
		})
		switch {
		case fresh == p.text:
		case !*update:
			t.Errorf("%s is stale; run `go test ./cli -run Tables -update`", p.path)
		default:
			if err := os.WriteFile(p.path, []byte(fresh), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name := range tables {
		if !shown[name] {
			t.Errorf("the manual lacks the line <!-- generated: %s -->", name)
		}
	}
}

func markdownTable(rows [][]string) (text string) {
	for i, row := range rows {
		text += "|"
		for _, cell := range row {
			text += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		if text += "\n"; i == 0 {
			text += strings.Repeat("|---", len(row)) + "|\n"
		}
	}
	return text
}

func code(words ...string) string {
	if strings.Join(words, "") == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func builtInCatalog(t *testing.T) *templates.Catalog {
	catalog, err := templates.Load(templates.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func commandRows(*testing.T, string) [][]string {
	rows := [][]string{{"Command", "Use it to", "Synopsis"}}
	for _, command := range new(invocation).commands() {
		link := "[" + code(command.Name) + "](#" + command.Name + ")"
		synopsis := strings.ReplaceAll(command.UsageText, "fabricbench ", "")
		rows = append(rows, []string{link, command.Usage, code(strings.Split(synopsis, "\n")...)})
	}
	return rows
}

// flagRow returns a flag's names and its help, as --help prints them.
func flagRow(flag cli.Flag) []string {
	names, help, _ := strings.Cut(flag.String(), "\t")
	names, _, _ = strings.Cut(names, " [ ") // where a repeatable flag is spelt a second time
	return []string{code(names), help}
}

// flagRows lists a command's own flags. One last row names those that the table of settings explains.
func flagRows(command *cli.Command) [][]string {
	settings := withJobFlags()
	rows := [][]string{{"Flag", "Meaning"}}
	var shared []string
	for _, flag := range command.VisibleFlags() {
		if slices.ContainsFunc(settings, func(setting cli.Flag) bool { return setting.String() == flag.String() }) {
			shared = append(shared, "--"+flag.Names()[0])
		} else {
			rows = append(rows, flagRow(flag))
		}
	}
	const seeSettings = "see [Settings](settings.md#settings)"
	if len(shared) == len(settings) {
		rows = append(rows, []string{"every setting", seeSettings})
	} else if len(shared) > 0 {
		rows = append(rows, []string{code(shared...), seeSettings})
	}
	return rows
}

func settingRows(*testing.T, string) [][]string {
	rows := [][]string{{"Flag", "Meaning"}}
	for _, flag := range withJobFlags() {
		rows = append(rows, flagRow(flag))
	}
	return rows
}

// parameterRows gives one row to a parameter that several workloads share.
func parameterRows(t *testing.T, _ string) [][]string {
	var rows [][]string
	for _, workload := range builtInCatalog(t).Workloads() {
		for _, p := range workload.Parameters {
			row := []string{workload.Name, code(p.Name), code(p.Default), p.Help}
			if len(p.Choices) > 0 {
				lead := ". One of "
				if p.Type == "list" {
					lead = ". `all`, or a list of "
				}
				row[3] += lead + code(p.Choices...)
			}
			isSame := func(other []string) bool { return slices.Equal(other[1:], row[1:]) }
			if at := slices.IndexFunc(rows, isSame); at >= 0 {
				rows[at][0] += ", " + workload.Name
			} else {
				rows = append(rows, row)
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return append([][]string{{"Workloads", "Parameter", "Default", "Meaning"}}, rows...)
}

func profileRows(t *testing.T, _ string) [][]string {
	keys := []string{"fabric", "nics", "nic_gbps"}
	rows := [][]string{{"Profile", "Cluster", code(keys[0]), code(keys[1]), code(keys[2])}}
	for _, profile := range builtInCatalog(t).Profiles() {
		row := []string{code(profile.Name), profile.Summary, "", "", ""}
		for _, setting := range profile.Settings {
			if at := slices.Index(keys, setting.Key); at >= 0 && setting.Scope.Workload == "" {
				row[2+at] = setting.Value
			}
		}
		rows = append(rows, row)
	}
	return rows
}

var commitHash = regexp.MustCompile(`^([0-9a-f]{7})[0-9a-f]{33}$`)

func pinRows(t *testing.T, _ string) [][]string {
	rows := [][]string{{"Set", "Pins"}}
	for _, workload := range builtInCatalog(t).Workloads() {
		for _, recipe := range workload.Recipes {
			var pins []string
			for _, component := range recipe.Components() {
				pins = append(pins, component+"="+commitHash.ReplaceAllString(recipe.Version(component), "$1"))
			}
			rows = append(rows, []string{code(recipe.Set), code(pins...)})
		}
	}
	return rows
}

func causeRows(*testing.T, string) [][]string {
	rows := [][]string{{"Code", "Severity", "Advice"}}
	var builtIn *analyze.Rules
	for _, cause := range builtIn.Causes() {
		rows = append(rows, []string{code(cause.Code), string(cause.Severity), cause.Advice})
	}
	return rows
}

// viewRows keeps the words of the middle column, which the schema does not have.
func viewRows(t *testing.T, old string) [][]string {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "new.db")
	created, err := store.Open(t.Context(), path)
	check(err)
	defer created.Close()
	db, err := sql.Open("sqlite3", path)
	check(err)
	defer func() { check(db.Close()) }()
	// node_change is private.
	views, err := db.Query(`SELECT name, (SELECT group_concat(name, ' ' ORDER BY cid) FROM pragma_table_info(view.name))
		FROM sqlite_master AS view WHERE type = 'view' AND name != 'node_change' ORDER BY name != 'jobs', rowid`)
	check(err)
	rows := [][]string{{"View", "One row per", "Columns"}}
	for views.Next() {
		var name, columns string
		check(views.Scan(&name, &columns))
		_, rest, _ := strings.Cut(old, "\n| "+code(name)+" | ")
		meaning, _, _ := strings.Cut(rest, " | ")
		if meaning == "" {
			t.Errorf("say in the manual what a row of the view %s is", name)
		}
		rows = append(rows, []string{code(name), meaning, code(strings.Fields(columns)...)})
	}
	check(views.Err())
	return rows
}
