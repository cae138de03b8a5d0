// Package report lays jobs out for people and for programs.
package report

import (
	"encoding/json"
	"io"

	"fabricbench/collector/result"
)

// JSON writes every job whole.
func JSON(w io.Writer, jobs []result.Job) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Schema int          `json:"schema"`
		Jobs   []result.Job `json:"jobs"`
	}{1, append([]result.Job{}, jobs...)})
}
