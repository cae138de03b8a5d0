package dcgm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
)

// document is what `dcgmi diag -j` prints for one run.
type document struct {
	Version3     diagnostic `json:"DCGM GPU Diagnostic"`
	Version4     diagnostic `json:"DCGM Diagnostic"`
	metadata                // of version 3
	Metadata     metadata
	RuntimeError string `json:"runtime_error"`
}

type metadata struct {
	Version string
	Driver  string `json:"Driver Version Detected"`
}

type diagnostic struct {
	Version      string
	RuntimeError string `json:"runtime_error"`
	Categories   []struct {
		Category string
		Tests    []struct {
			Name    string
			Results []jsonResult
			Summary *jsonResult `json:"test_summary"`
		}
	} `json:"test_categories"`
}

// jsonResult is a result in any version's form.
type jsonResult struct {
	Status      string
	GPU         texts  `json:"gpu_id"`
	GPUs        texts  `json:"gpu_ids"`
	EntityGroup string `json:"entity_group"`
	EntityID    texts  `json:"entity_id"`
	Info        texts
	Warnings    warnings
}

// texts is a string, a number, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(text []byte) error {
	var list []texts
	var one string
	switch {
	case json.Unmarshal(text, &list) == nil:
		for _, item := range list {
			*t = append(*t, item...)
		}
	case json.Unmarshal(text, &one) == nil:
		*t = texts{one}
	default:
		*t = texts{string(text)}
	}
	return nil
}

// warnings is a list of objects or, before version 3.3, text.
type warnings []warning

func (w *warnings) UnmarshalJSON(text []byte) error {
	var objects []struct {
		Warning, Warnings string // the latter in the Deployment tests of 3.3
		ID                int    `json:"error_id"`
	}
	if json.Unmarshal(text, &objects) == nil {
		for _, object := range objects {
			if message := cmp.Or(object.Warning, object.Warnings); message != "" {
				*w = append(*w, warning{pergpu.Detail(message), object.ID})
			}
		}
		return nil
	}
	var messages texts
	err := json.Unmarshal(text, &messages)
	for _, message := range messages {
		*w = append(*w, warning{Text: pergpu.Detail(message)})
	}
	return err
}

// gpus returns the GPUs that a result is about.
func (r *jsonResult) gpus() (gpus []int) {
	ids := slices.Concat(r.GPU, r.GPUs)
	if r.EntityGroup == "GPU" {
		ids = r.EntityID
	}
	for id := range strings.SplitSeq(strings.Join(ids, ","), ",") {
		if gpu, err := strconv.Atoi(strings.TrimSpace(id)); err == nil && gpu >= 0 && gpu < parse.MaxGPUs {
			gpus = append(gpus, gpu)
		}
	}
	if gpus == nil {
		return []int{wholeNode}
	}
	return gpus
}

// feedJSON takes a line that may start a document or belong to one, and reports whether it does. With --iterations
// there is a document for each, and all may be on one line.
func (r *reader) feedJSON(source, text string, line int) (isOwn bool) {
	for {
		o := r.Current(source)
		for _, root := range []string{root3, root4} {
			if from, found := pergpu.CutDocument(text, root); found {
				o, text = r.StartDocument(source, line), from
				o.IsRepeat = r.Iterating
			}
		}
		if o == nil || o.Document == nil {
			return isOwn
		}
		var d document
		decoded, rest := r.FeedDocument(o, text, &d)
		if !decoded {
			return true
		}
		r.takeDocument(o, &d)
		isOwn, text = true, strings.TrimLeft(rest, ", ")
	}
}

func (r *reader) takeDocument(o *output, d *document) {
	o.SetVersion("dcgm", cmp.Or(d.Metadata.Version, d.Version, d.Version4.Version, d.Version3.Version))
	o.SetVersion("driver", cmp.Or(d.Metadata.Driver, d.Driver))
	o.State.Error = pergpu.Detail(cmp.Or(d.Version4.RuntimeError, d.Version3.RuntimeError, d.RuntimeError))
	for _, category := range append(d.Version3.Categories, d.Version4.Categories...) {
		for _, test := range category.Tests {
			results := test.Results
			if test.Summary != nil {
				results = append(results, *test.Summary)
			}
			for _, result := range results {
				for _, gpu := range result.gpus() {
					keep := func(text string) string { return parse.Keep(text, parse.MaxName) }
					r.add(o, &outcome{
						Category: keep(category.Category), Test: keep(test.Name), GPU: gpu,
						Status: keep(result.Status), Line: o.Line, Warnings: result.Warnings,
						Info: parse.Keep(strings.Join(result.Info, " "), parse.MaxText),
					})
				}
			}
		}
	}
}
