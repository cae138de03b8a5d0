package parse

import (
	"regexp"
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// partialRow is a row that other output has cut. The program writes the key and each placement
// separately, so debug lines land between them and the rest follows on a later line.
type partialRow struct {
	line  int
	text  string
	cells []string
}

var (
	// Launchers that tag each write put these in the middle of a row too: mpirun --tag-output
	// (with --timestamp-output's date), and "[0] ".
	launcherTag = regexp.MustCompile(`(?:[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ [\d:]{8} \d{4})?\[[^\]\s]+\](?:\[[^\]\s]+\])?<std(?:out|err)>:|\[\d+\] `)
	taskLabel   = regexp.MustCompile(`^\d+:$`) // srun --label
	debugOrigin = regexp.MustCompile(`:\d+:\d+$`)
)

func rowFields(text string) []string {
	if strings.Contains(text, "[") {
		text = launcherTag.ReplaceAllString(text, " ")
	}
	return slices.DeleteFunc(strings.Fields(text), func(field string) bool {
		return field[len(field)-1] == ':' && taskLabel.MatchString(field)
	})
}

// findKey returns where "size count type" starts among fields, or -1. Whatever precedes it is a prefix.
func findKey(fields []string) int {
	for i := 0; i+2 < len(fields); i++ {
		if !isDigit(fields[i][0]) || !colSize.accepts(fields[i]) || !colCount.accepts(fields[i+1]) {
			continue
		}
		// A data type that we have not heard of must be followed by figures.
		if cellStart[colType].MatchString(fields[i+2]) || colType.accepts(fields[i+2]) && countNumbers(fields[i+3:]) >= 6 {
			return i
		}
	}
	return -1
}

func isTypeName(field string) bool { return cellStart[colType].FindString(field) == field }

func countNumbers(fields []string) (count int) {
	for _, field := range fields {
		if _, ok := parseNumber(field); ok {
			count++
		}
	}
	return count
}

// readRow takes a line that may hold a row or a part of one.
func (p *ncclParser) readRow(line int, text string, cut bool) {
	fields := rowFields(text)
	key := findKey(fields)
	run := p.open()
	if run == nil || run.layout.columns == nil || run.stage > atRows {
		if key >= 0 {
			p.readRowWithoutHeader(line, text, fields[key:], cut)
		}
		return
	}
	if key >= 0 {
		p.dropPartialRow(run)
		run.partial = &partialRow{line: line, text: text}
		fields = fields[key:]
	} else {
		fields = fields[min(run.layout.prefix, len(fields)):]
		isPlacement := countNumbers(fields[:min(3, len(fields))]) == 3 // time, algbw, busbw
		if !isPlacement || run.partial == nil {
			hasDamagedKey := countNumbers(fields) >= 6 && slices.ContainsFunc(fields, isTypeName)
			if !cut && (hasDamagedKey || isPlacement && !run.lostRow) {
				p.unreadable.Add(line, text)
			}
			return
		}
	}
	p.continueRow(run, fields, text, cut)
}

func (p *ncclParser) continueRow(run *ncclRun, fields []string, text string, cut bool) {
	row, columns := run.partial, run.layout
	var rest []string
	row.cells, rest = run.takeCells(row.cells, fields)
	taken := len(row.cells)
	// Figures left over mean that the row does not match its header, or was cut inside a number.
	mismatch := len(rest) > 0 && isDigit(rest[0][0]) && !slices.Contains(columns.columns[min(taken, columns.needed):], colOther)
	switch {
	case cut && (taken < columns.needed || taken == columns.needed && !hasTwoDecimals(row.cells[taken-1])):
		// The writer was stopped, or has not got further yet: the run shows as incomplete.
	case mismatch || taken < columns.needed && !columns.endsWrite(taken) || taken == columns.needed && len(rest) > 0:
		p.dropPartialRow(run)
	case taken >= columns.needed:
		p.addRow(columns.row(row.line, row.cells), text)
		run.partial, run.lostRow = nil, false
	}
}

func hasTwoDecimals(cell string) bool { return len(cell) > 3 && cell[len(cell)-3] == '.' }

// takeCells appends the fields that fit the next columns, and returns those that are left.
func (r *ncclRun) takeCells(cells, fields []string) (taken, rest []string) {
	for len(fields) > 0 && len(cells) < len(r.layout.columns) {
		field, next := fields[0], r.layout.columns[len(cells)]
		switch {
		case next == colOp && (isDigit(field[0]) || field[0] == '-'): // some releases leave it blank
			cells = append(cells, "")
		case next.accepts(field) && !debugOrigin.MatchString(field) || next == colOther && len(cells) >= r.layout.needed:
			cells, fields = append(cells, field), fields[1:]
		default:
			if start := cellStart[next]; start != nil && r.layout.endsWrite(len(cells)+1) {
				if cell := start.FindString(r.withoutOrigin(field)); cell != "" {
					return append(cells, cell), nil
				}
			}
			return cells, fields
		}
	}
	return cells, fields
}

// withoutOrigin removes the "host:pid:tid" of an NCCL message from the end of a field. Only the
// list of ranks can tell where a cell ends and a host that starts with a digit begins.
func (r *ncclRun) withoutOrigin(field string) string {
	field = debugOrigin.ReplaceAllString(field, "")
	cell := field
	for _, device := range r.Devices {
		if before, ok := strings.CutSuffix(field, device.Host); ok && len(before) < len(cell) {
			cell = before
		}
	}
	return cell
}

func (p *ncclParser) readRowWithoutHeader(line int, text string, fields []string, cut bool) {
	columns, ok := layoutFromRow(fields)
	for i := 0; ok && i < len(fields); i++ {
		ok = columns.columns[i].accepts(fields[i])
	}
	if ok {
		p.addRow(columns.row(line, fields), text)
	} else if !cut && countNumbers(fields) >= 5 {
		p.unreadable.Add(line, text)
	}
}

func (p *ncclParser) addRow(row result.Row, text string) {
	run := p.enter(atRows, row.Line)
	run.Table = append(run.Table, row)
	if slices.ContainsFunc(row.Placements(), func(p *result.Placement) bool { return p.Wrong != nil && *p.Wrong > 0 }) {
		p.wrongData.Add(row.Line, text)
	}
}

// dropPartialRow reports a row that can no longer be finished.
func (p *ncclParser) dropPartialRow(run *ncclRun) {
	if run.partial != nil {
		p.unreadable.Add(run.partial.line, run.partial.text)
		run.partial, run.lostRow = nil, true
	}
}
