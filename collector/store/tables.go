package store

import (
	"fabricbench/collector/result"
)

// table is a table whose rows belong to a job, and hold a T each.
type table[T any] struct {
	name    string
	keys    string // the job's key and, if a job has several rows, their number from 1
	columns string
	fields  func(*T) []any // for each of columns: a pointer, or one of the kinds in columns.go
}

// target returns the table as an INSERT names it.
func (t *table[T]) target() string { return t.name + " (" + t.keys + ", " + t.columns + ")" }

var jobTable = &table[result.Job]{
	name: "job", keys: "key",
	columns: `path, log, first_line, id, verdict, simulated,
		modified, redated, started, ended, exit_status, attempts,
		cluster, workload, target, profile, label, image, nodelist,
		pins, parameters, env, versions, nccl, stacks,
		hardware, gpus_per_node, supplied,
		matrix_id, matrix, script, sweep`,
	fields: func(j *result.Job) []any {
		return []any{
			&j.Path, &j.Log, orNull(&j.Line), orNull(&j.ID), &j.Verdict, &j.Simulated,
			asTime(&j.Modified), asTime(&j.Redated), asTime(&j.Started), asTime(&j.Ended),
			&j.ExitStatus, orNull(&j.Attempts),
			orNull(&j.Cluster), orNull(&j.Workload), orNull(&j.Target), orNull(&j.Profile),
			orNull(&j.Label), orNull(&j.Image), orNull(&j.NodeList),
			asJSON(&j.Pins), asJSON(&j.Parameters), asJSON(&j.Env),
			asJSON(&j.Versions), asJSON(&j.NCCL), asJSON(&j.Stacks),
			asJSON(&j.Hardware), orNull(&j.GPUsPerNode), asJSON(&j.Supplied),
			orNull(&j.MatrixID), asJSON(&j.Matrix), orNull(&j.Script), asJSON(&j.Sweep),
		}
	},
}

var findingTable = &table[result.Finding]{
	name: "finding", keys: "job, seq",
	columns: `code, severity, file, line, lines, count,
		evidence, context, nodes, ranks, gpus, advice`,
	fields: func(f *result.Finding) []any {
		return []any{
			&f.Code, &f.Severity, orNull(&f.File), &f.Line, asJSON(&f.Lines), &f.Count,
			&f.Evidence, asJSON(&f.Context), asJSON(&f.Nodes), asJSON(&f.Ranks), asJSON(&f.GPUs), &f.Advice,
		}
	},
}

var runTable = &table[result.Run]{
	name: "run", keys: "job, run",
	columns: `tool, benchmark, file, line, attempt,
		ranks, nodes, complete, row_count, wrong, out_of_bounds,
		metrics, versions, options, nccl, definitions, gpu_results`,
	fields: func(r *result.Run) []any {
		return []any{
			&r.Tool, orNull(&r.Benchmark), orNull(&r.File), &r.Line, orNull(&r.Attempt),
			orNull(&r.Ranks), orNull(&r.Nodes), &r.Complete, &r.Rows, &r.Wrong, &r.OutOfBounds,
			asJSON(&r.Metrics), asJSON(&r.Versions), asJSON(&r.Options), asJSON(&r.NCCL), asJSON(&r.Definitions),
			asJSON(&r.GPUs),
		}
	},
}

var detailTable = &table[result.Run]{
	name: "detail", keys: "job, run",
	columns: "devices, collective_rows, records",
	fields: func(r *result.Run) []any {
		return []any{
			arraysColumn[result.Device]{&r.Devices, appendDevice, scanDevice},
			arraysColumn[result.Row]{&r.Table, appendRow, scanRow},
			asJSON(&r.Records),
		}
	},
}
