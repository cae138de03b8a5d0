package store

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/internal/judge"
)

const (
	summaryColumns    = "date, path, id, hosts, figures, summary"
	summaryOwnColumns = "is_graded, path_order, file, " + summaryColumns // those of summaryValues
	summaryTarget     = "summary (job, " + summaryOwnColumns + ", evidence)"
)

func summaryValues(s *judge.Summary) []any {
	return append([]any{s.IsGraded(), pathOrder(s.Path), filepath.Base(s.Path)}, encodeSummary(s)...)
}

// encodeSummary returns the summaryColumns. What differs from one job to the next has columns of its own, so that jobs
// of one kind have the same JSON, and a pass decodes that once. Decoding it for each job took two thirds of a pass.
func encodeSummary(s *judge.Summary) []any {
	common := cloneSummary(s)
	common.Date, common.Path = time.Time{}, ""
	common.ID, common.Hosts = "", nil
	figures := []byte{}
	for series := range seriesOf(&common) {
		figures, _ = binary.Append(figures, binary.LittleEndian, series.Values) // floats cannot fail
		series.Values = nil
	}
	return []any{s.Date.Unix(), s.Path, s.ID, strings.Join(s.Hosts, "\x00"), figures, asJSON(&common)}
}

// cloneSummary returns a copy whose series can be given other values.
func cloneSummary(s *judge.Summary) judge.Summary {
	clone := *s
	clone.Runs = slices.Clone(s.Runs)
	for i := range clone.Runs {
		clone.Runs[i].Series = slices.Clone(s.Runs[i].Series)
	}
	return clone
}

func seriesOf(s *judge.Summary) iter.Seq[*judge.Series] {
	return func(yield func(*judge.Series) bool) {
		for _, run := range s.Runs {
			for i := range run.Series {
				if !yield(&run.Series[i]) {
					return
				}
			}
		}
	}
}

// summaryRow is a summary as it is stored.
type summaryRow struct {
	key                     int
	date                    int64
	path, id, hosts, common string
	figures                 []byte
	order                   any // only to sort by
}

func (r *summaryRow) fields() []any {
	return []any{&r.key, &r.date, &r.path, &r.id, &r.hosts, &r.figures, &r.common, &r.order}
}

// mostDecoded bounds the memory of Tx.decoded.
const mostDecoded = 1000

func (tx *Tx) decodeSummary(r *summaryRow) judge.Summary {
	common := tx.decoded[r.common]
	if common == nil {
		if len(tx.decoded) == mostDecoded {
			clear(tx.decoded)
		}
		common = new(judge.Summary)
		tx.fail(json.Unmarshal([]byte(r.common), common))
		tx.decoded[r.common] = common
	}
	s := cloneSummary(common)
	s.Key, s.Date = r.key, time.Unix(r.date, 0).UTC()
	s.Path, s.ID = r.path, r.id
	if r.hosts != "" {
		s.Hosts = strings.Split(r.hosts, "\x00")
	}
	figures := r.figures
	for series := range seriesOf(&s) {
		series.Values = make([]float64, len(series.Sizes))
		n, err := binary.Decode(figures, binary.LittleEndian, series.Values)
		tx.fail(err)
		figures = figures[n:]
	}
	return s
}

// pathOrder returns bytes that sort as textutil.CompareNaturally sorts the paths. Each number is led by a mark that
// sorts last, and by its length.
func pathOrder(path string) []byte {
	const mark = 0xff
	order := make([]byte, 0, len(path)+8)
	for len(path) > 0 {
		digits := len(path) - len(strings.TrimLeft(path, "0123456789"))
		switch {
		case digits > 0:
			order = append(append(order, mark, byte(digits)), path[:digits]...)
		case path[0] == mark:
			order = append(order, mark, 0)
		default:
			order = append(order, path[0])
		}
		path = path[max(digits, 1):]
	}
	return order
}

// selectSummaries runs a query whose columns are a key, the summaryColumns, and one more to order by.
func (tx *Tx) selectSummaries(query string, args ...any) []judge.Summary {
	rows := selectAll(tx, (*summaryRow).fields, query, args...)
	summaries := make([]judge.Summary, len(rows))
	for i := range rows {
		summaries[i] = tx.decodeSummary(&rows[i])
	}
	return summaries
}

const selectSummary = "SELECT job, " + summaryColumns + ", path_order FROM summary "

// SummariesAfter yields the jobs after a position, in the order of judging: all, or only the graded ones.
// It holds a page of them at a time. An error ends it.
func (tx *Tx) SummariesAfter(position judge.Position, all bool) iter.Seq2[*judge.Summary, error] {
	const pageSize = 256
	const query = selectSummary + "WHERE is_graded = 1 AND (date, path_order, job) > (?1, ?2, ?3) UNION ALL " +
		selectSummary + "WHERE ?4 AND is_graded = 0 AND (date, path_order, job) > (?1, ?2, ?3) " +
		"ORDER BY date, path_order, job LIMIT ?5"
	return func(yield func(*judge.Summary, error) bool) {
		for after := position; ; {
			page := tx.selectSummaries(query, after.Date, pathOrder(after.Path), after.Key, all, pageSize)
			if tx.err != nil {
				yield(nil, tx.err)
				return
			}
			for i := range page {
				if after = page[i].Position(); !yield(&page[i], nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// SummariesOf returns those of the jobs with some keys.
func (tx *Tx) SummariesOf(keys []int) ([]judge.Summary, error) {
	summaries := tx.selectSummaries(selectSummary+"WHERE job IN (SELECT value FROM json_each(?))", jsonList(keys))
	return summaries, tx.err
}

// SummariesNamed returns the jobs whose log has a file name, and those whose id is id or starts with id+ or id_.
func (tx *Tx) SummariesNamed(file, id string) ([]judge.Summary, error) {
	// A comma follows + in ASCII, and a backquote follows _.
	const query = selectSummary + `WHERE job IN (
		SELECT job FROM summary WHERE file = ?1
		UNION SELECT job FROM fingerprint WHERE id = ?2
		UNION SELECT job FROM fingerprint WHERE id >= ?2 || '+' AND id < ?2 || ','
		UNION SELECT job FROM fingerprint WHERE id >= ?2 || '_' AND id < ?2 || char(96))`
	summaries := tx.selectSummaries(query, file, id)
	return summaries, tx.err
}
