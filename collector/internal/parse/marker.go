package parse

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"
)

const markerTag = "fabricbench: "

// parseMarker reads `fabricbench: KIND name=value name="quoted value"`, behind any prefix.
func parseMarker(text string) (kind string, values map[string]string, ok bool) {
	_, rest, found := strings.Cut(text, markerTag)
	if !found {
		return "", nil, false
	}
	kind, rest, _ = strings.Cut(strings.TrimSpace(rest), " ")
	values = map[string]string{}
	for rest != "" {
		name, after, found := strings.Cut(strings.TrimLeft(rest, " "), "=")
		if !found || strings.Contains(name, " ") {
			return "", nil, false
		}
		if quoted, err := strconv.QuotedPrefix(after); err == nil {
			values[name], _ = strconv.Unquote(quoted)
			rest = after[len(quoted):]
		} else {
			values[name], rest, _ = strings.Cut(after, " ")
		}
	}
	// Under `set -x` the shell prints each echo before it runs it.
	traced := strings.HasPrefix(text, "+")
	return kind, values, len(values) > 0 && !traced
}

// applyMarker passes over kinds and names that it does not know: a newer release may have written the log.
func (p *Parser) applyMarker(kind string, values map[string]string, line int, text string) {
	job := &p.job
	switch kind {
	case "job":
		job.ID, job.Cluster, job.Started = values["id"], values["cluster"], parseTime(values["time"])
		// A requeued job may append to the log of its last attempt.
		job.ExitStatus, job.Ended, p.badExit = nil, time.Time{}, Sighting{}
	case "nodes":
		job.NodeList = values["list"]
	case "workload":
		job.Workload, job.Profile, job.Label = values["name"], values["profile"], values["label"]
	case "pins":
		job.Image = cmp.Or(values["image"], job.Image)
		if delete(values, "image"); len(values) > 0 {
			job.Pins = merged(job.Pins, values)
		}
	case "parameters":
		job.Parameters = merged(job.Parameters, values)
	case "env":
		job.Env = merged(job.Env, values)
	case "simulated":
		job.Simulated = true
	case "step":
		p.nccl.startStep(line, job.Workload, values["program"])
	case "exit":
		p.nccl.overlap.boundary(false)
		job.ExitStatus, job.Ended = optionalInt(values["status"]), parseTime(values["time"])
		if job.ExitStatus != nil && *job.ExitStatus != 0 {
			p.badExit.Add(line, text)
		}
	}
}

// merged leaves old alone, because a job that was handed out earlier holds it.
func merged(old, added map[string]string) map[string]string {
	all := make(map[string]string, len(old)+len(added))
	maps.Copy(all, old)
	maps.Copy(all, added)
	return all
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text) // the zero time stands for unknown
	return parsed.UTC()
}

func optionalInt(text string) *int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil
	}
	return &n
}
