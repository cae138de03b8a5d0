package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"fabricbench/collector/fleet"
	"fabricbench/collector/internal/judge"
)

// Tx is a transaction. After its first error it runs no more statements, and each method returns that error: a full
// disk ends the transaction, and each later statement would commit by itself.
//
// Statements get no context, because the driver would start a goroutine to watch it for each.
type Tx struct {
	conn     *sql.Conn
	err      error
	decoded  map[string]*judge.Summary  // by the JSON that they came from
	evidence map[string]*fleet.Evidence // likewise
}

func (tx *Tx) fail(err error) { tx.err = cmp.Or(tx.err, err) }

func (tx *Tx) exec(statement string, args ...any) {
	if tx.err == nil {
		_, tx.err = tx.conn.ExecContext(context.Background(), statement, args...)
	}
}

// selectAll returns the rows of a query. fields gives the destination of each column.
func selectAll[T any](tx *Tx, fields func(*T) []any, query string, args ...any) (all []T) {
	if tx.err != nil {
		return nil
	}
	rows, err := tx.conn.QueryContext(context.Background(), query, args...)
	if err != nil {
		tx.fail(err)
		return nil
	}
	var value, zero T
	destinations := fields(&value)
	for tx.err == nil && rows.Next() {
		value = zero
		tx.fail(rows.Scan(destinations...))
		all = append(all, value)
	}
	tx.fail(cmp.Or(rows.Err(), rows.Close()))
	return all
}

// scanOne reads the first row of a query. If there is none it leaves the destinations as they are.
func (tx *Tx) scanOne(destinations []any, query string, args ...any) {
	if tx.err != nil {
		return
	}
	row := tx.conn.QueryRowContext(context.Background(), query, args...)
	if err := row.Scan(destinations...); !errors.Is(err, sql.ErrNoRows) {
		tx.fail(err)
	}
}

// jsonList returns values as one parameter for json_each, so that a statement is the same for any number of them.
func jsonList[T int | int64 | string](values []T) string {
	encoded, _ := json.Marshal(append([]T{}, values...)) // numbers and strings cannot fail
	return string(encoded)
}

// row is the values of a table's columns, in the types that the driver takes.
type row []any

// rowOf converts fields in place. That is most of the work of an insert, and needs no lock.
func rowOf(fields []any) (_ row, err error) {
	for i := 0; i < len(fields) && err == nil; i++ {
		switch field := fields[i].(type) {
		case driver.Valuer: // nearly all are one of these two, which need no reflection
			fields[i], err = field.Value()
		case *string:
			fields[i] = *field
		default:
			fields[i], err = driver.DefaultParameterConverter.ConvertValue(field)
		}
	}
	return fields, err
}

// sizeOf returns roughly the bytes of some rows.
func sizeOf(rows ...row) (bytes int) {
	for _, values := range rows {
		for _, value := range values {
			text, _ := value.(string)
			blob, _ := value.([]byte)
			bytes += 16 + len(text) + len(blob)
		}
	}
	return bytes
}

// A statement takes rowsPerInsert rows, which spreads its cost, unless they have over bytesPerInsert: SQLite copies
// all that is bound.
const (
	rowsPerInsert  = 32
	bytesPerInsert = 512 << 10
)

// insert adds rows to a table, which is given with its columns. Rows that do not fill a statement go one by one, so
// that a table needs only two statements.
func (tx *Tx) insert(into string, rows []row) {
	if len(rows) == 0 {
		return
	}
	parameters := "(?" + strings.Repeat(",?", len(rows[0])-1) + ")"
	// OR FAIL spares SQLite a journal for each statement: any error ends the whole transaction anyway.
	one := "INSERT OR FAIL INTO " + into + " VALUES " + parameters
	many := one + strings.Repeat(","+parameters, rowsPerInsert-1)
	for some := range slices.Chunk(rows, rowsPerInsert) {
		if len(some) == rowsPerInsert && sizeOf(some...) <= bytesPerInsert {
			// For a query the driver binds all values in one call into C, and for Exec it makes a call for each.
			tx.scanOne(nil, many, slices.Concat(some...)...)
			continue
		}
		for _, values := range some {
			tx.exec(one, values...)
		}
	}
}
