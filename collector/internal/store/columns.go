package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"time"

	"fabricbench/collector/result"
)

// table names the columns that hold one kind of value, and where each lies in that value. The same
// pointers are the arguments of an INSERT and the destinations of a SELECT, so the two cannot drift.
type table[T any] struct {
	name    string
	keys    string
	columns string
	fields  func(*T) []any
}

var jobTable = table[result.Job]{
	name: "job", keys: "key",
	columns: "path, log, modified, id, verdict, simulated, cluster, workload, profile, label, image, nodelist, started, ended, exit_status, pins, parameters, env",
	fields: func(j *result.Job) []any {
		return []any{
			&j.Path, &j.Log, asTime{&j.Modified}, orNull(&j.ID), &j.Verdict, &j.Simulated, orNull(&j.Cluster),
			orNull(&j.Workload), orNull(&j.Profile), orNull(&j.Label), orNull(&j.Image), orNull(&j.NodeList),
			asTime{&j.Started}, asTime{&j.Ended}, &j.ExitStatus, asJSON{&j.Pins}, asJSON{&j.Parameters}, asJSON{&j.Env},
		}
	},
}

var findingTable = table[result.Finding]{
	name: "finding", keys: "job, seq",
	columns: "code, severity, line, count, evidence, nodes, advice",
	fields: func(f *result.Finding) []any {
		return []any{&f.Code, &f.Severity, &f.Line, &f.Count, &f.Evidence, asJSON{&f.Nodes}, &f.Advice}
	},
}

var runTable = table[result.Run]{
	name: "run", keys: "job, run",
	columns: "tool, benchmark, line, ranks, nodes, complete, row_count, wrong, out_of_bounds, metrics, versions, options",
	fields: func(r *result.Run) []any {
		return []any{
			&r.Tool, orNull(&r.Benchmark), &r.Line, orNull(&r.Ranks), orNull(&r.Nodes), &r.Complete, &r.Rows,
			&r.Wrong, &r.OutOfBounds, asJSON{&r.Metrics}, asJSON{&r.Versions}, asJSON{&r.Options},
		}
	},
}

var deviceTable = table[result.Device]{
	name: "device", keys: "job, run, seq",
	columns: "rank, rank_group, pid, host, device, bus_id, gpu",
	fields: func(d *result.Device) []any {
		return []any{&d.Rank, &d.Group, &d.PID, &d.Host, &d.Index, orNull(&d.BusID), orNull(&d.GPU)}
	},
}

var rowTable = table[result.Row]{
	name: "collective_row", keys: "job, run, seq",
	columns: "line, size_bytes, count, type, op, root, " +
		"out_time_us, out_algbw, out_busbw, out_wrong, out_max_error, in_time_us, in_algbw, in_busbw, in_wrong, in_max_error",
	fields: func(r *result.Row) []any {
		fields := []any{&r.Line, &r.SizeBytes, &r.Count, &r.Type, orNull(&r.Op), &r.Root}
		for _, placement := range []**result.Placement{&r.OutOfPlace, &r.InPlace} {
			fields = append(fields,
				placementField[float64]{placement, func(p *result.Placement) *float64 { return &p.TimeUS }},
				placementField[float64]{placement, func(p *result.Placement) *float64 { return &p.AlgBWGBps }},
				placementField[float64]{placement, func(p *result.Placement) *float64 { return &p.BusBWGBps }},
				placementField[*int64]{placement, func(p *result.Placement) **int64 { return &p.Wrong }},
				placementField[*float64]{placement, func(p *result.Placement) **float64 { return &p.MaxError }},
			)
		}
		return fields
	},
}

// nullable stores the zero value, which stands for unknown, as NULL.
type nullable[T comparable] struct{ value *T }

func orNull[T comparable](value *T) nullable[T] { return nullable[T]{value} }

func (n nullable[T]) Value() (driver.Value, error) {
	var zero T
	return sql.Null[T]{V: *n.value, Valid: *n.value != zero}.Value()
}

func (n nullable[T]) Scan(stored any) error { return scanInto(n.value, stored) }

func scanInto[T any](value *T, stored any) error {
	var read sql.Null[T]
	err := read.Scan(stored)
	*value = read.V
	return err
}

// placementField is a column of a placement that a row may lack.
type placementField[T any] struct {
	placement **result.Placement
	field     func(*result.Placement) *T
}

func (f placementField[T]) Value() (driver.Value, error) {
	if *f.placement == nil {
		return nil, nil
	}
	return driver.DefaultParameterConverter.ConvertValue(*f.field(*f.placement))
}

func (f placementField[T]) Scan(stored any) error {
	if stored == nil {
		return nil
	}
	if *f.placement == nil {
		*f.placement = &result.Placement{}
	}
	return scanInto(f.field(*f.placement), stored)
}

// asTime stores text that SQLite's date functions read.
type asTime struct{ value *time.Time }

func (t asTime) Value() (driver.Value, error) {
	if t.value.IsZero() {
		return nil, nil
	}
	return t.value.UTC().Format(time.RFC3339), nil
}

func (t asTime) Scan(stored any) (err error) {
	if text, ok := stored.(string); ok {
		*t.value, err = time.Parse(time.RFC3339, text)
	}
	return err
}

// asJSON stores a map or a slice.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.pointer)
	if err != nil || string(text) == "null" {
		return nil, err
	}
	return string(text), nil
}

func (j asJSON) Scan(stored any) error {
	if text, ok := stored.(string); ok {
		return json.Unmarshal([]byte(text), j.pointer)
	}
	return nil
}
