package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"fabricbench/collector/internal/compare"
)

// writeJSON writes every job whole, one at a time, and then the winners of their matrices.
func writeJSON(w io.Writer, jobs jobStream) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("    ", "  ")
	encoder.SetEscapeHTML(false)

	out := bufio.NewWriter(w)
	_, _ = out.WriteString("{\n  \"schema\": 1,\n  \"jobs\": [") // a later write has the error too
	beforeJob, end := "\n    ", "]"
	var matrices compare.Matrices
	for job, err := range jobs {
		if err != nil {
			return err
		}
		matrices.Add(job)
		text.Reset()
		text.WriteString(beforeJob)
		if err := encoder.Encode(job); err != nil {
			return err
		}
		if _, err := out.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n"))); err != nil {
			return err
		}
		beforeJob, end = ",\n    ", "\n  ]"
	}
	text.Reset()
	text.WriteString(end)
	if winners := matrices.Winners(); winners != nil {
		text.WriteString(",\n  \"matrices\": ")
		encoder.SetIndent("  ", "  ")
		if err := encoder.Encode(winners); err != nil {
			return err
		}
	} else {
		text.WriteString("\n")
	}
	_, _ = out.WriteString(text.String() + "}\n") // Flush has the error
	return out.Flush()
}

// IndentedJSON writes a value as every command prints JSON.
func IndentedJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
