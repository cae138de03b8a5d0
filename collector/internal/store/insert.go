package store

import (
	"database/sql/driver"
	"fmt"
	"strings"
)

// A statement takes rowsPerInsert rows, which spreads its cost, unless they have over bytesPerInsert of
// text: SQLite copies all that is bound.
const (
	rowsPerInsert  = 32
	bytesPerInsert = 512 << 10
)

// inserter gathers the rows of one table into statements of many.
type inserter struct {
	*writer
	table, columns string
	values         []driver.Value
	rows, bytes    int
	args           []driver.NamedValue
}

func newInserter[T any](w *writer, t table[T]) *inserter {
	return &inserter{writer: w, table: t.name, columns: strings.TrimPrefix(t.keys+", "+t.columns, ", ")}
}

func (i *inserter) add(values row, keys ...int) {
	for _, key := range keys {
		i.values = append(i.values, int64(key))
	}
	i.values, i.rows, i.bytes = append(i.values, values...), i.rows+1, i.bytes+values.bytes()
	if i.rows == rowsPerInsert || i.bytes > bytesPerInsert {
		i.flush()
	}
}

// addNumbered counts the rows from 1 under their job.
func (i *inserter) addNumbered(rows []row, job int) {
	for n, values := range rows {
		i.add(values, job, n+1)
	}
}

// flush inserts an odd number of rows one by one, so that no statement has to be prepared for it.
func (i *inserter) flush() {
	if i.rows == rowsPerInsert {
		i.insert(i.values, i.rows)
	} else {
		for n := range i.rows {
			width := len(i.values) / i.rows
			i.insert(i.values[n*width:][:width], 1)
		}
	}
	i.values, i.rows, i.bytes = i.values[:0], 0, 0
}

func (i *inserter) insert(values []driver.Value, rows int) {
	i.args = i.args[:0]
	for n, value := range values {
		if value != nil { // what is not bound is NULL, without a call into C
			i.args = append(i.args, driver.NamedValue{Ordinal: n + 1, Value: value})
		}
	}
	row := ",(?" + strings.Repeat(",?", len(values)/rows-1) + ")"
	// OR FAIL spares SQLite a journal for each statement: any error ends the whole transaction anyway.
	query := fmt.Sprintf("INSERT OR FAIL INTO %s (%s) VALUES %s", i.table, i.columns, strings.Repeat(row, rows)[1:])
	i.write(query, i.args)
}
