package parse

import (
	"slices"
	"strings"

	"fabricbench/collector/result"
)

// findKey returns where "size count type" starts among fields, or -1. Whatever precedes it is a prefix.
func findKey(fields []string) int {
	for i := 0; i+2 < len(fields); i++ {
		if !isDigit(fields[i][0]) || !colSize.accepts(fields[i]) || !colCount.accepts(fields[i+1]) {
			continue
		}
		// A data type that we have not heard of must be followed by figures.
		if colType.cellAtStart(fields[i+2]) != "" || colType.accepts(fields[i+2]) && countNumbers(fields[i+3:]) >= 6 {
			return i
		}
	}
	return -1
}

func isTypeName(field string) bool { return slices.Contains(typeNames, field) }

// readRow takes a line that may hold a row or a part of one, and reports whether it did.
func (p *ncclParser) readRow(l line) bool {
	p.fields = appendRowFields(p.fields[:0], l.text)
	fields := p.fields
	key := findKey(fields)
	run := p.open()
	if run == nil || run.Layout.Columns == nil || run.Stage > atRows {
		if key >= 0 {
			p.readRowWithoutHeader(l, fields[key:])
		}
		return key >= 0
	}
	if key >= 0 {
		p.dropPartialRow(run)
		p.continueRow(run, partialRow{Line: l.number, Text: l.text}, fields[key:], l)
		return true
	}
	fields = fields[min(run.Layout.Prefix, len(fields)):]
	isPlacement := countNumbers(fields[:min(3, len(fields))]) == 3 // time, algbw, busbw
	if isPlacement && run.Partial != nil {
		p.continueRow(run, *run.Partial, fields, l)
		return true
	}
	hasDamagedKey := countNumbers(fields) >= 6 && slices.ContainsFunc(fields, isTypeName)
	if !l.cut && (hasDamagedKey || isPlacement && !run.LostRow) {
		p.unreadable(l.number, l.text)
	}
	return hasDamagedKey || isPlacement
}

func (p *ncclParser) continueRow(run *ncclRun, row partialRow, fields []string, l line) {
	columns := run.Layout
	var rest []string
	p.cells, rest = run.takeCells(append(p.cells[:0], row.Cells...), fields)
	row.Cells = p.cells
	taken := len(row.Cells)
	// Figures left over mean that the row does not match its header, or was cut inside a number.
	mismatch := len(rest) > 0 && isDigit(rest[0][0]) && !slices.Contains(columns.Columns[min(taken, columns.Needed):], colOther)
	// The writer was stopped, or has not got further yet: the run shows as incomplete.
	stopped := l.cut && (taken < columns.Needed || taken == columns.Needed && !hasTwoDecimals(row.Cells[taken-1]))
	damaged := mismatch || taken < columns.Needed && !columns.endsWrite(taken) || taken == columns.Needed && len(rest) > 0
	switch {
	case !stopped && damaged:
		p.unreadable(row.Line, row.Text)
		run.Partial, run.LostRow = nil, true
	case !stopped && taken >= columns.Needed:
		p.addRow(columns.row(row.Line, row.Cells), l.text)
		run.Partial, run.LostRow = nil, false
	default:
		run.Partial = row.kept()
	}
}

func hasTwoDecimals(cell string) bool { return len(cell) > 3 && cell[len(cell)-3] == '.' }

// takeCells appends the fields that fit the next columns, and returns those that are left.
func (r *ncclRun) takeCells(cells, fields []string) (taken, rest []string) {
	for len(fields) > 0 && len(cells) < len(r.Layout.Columns) {
		field, next := fields[0], r.Layout.Columns[len(cells)]
		switch {
		case next == colOp && (isDigit(field[0]) || field[0] == '-'): // some releases leave it blank
			cells = append(cells, "")
		case next.accepts(field) && (next != colOther || !isDebugOrigin(field)) || next == colOther && len(cells) >= r.Layout.Needed:
			cells, fields = append(cells, field), fields[1:]
		default:
			if r.Layout.endsWrite(len(cells) + 1) {
				if cell := next.cellAtStart(r.withoutOrigin(field)); cell != "" {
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
	field, _ = cutDebugOrigin(field)
	cell := field
	for _, line := range r.RankList.Lines {
		if before, ok := strings.CutSuffix(field, r.RankList.Names[line[rankHost]]); ok && len(before) < len(cell) {
			cell = before
		}
	}
	return cell
}

func (p *ncclParser) readRowWithoutHeader(l line, fields []string) {
	columns, ok := layoutFromRow(fields)
	for i := 0; ok && i < len(fields); i++ {
		ok = columns.Columns[i].accepts(fields[i])
	}
	if ok {
		p.addRow(columns.row(l.number, fields), l.text)
	} else if !l.cut && countNumbers(fields) >= 5 {
		p.unreadable(l.number, l.text)
	}
}

// usualRows is those from 8 bytes to 16 GiB.
const usualRows = 32

func (p *ncclParser) addRow(row result.Row, text string) {
	run := p.enter(atRows, row.Line)
	if run.Table == nil {
		run.Table = make([]result.Row, 0, usualRows)
	}
	run.Table = append(run.Table, row)
	p.Rows++
	isWrong := func(p *result.Placement) bool { return p != nil && p.Wrong != nil && *p.Wrong > 0 }
	if isWrong(row.OutOfPlace) || isWrong(row.InPlace) {
		p.Problems.WrongData.Add(row.Line, text)
	}
}

// dropPartialRow reports a row that can no longer be finished.
func (p *ncclParser) dropPartialRow(run *ncclRun) {
	if run.Partial != nil {
		p.unreadable(run.Partial.Line, run.Partial.Text)
		run.Partial, run.LostRow = nil, true
	}
}
