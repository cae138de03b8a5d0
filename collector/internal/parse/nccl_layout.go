package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/result"
)

type column int

const (
	colOther column = iota // one that we do not keep, such as i_p99 or a time stamp
	colSize
	colCount
	colType
	colOp
	colRoot
	colTime // starts a placement
	colAlgBW
	colBusBW
	colWrong
	colError
)

var columnByName = map[string]column{
	"size": colSize, "count": colCount, "type": colType, "redop": colOp, "root": colRoot,
	"time": colTime, "cputime": colTime, "algbw": colAlgBW, "busbw": colBusBW,
	"#wrong": colWrong, "wrong": colWrong, "error": colError,
	// The names until 2018.
	"bytes": colSize, "N": colCount, "op": colOp, "res": colError, "delta": colError,
}

// layout says what the fields of a table's rows are.
type layout struct {
	columns      []column
	needed       int // a row counts once it has this many fields: up to its last busbw
	prefix       int // fields that a launcher puts before each line
	milliseconds bool
	inPlaceOnly  bool
}

func layoutFromHeader(fields []string, inPlaceOnly bool) (layout, bool) {
	start := slices.IndexFunc(fields, func(name string) bool { return columnByName[strings.TrimPrefix(name, "#")] == colSize })
	if start < 0 {
		return layout{}, false
	}
	columns := []column{colSize}
	for _, name := range fields[start+1:] {
		columns = append(columns, columnByName[name])
	}
	found, ok := newLayout(columns)
	found.prefix = start
	if start > 0 && fields[start-1] == "#" {
		found.prefix--
	}
	found.milliseconds = strings.HasSuffix(fields[start], "bytes")
	found.inPlaceOnly = inPlaceOnly
	return found, ok
}

// layoutFromRow serves rows that were copied without their header. It knows the two plain layouts only.
func layoutFromRow(fields []string) (layout, bool) {
	columns := []column{colSize, colCount, colType}
	if len(fields) > len(columns) && colOp.accepts(fields[len(columns)]) {
		columns = append(columns, colOp)
	}
	if len(fields) == len(columns)+9 {
		columns = append(columns, colRoot)
	}
	if len(fields) != len(columns)+8 {
		return layout{}, false
	}
	figures := fields[len(columns):]
	check := colWrong
	if deviation.MatchString(figures[3]) {
		check = colError
	}
	found, ok := newLayout(append(columns, colTime, colAlgBW, colBusBW, check, colTime, colAlgBW, colBusBW, check))
	// Size over time is algbw, which tells the unit of the time.
	size, _ := parseNumber(fields[0])
	elapsed, _ := parseNumber(figures[0])
	algBW, _ := parseNumber(figures[1])
	found.milliseconds = algBW > 0 && size/elapsed/1e3 > 300*algBW
	return found, ok
}

// newLayout refuses columns that are not a key followed by one or two placements.
func newLayout(columns []column) (layout, bool) {
	found := layout{columns: columns}
	var figures []column
	for i, c := range columns {
		if c >= colTime && c <= colBusBW {
			figures, found.needed = append(figures, c), i+1
		} else if c > colBusBW && len(figures) == 0 {
			return layout{}, false
		}
	}
	placement := []column{colTime, colAlgBW, colBusBW}
	whole := slices.Equal(figures, placement) || slices.Equal(figures, slices.Repeat(placement, 2))
	return found, whole && slices.Equal(columns[:3], []column{colSize, colCount, colType})
}

// endsWrite reports whether the program pauses after n fields, so that other output can follow there.
func (l layout) endsWrite(n int) bool {
	return n >= len(l.columns) || l.columns[n] == colTime || n > l.needed
}

const (
	typeNames = `u?int(?:8|32|64)|bfloat16|half|float|double|fp?8_?e[45]m[23]|char|int`
	number    = `\d+(?:\.\d*)?(?:e[+-]\d\d)?`
)

var (
	word      = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	deviation = regexp.MustCompile(`^\de[+-]\d\d\*?$`)
	// cellStart finds a cell at the start of a field, for when other output is glued to its end.
	// No number that the program prints has a leading zero, which settles "0" before a host such as 3fa2.
	cellStart = map[column]*regexp.Regexp{
		colType:  regexp.MustCompile(`^(?:` + typeNames + `)`),
		colOp:    regexp.MustCompile(`^(?:sum|prod|max|min|avg|mulsum|none)`),
		colRoot:  regexp.MustCompile(`^(?:-1|0|[1-9]\d{0,8})`),
		colWrong: regexp.MustCompile(`^(?:N/A|[1-9](?:\.\d+)?e\+(?:0\d|1[0-7])|0|[1-9]\d{0,17})\*?`),
		colError: regexp.MustCompile(`^(?:N/A|` + number + `)\*?`),
		colOther: regexp.MustCompile(`^` + number),
	}
)

func (c column) accepts(field string) bool {
	switch c {
	case colOther:
		return true
	case colSize, colCount:
		_, err := strconv.ParseUint(field, 10, 63)
		return err == nil
	case colType, colOp:
		return word.MatchString(field)
	case colTime, colAlgBW, colBusBW:
		_, ok := parseNumber(field)
		return ok
	}
	return cellStart[c].FindString(field) == field
}

// parseNumber takes what the programs print for a measurement: no sign, NaN or infinity.
func parseNumber(text string) (float64, bool) {
	if text == "" || !isDigit(text[0]) {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && value < 1e18
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// row converts cells that their columns have accepted.
func (l layout) row(line int, cells []string) result.Row {
	row := result.Row{Line: line}
	var placement *result.Placement
	for i, cell := range cells {
		value, isNumber := parseNumber(strings.TrimSuffix(cell, "*")) // rccl-tests stars a bad value
		switch l.columns[i] {
		case colSize:
			row.SizeBytes, _ = strconv.ParseInt(cell, 10, 64)
		case colCount:
			row.Count, _ = strconv.ParseInt(cell, 10, 64)
		case colType:
			row.Type = cell
		case colOp:
			row.Op = cell
		case colRoot:
			row.Root = optionalInt(cell)
		case colTime:
			if l.milliseconds {
				value *= 1000
			}
			placement = &result.Placement{TimeUS: value}
			row.OutOfPlace, row.InPlace = row.InPlace, placement
		case colAlgBW:
			placement.AlgBWGBps = value
		case colBusBW:
			placement.BusBWGBps = value
		case colWrong:
			if isNumber {
				placement.Wrong = new(int64(value))
			}
		case colError:
			if isNumber {
				placement.MaxError = new(value)
			}
		}
	}
	if row.OutOfPlace == nil && !l.inPlaceOnly {
		row.OutOfPlace, row.InPlace = row.InPlace, nil
	}
	return row
}
