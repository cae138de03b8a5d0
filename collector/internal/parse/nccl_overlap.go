package parse

// overlap notices runs that write to one log at the same time. A run that merely died before the
// next one began looks similar, but leaves no second footer behind.
type overlap struct {
	unfinished int  // option lines that no footer has answered
	justClosed bool // no option line since the last footer
	inStep     bool // our script's marker said that one program was starting
	stepOpened int  // option lines since that marker
	first      int  // the earliest run that may still be writing

	seen             Sighting
	seenFrom, seenTo int // the runs of the first overlap
}

// boundary is a marker of our script, which no run can cross.
func (o *overlap) boundary(startsStep bool) {
	o.inStep, o.stepOpened, o.unfinished = startsStep, 0, 0
}

func (o *overlap) opened(line int, text string, run int) {
	o.stepOpened++
	secondInStep := o.inStep && o.stepOpened > 1
	if o.unfinished == 0 && !secondInStep {
		o.first = run
	}
	o.unfinished++
	o.justClosed = false
	if secondInStep {
		o.record(line, text, run)
	}
}

func (o *overlap) closed(line int, text string, run int) {
	if o.unfinished > 0 {
		o.unfinished--
		if o.justClosed {
			o.record(line, text, run)
		}
	}
	o.justClosed = true
}

func (o *overlap) record(line int, text string, run int) {
	if o.seen.Count == 0 || o.seenFrom == o.first {
		o.seenFrom, o.seenTo = o.first, run
	}
	o.seen.Add(line, text)
}

// classify tells processes that failed to find each other from jobs that were meant to run side by side.
func (o *overlap) classify(runs []*ncclRun) (singletons, interleaved Sighting) {
	if o.seen.Count == 0 {
		return singletons, interleaved
	}
	perProcess := runs[o.seenFrom].perProcess
	for _, run := range runs[o.seenFrom : o.seenTo+1] {
		for _, device := range run.Devices {
			if device.Rank >= perProcess {
				return singletons, o.seen
			}
		}
	}
	return o.seen, interleaved
}
