package burnin

import (
	"slices"
	"time"
)

// windowKey names a counter of one of a node's devices.
type windowKey struct{ device, counter string }

// window is the recent rises of a counter, from which its rate follows.
type window struct{ rises []rise }

// rise is how much a counter has grown in the probes from a time on.
type rise struct {
	at   time.Time
	size float64
}

// windowSlots is the most rises that a window holds. Those that are closer together are added up.
const windowSlots = 60

// add records a rise between two probes, and returns the sum of those within the window's length. Of a rise that
// has taken longer, only that length's share counts.
func (w *window) add(size float64, span Span, length time.Duration) (sum float64) {
	if elapsed := span.To.Sub(span.From); elapsed > length {
		size *= float64(length) / float64(elapsed)
	}
	w.rises = slices.DeleteFunc(w.rises, func(r rise) bool { return span.To.Sub(r.at) >= length })
	if last := len(w.rises) - 1; last >= 0 && span.To.Sub(w.rises[last].at) < length/windowSlots {
		w.rises[last].size += size
	} else {
		w.rises = append(w.rises, rise{span.To, size})
	}
	for _, r := range w.rises {
		sum += r.size
	}
	return sum
}
