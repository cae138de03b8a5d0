package nvbandwidth

import (
	"cmp"
	"strings"

	"fabricbench/collector/benchmark/pergpu"
	"fabricbench/collector/internal/parse"
)

// document is what the program prints with -j, or with --format json.
type document struct {
	Root struct {
		Version   string
		Driver    string   `json:"Driver Version"`
		Devices   []string `json:"GPU Device list"`
		Error     string
		Testcases []struct {
			Name, Status, Error string
			WaiverReason        string     `json:"waiver_reason"`
			Title               string     `json:"bandwidth_description"`
			Matrix              [][]string `json:"bandwidth_matrix"`
		}
	} `json:"nvbandwidth"`
}

// feedJSON takes a line of a document. All its results get the line at which it starts.
func (r *reader) feedJSON(o *output, text string) {
	var d document
	if decoded, _ := r.FeedDocument(o, text, &d); !decoded {
		return
	}
	o.SetVersion(Tool, d.Root.Version)
	o.SetVersion("driver", d.Root.Driver)
	for _, device := range d.Root.Devices {
		r.addDevice(o, device)
	}
	for _, printed := range d.Root.Testcases {
		test := &testcase{
			Name: parse.Keep(printed.Name, parse.MaxName), Title: parse.Keep(printed.Title, parse.MaxName),
			Line: o.Line, Done: true, Waived: printed.Status == "Waived",
			Wrong: strings.Contains(printed.Error, wrongData),
		}
		if test.Waived {
			test.Message = pergpu.Detail(printed.WaiverReason)
		} else if printed.Status != "Passed" || printed.Error != "" {
			test.Message = pergpu.Detail(cmp.Or(printed.Error, d.Root.Error, "its status is "+printed.Status))
		}
		rows := printed.Matrix
		if strings.Contains(test.Title, bothDirections) && len(rows) > 0 { // the three square matrices are joined
			rows = rows[max(0, len(rows)-len(rows[0])):]
		}
		for _, cells := range rows[:min(len(rows), parse.MaxGPUs)] {
			row, _ := test.readRow(cells[:min(len(cells), parse.MaxGPUs)])
			test.Matrix, test.Lines = append(test.Matrix, row), append(test.Lines, o.Line)
		}
		o.State.Tests = append(o.State.Tests, test)
		r.Rows += 1 + len(rows)
	}
	if d.Root.Error != "" {
		o.State.fail(d.Root.Error, o.Line)
	}
}
