package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fabricbench/collector/fleet"
	"fabricbench/collector/textutil"
)

// mostEvents is how many lines of history a story has. JSON has them all.
const mostEvents = 40

// ticketTime formats a time for a reader in another time zone.
func ticketTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// stories adds all that is known of each node, in a form that can be pasted into a vendor's ticket.
func (out *textWriter) stories(nodes fleet.Nodes) {
	for i := range nodes {
		if i > 0 {
			out.line("")
		}
		node := &nodes[i]
		story := node.Story
		out.storyHead(node, story.Machine)
		out.openFaults(node.Faults, story.Parts)
		out.parts(story.Parts)
		out.history(story.History)
		if node.Next != "" {
			out.line("")
			out.unwrapped("next      " + node.Next)
		}
	}
}

func (out *textWriter) storyHead(node *fleet.Node, machine fleet.Machine) {
	start := len(out.text)
	out.line("%s: %s%s", node.Host, node.State, simulatedNote(node.Simulated))
	out.highlight(start, ": ", string(node.State))
	out.paragraph("why       ", node.Reason)
	if node.LastTested == nil {
		out.line("tested    never")
	} else {
		out.line("tested    %s", ticketTime(*node.LastTested))
	}
	out.optionalParagraph("Slurm     ", describeDrain(node))
	out.optionalParagraph("place     ", joinNonEmpty(", ", labelled("cluster ", node.Cluster),
		labelled("switch ", node.Switch), labelled("rack ", node.Rack), node.Tray))
	out.optionalParagraph("machine   ", joinNonEmpty(", ", machine.Product, labelled("serial ", machine.Serial),
		labelled("driver ", machine.Driver), labelled("kernel ", machine.Kernel)))
	if node.Jobs.Ran > 0 && node.Jobs.Describe() != node.Reason {
		out.paragraph("jobs      ", node.Jobs.Describe())
	}
}

func (out *textWriter) openFaults(faults []fleet.Fault, parts []fleet.InstalledPart) {
	for _, fault := range faults {
		out.line("")
		label := "unproven  "
		if fault.State == fleet.Bad {
			label = "fault     "
		}
		out.paragraph(label, fault.Code+": "+fault.Evidence)
		out.optionalParagraph("  part    ", describePart(fault.Part, parts))
		test := joinNonEmpty(", ", fault.Test.Name(), fault.Test.Benchmark, fault.Test.Pass)
		out.paragraph("  seen    ", fmt.Sprintf("by %s, in %s%s at %s%s", test, fault.Last.Name(),
			labelled(" on ", fault.FoundOn), ticketTime(fault.Last.Time), simulatedNote(fault.Last.Simulated)))
		if fault.Times > 1 {
			out.line("          in %d jobs since %s", fault.Times, ticketTime(fault.First.Time))
		}
		if fault.BurnInSeconds > 0 {
			out.line("          during a burn-in; only a retest, or a burn-in as long, clears it")
		}
		out.unwrapped("  log     " + fault.Last.Path)
	}
}

// describePart names a part as its vendor knows it. It is "" for the whole node.
func describePart(part fleet.Part, installed []fleet.InstalledPart) string {
	var details fleet.InstalledPart
	isPart := func(other fleet.InstalledPart) bool { return other.ID == part.ID && other.Name == part.Name }
	if at := slices.IndexFunc(installed, isPart); at >= 0 {
		details = installed[at]
	}
	return joinNonEmpty(", ", part.Name, labelled(idNames[part.Kind]+" ", part.ID),
		labelled("serial ", details.Serial), labelled("PCI ", part.Address), details.Model)
}

var idNames = map[fleet.PartKind]string{fleet.GPU: "UUID", fleet.Port: "GUID"}

// parts adds a table of the GPUs, one of the ports, and the error counters that are above zero.
func (out *textWriter) parts(parts []fleet.InstalledPart) {
	for _, kind := range []fleet.PartKind{fleet.GPU, fleet.Port} {
		table := grid{Columns: []column{
			{Title: strings.ToUpper(string(kind))}, {Title: idNames[kind]}, {Title: "PCI"},
			{Title: map[fleet.PartKind]string{fleet.GPU: "SERIAL", fleet.Port: "BOARD"}[kind]},
			{Title: "FIRMWARE", overflows: true},
		}}
		var models []string
		for _, part := range parts {
			if part.Kind != kind {
				continue
			}
			detail := part.Model
			if kind == fleet.GPU {
				detail, models = part.Serial, append(models, part.Model)
			}
			table.Rows = append(table.Rows, []string{part.Name, part.ID, part.Address, detail, part.Firmware})
		}
		if table.Rows != nil {
			out.line("")
			out.optionalParagraph("model     ", joinNonEmpty(", ", slices.Compact(models)...))
			out.grid(table)
		}
	}
	label := "counters  "
	for _, part := range parts {
		var counters []string
		for _, name := range slices.Sorted(maps.Keys(part.Errors)) {
			counters = append(counters, fmt.Sprintf("%s=%d", name, part.Errors[name]))
		}
		if counters != nil {
			out.paragraph(label, part.Name+": "+strings.Join(counters, ", "))
			label = strings.Repeat(" ", len(label))
		}
	}
}

// history adds the last events, the oldest first. Of several like passes in a row it shows the last.
func (out *textWriter) history(events []fleet.Event) {
	var shown []fleet.Event
	passes := 0
	for i, event := range events {
		if event.Kind == fleet.Passed && i+1 < len(events) && events[i+1].Text == event.Text {
			passes++
			continue
		}
		if passes > 0 {
			event.Text += " (and so in " + textutil.Plural(passes, "earlier job") + ")"
		}
		shown, passes = append(shown, event), 0
	}
	if len(shown) > 0 {
		out.line("")
		out.line("history")
	}
	if omitted := len(shown) - mostEvents; omitted > 0 {
		out.line("  %s are only in --format json", textutil.Plural(omitted, "earlier event"))
		shown = shown[omitted:]
	}
	for _, event := range shown {
		out.paragraph("  "+ticketTime(event.Time)+"  ", event.Name()+simulatedNote(event.Simulated)+": "+event.Text)
	}
}
